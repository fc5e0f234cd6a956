"""What passes between a search and the engine in one generation. Arrays are [R, P]."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from jaxmaxq.base.arrays import Bits, Floats, Indices, Mask, at, pick
from jaxmaxq.config.setup import Run
from jaxmaxq.engine.jobs import Purpose, generator
from jaxmaxq.model.layout import LearnerState
from jaxmaxq.search.records import Notes, Records
from jaxmaxq.search.selection import fittest


class Proposal(NamedTuple):
    """The next generation: its hierarchies, what each inherits, and how long each trains."""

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
        """[R] The runs in which anyone is to train."""
        return self.trials.max(1) > 0

    def survivors(self, last_masks: Mask) -> Mask:
        """Those that are their parents, unchanged and with all that they have learned."""
        same = self.masks == at(last_masks, self.parent)
        return (self.parent >= 0) & same.all(-1) & (self.plan == self.parent[..., None]).all(-1)


class Lifetimes(NamedTuple):
    """The results of a generation's training, over each individual's counted trials."""

    status: Indices
    mean_steps: Floats
    mean_return: Floats
    env_steps: Indices
    trials: Indices
    fitness: Floats  # higher is better; NaN unless its status is OK
    variance: Floats  # of one trial's fitness
    uses: Indices  # [..., E] steps taken under each edge
    situations: NDArray[np.uint32]  # [..., rows, words] see `lifetime.usage`; none by the paper's
    extremes: Floats  # [..., 3]; see there too


class Past(NamedTuple):
    """All that a search may read, for the runs that have not stopped."""

    runs: list[Run]
    generations: Indices  # [R]
    env_steps: Indices  # [R]
    latest: Records  # [R, P]; before any generation has run, the first population
    notes: Notes
    records: Records  # of all runs
    rows: Indices  # [R] these runs' places among those

    def generators(self, purpose: Purpose) -> Iterator[np.random.Generator]:
        """For the coming generation."""
        numbers = zip(self.runs, self.generations.tolist(), strict=True)
        return (generator(run.seed, purpose, number) for run, number in numbers)

    def tried(self) -> Bits:
        """[R, n] The signature of every individual so far, and zeros.

        One that has no choices to learn is left out once the champion has fallen clearly below it,
        so that it can be born again.
        """
        count = self.generations.max()
        lived = np.arange(count) < self.generations[:, None]
        own, best = np.s_[self.rows, :count], pick(self.latest, fittest(self.latest.merit))
        records, bar = self.records, best.estimate + _margin(best.variance, best.trials)
        floor = records.estimate[own] - _margin(records.variance[own], records.trials[own])
        is_missed = (
            (records.choices[own] == 0) & (records.trials[own] > 0) & (floor > bar[:, None, None])
        )
        signatures = records.signature[own] * (lived[..., None] & ~is_missed)
        return signatures.reshape(len(lived), -1)

    def first_places(self) -> Indices:
        """[R, P] Where each of the `latest` was in the first population; -1 if born since."""
        records, count = self.records, int(self.generations.max(initial=1))
        own, size = np.s_[self.rows, 1:count], records.status.shape[-1]
        survived = records.age[own] > records.env_steps[own]
        lived = np.arange(1, count) < self.generations[:, None]
        # Each generation maps its places to those in the one before. A last place maps -1 to -1.
        maps = np.tile(np.r_[:size, -1], (len(lived), 1 << count.bit_length(), 1))
        maps[:, 1:count, :-1][lived] = np.where(survived, records.parent[own], -1)[lived]
        maps = maps.reshape(-1, size + 1)
        while len(maps) > len(lived):
            maps = at(maps[::2], maps[1::2])
        return maps[:, :-1]


def _margin(variance: Floats, trials: Floats) -> Floats:
    """Three standard errors."""
    return 3 * np.sqrt(variance / np.maximum(trials, 1))


class Search(Protocol):
    """It has no state of its own, so a run goes on from its records and notes alone."""

    def populate(self, run: Run, masks: Mask, learners: LearnerState) -> None:
        """Fill in the first population's free places: `masks` [n, width], and their learners."""

    def ask(self, past: Past) -> Proposal: ...

    def judge(self, past: Past, proposal: Proposal, lifetimes: Lifetimes) -> tuple[Records, Notes]:
        """The generation's records, with the `merit` that ranks it, and the new notes."""

    def champions(self, latest: Records, notes: Notes) -> Mask:
        """[R, width] The hierarchy of each run's first by merit, as it is handed over."""


def as_records(proposal: Proposal, lifetimes: Lifetimes) -> Records:
    """[R, P] One generation, in which each is ranked by this lifetime alone."""
    is_sound = np.isfinite(lifetimes.fitness)
    return Records(
        masks=proposal.masks,
        status=lifetimes.status,
        mean_steps=lifetimes.mean_steps,
        mean_return=lifetimes.mean_return,
        env_steps=lifetimes.env_steps,
        parent=proposal.parent,
        donor=proposal.donor,
        plan=proposal.plan,
        trials=np.where(is_sound, lifetimes.trials, 0.0),
        estimate=np.where(is_sound, lifetimes.fitness, 0.0),
        variance=np.where(is_sound, lifetimes.variance, 0.0),
        gain=np.zeros(is_sound.shape),
        age=lifetimes.env_steps,
        choices=np.zeros(is_sound.shape),
        signature=np.zeros(is_sound.shape, np.uint64),
        merit=lifetimes.fitness,
    )
