"""The generation loop, for many independent runs at once."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxmaxq.evolution.breeding import FRESH
from jaxmaxq.evolution.selection import at
from jaxmaxq.maxq.job import Job
from jaxmaxq.runs.cutoff import cutoffs
from jaxmaxq.runs.engine import Engine, Scores, assess
from jaxmaxq.runs.generation import Lifetimes, Notes, Past, Proposal
from jaxmaxq.runs.jobs import UNLIMITED, make_jobs, pick, run_rates
from jaxmaxq.runs.records import Records, Status
from jaxmaxq.runs.setup import Run, Setup
from jaxmaxq.runs.snapshot import Snapshot, latest_of, search_for
from jaxmaxq.runs.stopping import Limits
from jaxmaxq.runs.store import Store
from jaxmaxq.task.environment import Tree
from jaxmaxq.task.graph import Indices, Mask

PRACTICE, FROZEN_PRACTICE = 0.8, 0.1
"""Of a life's steps. Where nothing is learned, practice only shows how exploring would score."""


class _State(NamedTuple):
    store: Store
    generations: Indices
    env_steps: Indices
    latest: Records
    notes: Notes


class Populations:
    """`ask`, `live` and `tell` make one generation. Only the last changes anything, so an
    interruption leaves the populations as they were."""

    def __init__(self, setup: Setup, runs: Sequence[Run], engine: Engine, start: Snapshot) -> None:
        self._setup, self._runs, self._engine = setup, runs, engine
        self._records = start.records.resized(start.records.status.shape[1])
        self._size = start.records.status.shape[2]
        self._rates, self._search = run_rates(setup, runs), search_for(setup)
        self._darwinian = np.array([run.evolution.inheritance == "darwinian" for run in runs])
        self._limits = Limits(runs)
        rows = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), start.memory)
        store = engine.store(rows, self._size + 1)
        self._state = _State(store, start.generations, start.env_steps, start.latest(), start.notes)

    @property
    def generations(self) -> Indices:
        return self._state.generations

    @property
    def env_steps(self) -> Indices:
        return self._state.env_steps

    def latest(self) -> Records:
        return self._state.latest

    def left(self) -> np.ndarray:
        """[R] The most generations that each run may still take."""
        return self._limits.left(self.latest(), self.generations, self.env_steps)

    def advance(self) -> None:
        """One more generation of every run that has not stopped."""
        if self.left().any():
            proposal = self.ask()
            self.tell(proposal, *self.live(proposal))

    def ask(self) -> Proposal:
        """A run that has stopped has no trials. At least one must not have."""
        going = self.left() > 0
        proposal = _scattered(self._search.ask(self._past(going)), going)
        first, latest = self.generations == 0, self.latest()
        proposal.masks[first], proposal.parent[first] = latest.masks[first], -1
        proposal.plan[first], proposal.donor[first] = np.arange(self._size)[:, None], -1
        children = ~proposal.survivors(latest.masks) & ~first[:, None]
        proposal.plan[children & self._darwinian[:, None]] = FRESH
        return proposal

    def live(self, proposal: Proposal) -> tuple[Lifetimes, Store]:
        """Also returns what they have learned."""
        present, environment = proposal.trials > 0, self._setup.task.environment
        store = self._state.store.inherit(self._sources(proposal.going, proposal.plan))
        # Without an allowance, a child lives about as long as its parent did.
        longest = np.minimum(proposal.trials * float(environment.step_limit), proposal.allowance)
        usual = at(self.latest().env_steps, proposal.parent)
        lengths = np.where((proposal.allowance == UNLIMITED) & (usual > 0), usual, longest)[present]
        order = np.argsort(-lengths, kind="stable")
        run, individual = places = tuple(x[order] for x in np.nonzero(present))
        cutoff = _scattered(cutoffs(self._setup, self._past(proposal.going)), proposal.going)
        jobs = self._jobs(pick(proposal, places), pick(self._rates, run), cutoff[run])
        rows = run * (self._size + 1) + individual
        scores = self._engine.live(store, rows, jobs, lengths=lengths[order])
        lifetimes = self._lifetimes(*pick((scores, jobs), np.argsort(order)))
        return _scattered(lifetimes, present), store

    def tell(self, proposal: Proposal, lifetimes: Lifetimes, store: Store) -> None:
        _, generations, env_steps, _, notes = self._state
        going = proposal.going
        own, lived = pick((proposal, lifetimes), going)
        verdict = self._search.judge(self._past(going), own, lived)
        if generations[going].max() == self._records.status.shape[1]:
            self._records = self._records.resized(2 * self._records.status.shape[1])
        plan = np.where(generations[going, None, None] > 0, own.plan, FRESH)
        scores = lived.status, lived.mean_steps, lived.mean_return, lived.env_steps
        standing = *verdict.evidence, verdict.age, verdict.choices, verdict.signature, verdict.merit
        rows = own.masks, *scores, own.parent, own.donor, plan, *standing
        for field, values in zip(self._records, rows, strict=True):
            field[going, generations[going]] = values
        notes = jax.tree.map(np.copy, notes)
        for field, values in zip(notes, verdict.notes, strict=True):
            field[going] = values
        notes.extremes[going] = np.fmax(notes.extremes[going], np.fmax.reduce(lived.extremes, 1))
        spent = lifetimes.env_steps.sum(1, dtype=np.int64)
        latest = latest_of(self._records, generations + going)
        self._state = _State(store, generations + going, env_steps + spent, latest, notes)

    def snapshot(self, generations: int) -> Snapshot:
        """With room in its records for that many generations."""
        records = self._records.resized(max(generations, 1))
        unfinished = np.arange(records.status.shape[1]) >= self.generations[:, None]
        records.status[unfinished], records.env_steps[unfinished] = Status.ABSENT, 0
        shape = len(self._runs), self._size + 1
        memory = jax.tree.map(
            lambda x: x.reshape(*shape, *x.shape[1:]), self._state.store.to_host()
        )
        notes = self._state.notes
        crowned = self._search.champions(self.latest(), notes)
        return Snapshot(memory, self.generations, records, notes, crowned)

    def _past(self, going: Mask) -> Past:
        runs = [run for run, goes in zip(self._runs, going, strict=True) if goes]
        whole = self.generations, self.env_steps, self.latest(), self._state.notes
        generations, env_steps, latest, notes = pick(whole, going)
        rows = np.flatnonzero(going)
        return Past(runs, generations, env_steps, latest, notes, self._records, rows)

    def _sources(self, going: Mask, plan: Indices) -> Indices:
        """[rows, S] The row that each slot inherits from. Stopped runs and newborns keep theirs."""
        own = np.arange(len(self._runs) * (self._size + 1)).reshape(len(self._runs), -1, 1)
        sources = np.repeat(own, plan.shape[-1], axis=-1)
        sources[going, :-1] = (own[:, :1] + np.where(plan == FRESH, self._size, plan))[going]
        return sources.reshape(-1, plan.shape[-1])

    def _jobs(self, own: Proposal, rates: Tree, cutoff: Indices) -> Job:
        """Under the robust rule, a life without a count of trials ends in a test of its policy."""
        setup = self._setup
        rates.alpha[:, : len(setup.task.graph.composites)] *= own.pace[:, None]
        is_tested = (own.trials == UNLIMITED) & setup.model.robust
        is_frozen = is_tested & (own.pace == 0)
        rates.alpha[is_frozen] = 0
        share = np.where(is_frozen, FROZEN_PRACTICE, PRACTICE)
        practice = is_tested * (own.allowance * share).astype(int)
        rates = rates._replace(
            greedy=rates.greedy | is_tested & (setup.greedy is not False),
            polling=rates.polling | is_tested & setup.config.evaluation.polling,
        )
        lives = own.masks, rates, own.trials, own.trials - own.warm_up, own.keys
        allowance = own.allowance - practice
        return make_jobs(
            setup.task.environment, *lives, practice=practice, allowance=allowance, cutoff=cutoff
        )

    def _lifetimes(self, scores: Scores, jobs: Job) -> Lifetimes:
        tally, (uses, *met) = scores.tally, scores.usage
        counted = np.maximum(tally.counted_trials, 1)
        status, steps, returns = assess(scores)
        score, sign = (steps, -1) if self._setup.task.fitness == "steps" else (returns, 1)
        variance = np.maximum(tally.counted_squares / counted - (score - tally.first_score) ** 2, 0)
        # A greedy policy that is stuck in every test may be handed over exploring, with all edges.
        practised = np.maximum(tally.trials - counted, 1)
        is_stuck = (jobs.practice > 0) & (tally.counted_endings == 0) & (tally.trials > counted)
        gain = np.maximum(sign * (tally.practice_score / practised - score), 0)
        gain = np.where(
            is_stuck & (self._setup.greedy is None) & (gain > 1e-3 * abs(score)), gain, 0
        )
        uses = uses + (gain > 0)[:, None] * jobs.mask[:, : uses.shape[1]]
        judged = sign * score + gain, variance + gain**2
        return Lifetimes(status, steps, returns, tally.steps, counted, *judged, uses, *met)


def _scattered(tree: Tree, places: Mask) -> Tree:
    """Its entries in those places. The others are zero, or NaN where that exists."""

    def scatter(entries: np.ndarray) -> np.ndarray:
        filler = np.nan if entries.dtype.kind == "f" else 0
        whole = np.full((*places.shape, *entries.shape[1:]), filler, entries.dtype)
        whole[places] = entries
        return whole

    return jax.tree.map(scatter, tree)
