"""What a run keeps: the records of each generation, the search's notes, and the weights."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxmaxq.base.arrays import Bits, Floats, Indices, Mask, pick
from jaxmaxq.engine.engine import Status
from jaxmaxq.model.layout import LearnerState
from jaxmaxq.search.selection import fittest

UNKNOWN = -2
"""In the plan of a child that was recorded in format 1."""

MOST_SITUATIONS = 128
"""That a run remembers. Hierarchies that differ only in further ones count as alike."""


class Records(NamedTuple):
    """[runs, generations, population]"""

    masks: Mask  # [..., width]
    status: Indices
    mean_steps: Floats  # over the counted trials; NaN unless its status is OK
    mean_return: Floats
    env_steps: Indices
    parent: Indices  # in the generation before, or -1
    donor: Indices
    plan: Indices  # [..., S] whose weights each slot started from; -1 for fresh ones
    trials: Floats  # on which its estimate rests, perhaps from several generations
    estimate: Floats  # of its fitness; higher is better
    variance: Floats  # of one trial's fitness
    gain: Floats  # by how much learning has just raised its estimate
    age: Indices  # steps of the lifetimes that the search counts as its own
    choices: Floats  # see `Behaviour` for these two, which the paper's search leaves at zero
    signature: Bits
    merit: Floats  # what ranks it; NaN unless its status is OK

    @staticmethod
    def empty(runs: int, generations: int, population: int, width: int, slots: int) -> "Records":
        def filled(value: float, dtype: type, *extra: int) -> np.ndarray:
            return np.full((runs, generations, population, *extra), value, dtype)

        return Records(
            masks=filled(False, bool, width),
            status=filled(Status.ABSENT, np.int8),
            mean_steps=filled(np.nan, np.float64),
            mean_return=filled(np.nan, np.float64),
            env_steps=filled(0, np.int32),
            parent=filled(-1, np.int16),
            donor=filled(-1, np.int16),
            plan=filled(-1, np.int16, slots),
            trials=filled(0, np.float64),
            estimate=filled(0, np.float64),
            variance=filled(0, np.float64),
            gain=filled(0, np.float64),
            age=filled(0, np.int64),
            choices=filled(0, np.float64),
            signature=filled(0, np.uint64),
            merit=filled(np.nan, np.float64),
        )

    def latest(self, generations: Indices) -> "Records":
        """[R, P] Each run's last of so many; before any has run, the first population."""
        return pick(self, (np.arange(len(generations)), np.maximum(generations - 1, 0)))

    def resized(self, generations: int) -> "Records":
        """A copy, cut or padded to that many generations."""
        runs, own, population, width = self.masks.shape
        resized = Records.empty(runs, generations, population, width, self.plan.shape[-1])
        common = min(own, generations)
        for new, old in zip(resized, self, strict=True):
            new[:, :common] = old[:, :common]
        return resized


class Notes(NamedTuple):
    """What a run keeps beside the records. The first two are the adaptive search's."""

    uses: Indices  # [R, P, E] over all of each individual's lifetimes
    situations: NDArray[np.uint32]  # [R, situations, words] that any has met
    extremes: Floats  # [R, 3] over all lifetimes; see `lifetime.usage`


class Snapshot(NamedTuple):
    """The whole state of some runs, on the host. Every array has a first axis of runs."""

    learners: LearnerState  # [R, P + 1] the last generation's; then a newborn's, with the skills
    generations: Indices  # [R] how many have been evaluated
    records: Records
    notes: Notes
    champion_masks: Mask  # [R, width] the champions' hierarchies, which may be pruned

    @property
    def env_steps(self) -> Indices:
        return self.records.env_steps.sum((1, 2), dtype=np.int64)

    def latest(self) -> Records:
        return self.records.latest(self.generations)

    def champions(self) -> tuple[Mask, LearnerState]:
        """[R] The hierarchy and learner of each run's best individual."""
        return self.champion_masks, pick(self.learners, fittest(self.latest().merit))
