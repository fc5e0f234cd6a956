"""What passes between a search and the engine in one generation. Arrays are [R, P]."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from jaxmaxq.evolution.behaviour import Bits
from jaxmaxq.evolution.evidence import Evidence
from jaxmaxq.evolution.selection import Floats, at
from jaxmaxq.runs.jobs import Purpose, generator
from jaxmaxq.runs.records import Records
from jaxmaxq.runs.setup import Run
from jaxmaxq.task.graph import Indices, Mask


class Proposal(NamedTuple):
    """Who is to live, and for how long."""

    masks: Mask  # [..., width]
    plan: Indices  # [..., S] whose weights each slot starts from; -1 for fresh ones
    parent: Indices  # its place in the last generation, or -1
    donor: Indices
    trials: Indices  # at most; 0 leaves the place empty
    warm_up: Indices  # how many of the first trials are not counted
    allowance: Indices  # no trial starts once it has taken this many steps after its warm-up
    pace: Floats  # the factor on its composites' learning rate
    keys: NDArray[np.uint32]  # [..., 2, 2] for the environment and for the policy

    @property
    def going(self) -> Mask:
        """[R] The runs in which anyone lives."""
        return self.trials.max(1) > 0

    def survivors(self, last_masks: Mask) -> Mask:
        """Those that are their parents, unchanged and with all that they have learned."""
        same = self.masks == at(last_masks, self.parent)
        return (self.parent >= 0) & same.all(-1) & (self.plan == self.parent[..., None]).all(-1)


class Lifetimes(NamedTuple):
    """How they did, over their counted trials."""

    status: Indices
    mean_steps: Floats
    mean_return: Floats
    env_steps: Indices
    trials: Indices
    fitness: Floats  # higher is better; NaN unless its status is OK
    variance: Floats  # of one trial's fitness
    uses: Indices  # [..., E] steps taken under each edge
    situations: NDArray[np.uint32]  # [..., rows, words]; see `maxq.usage`
    extremes: Floats  # [..., 3]; see there too

    def evidence(self) -> Evidence:
        sound = np.isfinite(self.fitness)
        return Evidence(
            *(np.where(sound, x, 0.0) for x in (self.trials, self.fitness, self.variance, 0))
        )


class Notes(NamedTuple):
    """What a run keeps beside the records. The first two are the adaptive search's."""

    uses: Indices  # [R, P, E] over each individual's whole life
    situations: NDArray[np.uint32]  # [R, situations, words] that any has met
    extremes: Floats  # [R, 3] over all lifetimes; see `maxq.usage`


class Past(NamedTuple):
    """Of the runs that go on."""

    runs: list[Run]
    generations: Indices  # [R]
    env_steps: Indices  # [R]
    latest: Records  # [R, P]; before any generation has run, the first population
    notes: Notes
    records: Records  # of all runs
    rows: Indices  # [R] these runs' places among those

    def generators(self, purpose: Purpose) -> list[np.random.Generator]:
        """For the coming generation."""
        numbers = zip(self.runs, self.generations.tolist(), strict=True)
        return [generator(run.seed, purpose, number) for run, number in numbers]

    def tried(self) -> Bits:
        """[R, n] The signature of every individual so far, and zeros."""
        count = self.generations.max()
        lived = np.arange(count) < self.generations[:, None]
        return (self.records.signature[self.rows, :count] * lived[..., None]).reshape(
            len(lived), -1
        )


class Verdict(NamedTuple):
    evidence: Evidence
    age: Indices
    choices: Floats
    signature: Bits
    merit: Floats
    notes: Notes


class Search(Protocol):
    """It has no state of its own, so a run goes on from its records and notes alone."""

    def first_masks(self, run: Run, count: int) -> Mask: ...

    def ask(self, past: Past) -> Proposal: ...

    def judge(self, past: Past, proposal: Proposal, lifetimes: Lifetimes) -> Verdict: ...

    def champions(self, latest: Records, notes: Notes) -> Mask:
        """[R, width] The hierarchy of each run's first by merit, as it is handed over."""
