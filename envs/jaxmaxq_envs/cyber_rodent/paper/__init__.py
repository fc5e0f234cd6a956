"""The study of Elfwing et al. (2007) that `python -m jaxmaxq.reproduce` runs."""

from jaxmaxq.experiments import Study
from jaxmaxq_envs.cyber_rodent.paper.claims import CLAIMS
from jaxmaxq_envs.cyber_rodent.paper.experiments import Experiments
from jaxmaxq_envs.cyber_rodent.paper.figures import charts

READINGS: dict[str, dict[str, object]] = {
    "slow-learning": {"learning.alpha": 0.03},
    "far-discount": {"learning.gamma": 0.99},
    "slow-beta": {"learning.beta_growth": 1.01},
    "myopic-skills": {"task.skill_discount": 0.0},
    "no-shrinking": {"evolution.may_shrink": False},
    "fewer-resets": {"evolution.always_reset": False},
}
"""Where the paper is silent or unclear, another value that fits its text."""

STUDY = Study(Experiments, CLAIMS, charts, READINGS)
