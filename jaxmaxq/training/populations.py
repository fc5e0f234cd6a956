"""The populations of many independent runs, from one generation to the next."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxmaxq.base.arrays import Indices, Mask, Tree, as_rows, at, pick, stack
from jaxmaxq.config.setup import Run, Setup
from jaxmaxq.engine.engine import Engine, Scores, assess
from jaxmaxq.engine.jobs import frozen_slots, make_jobs, run_rates
from jaxmaxq.engine.store import Store
from jaxmaxq.lifetime.job import UNLIMITED, Job
from jaxmaxq.lifetime.usage import Extreme
from jaxmaxq.model.layout import LearnerState
from jaxmaxq.search.adaptive.search import AdaptiveSearch
from jaxmaxq.search.generation import Lifetimes, Past, Proposal, Search
from jaxmaxq.search.inheritance import FRESH
from jaxmaxq.search.paper.search import PaperSearch
from jaxmaxq.search.records import MOST_SITUATIONS, Notes, Records, Snapshot
from jaxmaxq.search.selection import fittest
from jaxmaxq.search.stopping import Limits, cutoffs
from jaxmaxq.task.task import SIGNS

PRACTICE, FROZEN_PRACTICE = 0.8, 0.1
"""Of a lifetime's steps. Without learning, practice only shows how exploring would score."""

SEARCHES: dict[str, Callable[[Setup], Search]] = {"adaptive": AdaptiveSearch, "paper": PaperSearch}


class Generation(NamedTuple):
    """One that has been evaluated."""

    proposal: Proposal
    lifetimes: Lifetimes
    store: Store  # what they have learned


class Populations:
    """`ask`, `evaluate` and `tell` make one generation. Only the last changes anything."""

    def __init__(self, setup: Setup, runs: Sequence[Run], engine: Engine, start: Snapshot) -> None:
        self.setup, self._runs, self.engine = setup, runs, engine
        self.generations, self.env_steps = start.generations, start.env_steps
        self.latest, self._size = start.latest(), setup.population
        self._records, self._notes = jax.tree.map(np.copy, (start.records, start.notes))
        self._rates = run_rates(setup.model, runs, frozen_slots(setup))
        self._search, self._limits = SEARCHES[setup.config.method](setup), Limits(runs)
        self._darwinian = np.array([run.evolution.inheritance == "darwinian" for run in runs])
        self._store = engine.store(as_rows(start.learners), self._size + 1)
        self._left = self._limits.left(self.latest, self.generations, self.env_steps)

    def left(self) -> np.ndarray:
        """[R] The most generations that each run may still take."""
        return self._left

    def ask(self) -> Proposal:
        """A run that has stopped has no trials. At least one must not have."""
        going = self.left() > 0
        proposal = _scattered(self._search.ask(self._past(going)), going)
        first, latest = self.generations == 0, self.latest
        proposal.masks[first], proposal.parent[first] = latest.masks[first], -1
        proposal.plan[first], proposal.donor[first] = np.arange(self._size)[:, None], -1
        children = ~proposal.survivors(latest.masks) & ~first[:, None]
        proposal.plan[children & self._darwinian[:, None]] = FRESH
        return proposal

    def evaluate(self, proposal: Proposal) -> Generation:
        present, environment = proposal.trials > 0, self.setup.task.environment
        store = self._store.inherit(self._sources(proposal.going, proposal.plan))
        # Without an allowance, a child takes about as many steps as its parent did.
        longest = np.minimum(proposal.trials * float(environment.step_limit), proposal.allowance)
        usual = at(self.latest.env_steps, proposal.parent)
        lengths = np.where((proposal.allowance == UNLIMITED) & (usual > 0), usual, longest)[present]
        order = np.argsort(-lengths, kind="stable")
        run, individual = places = tuple(x[order] for x in np.nonzero(present))
        cutoff = _scattered(cutoffs(self.setup, self._past(proposal.going)), proposal.going)
        jobs = self._jobs(pick(proposal, places), pick(self._rates, run), cutoff[run])
        rows = run * (self._size + 1) + individual
        scores = self.engine.run(store, rows, jobs, lengths=lengths[order])
        lifetimes = self._lifetimes(*pick((scores, jobs), np.argsort(order)))
        return Generation(proposal, _scattered(lifetimes, present), store)

    def tell(self, generation: Generation) -> None:
        going, past = generation.proposal.going, self._past(generation.proposal.going)
        proposal, lifetimes = _among((generation.proposal, generation.lifetimes), going)
        records, notes = self._search.judge(past, proposal, lifetimes)
        plan = np.where((past.generations == 0)[:, None, None], FRESH, records.plan)
        extremes = np.fmax(notes.extremes, np.fmax.reduce(lifetimes.extremes, 1))
        records, notes = records._replace(plan=plan), notes._replace(extremes=extremes)
        if (room := self._records.status.shape[1]) == past.generations.max():
            self._records = self._records.resized(2 * room)
        for field, values in zip(self._records, records, strict=True):
            field[past.rows, past.generations] = values
        for field, values in zip(self._notes, notes, strict=True):
            field[going] = values
        self.env_steps = self.env_steps + generation.lifetimes.env_steps.sum(1, dtype=np.int64)
        self.generations, self._store = self.generations + going, generation.store
        self.latest = self._records.latest(self.generations)
        self._left = self._limits.left(self.latest, self.generations, self.env_steps)

    def snapshot(self, generations: int) -> Snapshot:
        """With room in its records for that many generations."""
        records = self._records.resized(max(generations, 1))
        shape = len(self._runs), self._size + 1
        learners = jax.tree.map(lambda x: x.reshape(*shape, *x.shape[1:]), self._store.to_host())
        champions = self._search.champions(self.latest, self._notes)
        return Snapshot(learners, self.generations, records, self._notes, champions)

    def champions(self) -> tuple[Mask, Store, Indices]:
        """[R] Their hierarchies, and the store and the rows that hold their weights."""
        run, place = fittest(self.latest.merit)
        masks = self._search.champions(self.latest, self._notes)
        return masks, self._store, run * (self._size + 1) + place

    def _past(self, going: Mask) -> Past:
        runs = [run for run, goes in zip(self._runs, going, strict=True) if goes]
        whole = self.generations, self.env_steps, self.latest, self._notes
        generations, env_steps, latest, notes = _among(whole, going)
        rows = np.flatnonzero(going)
        return Past(runs, generations, env_steps, latest, notes, self._records, rows)

    def _sources(self, going: Mask, plan: Indices) -> Indices:
        """[rows, S] The row that each slot inherits from. Stopped runs and newborns keep theirs."""
        own = np.arange(len(self._runs) * (self._size + 1)).reshape(len(self._runs), -1, 1)
        sources = np.repeat(own, plan.shape[-1], axis=-1)
        sources[going, :-1] = (own[:, :1] + np.where(plan == FRESH, self._size, plan))[going]
        return sources.reshape(-1, plan.shape[-1])

    def _jobs(self, own: Proposal, rates: Tree, cutoff: Indices) -> Job:
        """Under the robust rule, a lifetime without a count of trials ends in a greedy test."""
        setup = self.setup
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
        trials: Tree = {"trials": own.trials, "warm_up": own.warm_up}
        trials["notes"] = setup.config.method != "paper"
        steps = {"practice": practice, "allowance": own.allowance - practice, "cutoff": cutoff}
        return make_jobs(setup.task.environment, own.masks, rates, own.keys, **trials, **steps)

    def _lifetimes(self, scores: Scores, jobs: Job) -> Lifetimes:
        tally, (uses, *met) = scores.tally, scores.usage
        counted = np.maximum(tally.counted_trials, 1)
        status, steps, returns = assess(scores)
        measure = self.setup.task.fitness
        score, sign = steps if measure == "steps" else returns, SIGNS[measure]
        variance = np.maximum(tally.counted_squares / counted - (score - tally.first_score) ** 2, 0)
        # A greedy policy that is stuck in every test may be handed over exploring, with all edges.
        practised = np.maximum(tally.trials - counted, 1)
        is_stuck = (jobs.practice > 0) & (tally.counted_endings == 0) & (tally.trials > counted)
        gain = np.maximum(sign * (tally.practice_score / practised - score), 0)
        is_stuck &= self.setup.greedy is None
        gain = np.where(is_stuck & (gain > 1e-3 * abs(score)), gain, 0)
        uses = uses + (gain > 0)[:, None] * jobs.mask[:, : uses.shape[1]]
        judged = sign * score + gain, variance + gain**2
        return Lifetimes(status, steps, returns, tally.steps, counted, *judged, uses, *met)


def first_snapshot(
    setup: Setup, runs: Sequence[Run], first: LearnerState, newborn: LearnerState
) -> Snapshot:
    """The first populations. Their members start from `first` [R], and resets from `newborn`."""
    graph, given, size = setup.task.graph, setup.initial_masks, setup.population
    records = Records.empty(len(runs), 1, size, graph.width, len(graph.subtasks))
    masks, learners = records.masks[:, 0], stack([first] * size + [newborn], axis=1)
    masks[:, : len(given)] = np.reshape(given, (-1, graph.width))
    search = SEARCHES[setup.config.method](setup)
    for k, run in enumerate(runs):
        free = np.s_[k, len(given) : run.evolution.population]
        search.populate(run, masks[free], pick(learners, free))
    notes = Notes(
        np.zeros((len(runs), size, len(graph.edges)), np.int64),
        np.zeros((len(runs), MOST_SITUATIONS, sum(setup.model.nodes.situation)), np.uint32),
        np.full((len(runs), len(Extreme)), -np.inf),
    )
    return Snapshot(learners, np.zeros(len(runs), np.int64), records, notes, masks[:, 0])


def _among(tree: Tree, going: Mask) -> Tree:
    """Those runs' entries, to be read only."""
    return tree if going.all() else pick(tree, going)


def _scattered(tree: Tree, places: Mask) -> Tree:
    """Its entries in those places. The others are zero, or NaN where that exists."""

    def scatter(entries: np.ndarray) -> np.ndarray:
        filler = np.nan if entries.dtype.kind == "f" else 0
        whole = np.full((*places.shape, *entries.shape[1:]), filler, entries.dtype)
        whole[places] = entries
        return whole

    return jax.tree.map(scatter, tree)
