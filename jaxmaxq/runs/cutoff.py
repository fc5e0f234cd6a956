"""When a trial of training is stopped, short of a generous step limit."""

import numpy as np

from jaxmaxq.maxq.usage import Extreme
from jaxmaxq.runs.generation import Past
from jaxmaxq.runs.setup import LONGEST_TRIAL, Setup
from jaxmaxq.task.graph import Indices

LEAST_STEPS = 2000
SLACK = 4  # times the longest trial that has terminated
BLIND_SHARE = 1 / 16  # of the steps so far, until one has


def cutoffs(setup: Setup, past: Past) -> Indices:
    """[R] A trial that is stuck must not take the budget, and a long one must get to end."""
    limit = min(setup.task.environment.step_limit, LONGEST_TRIAL)
    if setup.config.method == "paper" and not setup.model.robust:
        return np.full(len(past.runs), limit)
    longest = past.notes.extremes[:, Extreme.LENGTH]
    growing = np.where(longest > 0, SLACK * longest, BLIND_SHARE * past.env_steps)
    least = max(LEAST_STEPS, setup.config.search.steps)
    return np.minimum(np.maximum(growing, least), limit).astype(int)
