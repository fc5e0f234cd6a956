"""What the trials so far say about each individual, and how sure that is."""

from typing import NamedTuple

import numpy as np

from jaxmaxq.evolution.selection import Floats
from jaxmaxq.task.graph import Mask

CHANGE = 3.0
"""New trials that differ from the earlier ones by this many standard errors replace them."""

PRIOR_TRIALS = 4
"""The weight of the run's usual variance in an individual's own."""


class Evidence(NamedTuple):
    """[R, P] About the fitness of one trial. Without any, all are zero."""

    trials: Floats
    mean: Floats
    variance: Floats

    def usual_variance(self) -> Floats:
        """[R, 1] That of the individual about which most is known."""
        return np.take_along_axis(self.variance, self.trials.argmax(1)[:, None], axis=1)

    def error(self) -> Floats:
        """The standard error of the mean. A few trials may agree by chance."""
        squares = self.trials * self.variance + PRIOR_TRIALS * self.usual_variance()
        return np.sqrt(squares / (self.trials + PRIOR_TRIALS) / np.maximum(self.trials, 1))


def gather(old: Evidence, new: Evidence, learns: Mask) -> Evidence:
    """Both together, unless learning has made the old obsolete."""
    gap = new.mean - old.mean
    changed = learns & (np.abs(gap) > CHANGE * np.hypot(old.error(), new.error()))
    trials = new.trials + old.trials * ~changed
    share = new.trials / np.maximum(trials, 1)
    variance = share * new.variance + (1 - share) * (old.variance + share * gap**2)
    return Evidence(trials, old.mean + share * gap, variance)
