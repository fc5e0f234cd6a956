"""What each individual of each generation was, and how it did."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from jaxmaxq.evolution.behaviour import Bits
from jaxmaxq.evolution.evidence import Evidence
from jaxmaxq.evolution.selection import Floats
from jaxmaxq.task.graph import Indices, Mask

UNKNOWN = -2
"""In the plan of a child that was recorded in format 1."""


class Status(IntEnum):
    ABSENT = 0  # padding: a generation not yet run, or a place in a smaller population
    OK = 1
    NON_FUNCTIONAL = 2  # its root had no child to run
    DIVERGED = 3  # its values stopped being finite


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
    def blank(runs: int, generations: int, population: int, width: int, slots: int) -> "Records":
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

    def resized(self, generations: int) -> "Records":
        """A copy, cut or padded to that many generations."""
        runs, own, population, width = self.masks.shape
        resized = Records.blank(runs, generations, population, width, self.plan.shape[-1])
        common = min(own, generations)
        for new, old in zip(resized, self, strict=True):
            new[:, :common] = old[:, :common]
        return resized

    def evidence(self) -> Evidence:
        return Evidence(self.trials, self.estimate, self.variance, self.gain)
