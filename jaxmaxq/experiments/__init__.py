"""The paper's experiments, for any task and its runs, and statistics to judge them by."""

from jaxmaxq.analysis.history import History as History
from jaxmaxq.analysis.history import settling_generation as settling_generation
from jaxmaxq.analysis.history import steady_from as steady_from
from jaxmaxq.analysis.statistics import Contrast as Contrast
from jaxmaxq.analysis.statistics import Expect as Expect
from jaxmaxq.analysis.statistics import Finding as Finding
from jaxmaxq.analysis.statistics import Verdict as Verdict
from jaxmaxq.analysis.statistics import judge as judge
from jaxmaxq.analysis.statistics import mean_interval as mean_interval
from jaxmaxq.experiments.bench import Bench as Bench
from jaxmaxq.experiments.cohort import Cohort as Cohort
from jaxmaxq.experiments.cohort import Evolved as Evolved
from jaxmaxq.experiments.scoring import cross_test as cross_test
from jaxmaxq.experiments.scoring import learning_curve as learning_curve
from jaxmaxq.experiments.scoring import lifetime_score as lifetime_score
from jaxmaxq.experiments.scoring import score as score
from jaxmaxq.experiments.study import Claim as Claim
from jaxmaxq.experiments.study import Study as Study
from jaxmaxq.experiments.study import run_study as run_study
from jaxmaxq.experiments.tracing import Trajectory as Trajectory
from jaxmaxq.experiments.tracing import runnable_leaves as runnable_leaves
from jaxmaxq.experiments.tracing import trace as trace
