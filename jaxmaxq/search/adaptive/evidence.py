"""What the trials so far say about each individual, and how sure that is."""

from typing import NamedTuple, Self

import numpy as np

from jaxmaxq.base.arrays import Floats, Mask, at
from jaxmaxq.search.records import Records

CHANGE = 3.0
"""New trials that differ from the earlier ones by this many standard errors replace them."""

PRIOR_TRIALS = 4
"""The weight of the run's usual variance in an individual's own."""


class Evidence(NamedTuple):
    """[R, P] About the fitness of one trial. Without any trials, all are zero."""

    trials: Floats
    estimate: Floats
    variance: Floats
    gain: Floats  # by how much learning has just raised the mean, beyond doubt

    @classmethod
    def of(cls, records: Records) -> Self:
        return cls(records.trials, records.estimate, records.variance, records.gain)

    def usual_variance(self) -> Floats:
        """[R, 1] That of the individual about which most is known, of those that vary at all."""
        return at(self.variance, (self.trials * (self.variance > 0)).argmax(1)[:, None])

    def error(self) -> Floats:
        """The standard error of the mean. A few trials may agree by chance."""
        squares = self.trials * self.variance + PRIOR_TRIALS * self.usual_variance()
        return np.sqrt(squares / (self.trials + PRIOR_TRIALS) / np.maximum(self.trials, 1))


def gather(old: Evidence, new: Evidence, learns: Mask) -> Evidence:
    """Both together, unless learning has made the old obsolete."""
    counts, gap = np.maximum([old.trials, new.trials], 1), new.estimate - old.estimate
    variance = (np.square([old.error(), new.error()]) * counts).max(0)
    changed = learns & (old.trials > 0) & (gap**2 > CHANGE**2 * variance * (1 / counts).sum(0))
    trials = new.trials + old.trials * ~changed
    share = new.trials / np.maximum(trials, 1)
    pooled = share * new.variance + (1 - share) * (old.variance + share * gap**2)
    return Evidence(trials, old.estimate + share * gap, pooled, np.maximum(gap, 0) * changed)
