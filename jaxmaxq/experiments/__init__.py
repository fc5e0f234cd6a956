"""The paper's experiments, for any task and its runs, and statistics to judge them by."""

from jaxmaxq.experiments.cohort import Cohort, Evolved
from jaxmaxq.experiments.history import History, settling_generation, steady_from
from jaxmaxq.experiments.scoring import cross_test, learning_curve, score
from jaxmaxq.experiments.statistics import (
    Contrast,
    Expect,
    Finding,
    Verdict,
    judge,
    mean_interval,
)
from jaxmaxq.experiments.strategy import runnable_leaves
from jaxmaxq.experiments.study import Bench, Claim, Study, run_study
from jaxmaxq.experiments.tracing import Trajectory, trace

__all__ = [
    "Bench",
    "Claim",
    "Cohort",
    "Contrast",
    "Evolved",
    "Expect",
    "Finding",
    "History",
    "Study",
    "Trajectory",
    "Verdict",
    "cross_test",
    "judge",
    "learning_curve",
    "mean_interval",
    "run_study",
    "runnable_leaves",
    "score",
    "settling_generation",
    "steady_from",
    "trace",
]
