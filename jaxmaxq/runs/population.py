"""The generation loop of Alg. 1, for many independent runs at once."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxmaxq.evolution.breeding import FRESH, Brood, Rules, breed
from jaxmaxq.evolution.sampling import random_masks
from jaxmaxq.evolution.selection import ranking
from jaxmaxq.maxq.model import Memory
from jaxmaxq.runs.engine import Engine
from jaxmaxq.runs.jobs import Purpose, draw_keys, generator, make_jobs, pick, run_rates
from jaxmaxq.runs.records import Records, Status, assess
from jaxmaxq.runs.settings import EvolutionSettings
from jaxmaxq.runs.setup import Run, Setup
from jaxmaxq.runs.stopping import Limits
from jaxmaxq.runs.store import Store
from jaxmaxq.task.graph import Indices, Mask


class Snapshot(NamedTuple):
    """The whole state of some runs, on the host. Every array has a first axis of runs."""

    memory: Memory  # [R, P + 1] the last generation's; then that of a newborn, with the skills
    generations: Indices  # [R] how many have been evaluated
    records: Records

    @property
    def env_steps(self) -> Indices:
        return self.records.env_steps.sum((1, 2), dtype=np.int64)

    def latest(self) -> Records:
        """[R, P] Each run's last generation; before any has run, the first population."""
        return _latest(self.records, self.generations)

    def champions(self, measure: str) -> tuple[Mask, Memory]:
        """[R] The hierarchy and memory of each run's fittest individual."""
        latest = self.latest()
        best = np.arange(len(self.generations)), ranking(latest.fitness(measure))[:, 0]
        return latest.masks[best], pick(self.memory, best)


def _latest(records: Records, generations: Indices) -> Records:
    return pick(records, (np.arange(len(generations)), np.maximum(generations - 1, 0)))


def first_snapshot(setup: Setup, runs: Sequence[Run], first: Memory, newborn: Memory) -> Snapshot:
    """The first populations. Their members start from `first` [R], and resets from `newborn`."""
    graph, given = setup.task.graph, setup.initial_masks
    size = max(run.evolution.population for run in setup.runs)
    records = Records.blank(len(runs), 1, size, len(graph.edges))
    for masks, run in zip(records.masks[:, 0], runs, strict=True):
        rng, count = generator(run.seed, Purpose.FIRST_POPULATION), run.evolution.population
        masks[:count] = [
            *given,
            *random_masks(graph, rng, count - len(given), run.evolution.density),
        ]
    memory = jax.tree.map(lambda a, b: np.stack([a] * size + [b], axis=1), first, newborn)
    return Snapshot(memory, np.zeros(len(runs), np.int64), records)


class _State(NamedTuple):
    store: Store
    generations: Indices
    env_steps: Indices


class Populations:
    """An interrupted `advance` leaves them as they were."""

    def __init__(self, setup: Setup, runs: Sequence[Run], engine: Engine, start: Snapshot) -> None:
        self._setup, self._runs, self._engine = setup, runs, engine
        self._records = start.records.resized(start.records.status.shape[1])
        self._size = start.records.status.shape[2]
        self._rates = run_rates(setup, runs)
        self._population = self._setting(lambda s: s.population)
        self._trials = self._setting(lambda s: s.trials)
        self._counted = self._setting(lambda s: s.counted)
        self._rules = Rules(
            self._setting(lambda s: s.elite_count),
            self._setting(lambda s: s.may_shrink),
            self._setting(lambda s: s.always_reset),
        )
        self._limits = Limits(setup.task, runs)
        rows = jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), start.memory)
        self._state = _State(engine.store(rows, self._size + 1), start.generations, start.env_steps)

    @property
    def generations(self) -> Indices:
        return self._state.generations

    @property
    def env_steps(self) -> Indices:
        return self._state.env_steps

    def latest(self) -> Records:
        return _latest(self._records, self.generations)

    def left(self) -> np.ndarray:
        """[R] The most generations that each run may still take."""
        return self._limits.left(self.latest(), self.generations, self.env_steps)

    def advance(self) -> None:
        """One more generation of every run that has not stopped."""
        store, generations, env_steps = self._state
        going = np.flatnonzero(self.left())
        if not len(going):
            return
        latest = pick(self.latest(), going)
        brood = self._breed(going, latest)
        store = store.inherit(self._sources(going, brood.plan))

        k, individual = np.nonzero(np.arange(self._size) < self._population[going, None])
        keys = np.concatenate([self._keys(run) for run in going.tolist()])
        # Children live about as long as their parents did, and the longest should start first.
        order = np.argsort(-latest.env_steps[k, brood.parent[k, individual]], kind="stable")
        k, individual, keys = k[order], individual[order], keys[order]
        run, masks = going[k], brood.masks[k, individual]
        params, counted = self._setup.task.environment.params, self._counted[run]
        jobs = make_jobs(masks, pick(self._rates, run), params, self._trials[run], counted, keys)
        scores = self._engine.live(store, run * (self._size + 1) + individual, jobs)

        if generations[going].max() == self._records.status.shape[1]:
            self._records = self._records.resized(2 * self._records.status.shape[1])
        ancestry = brood.parent[k, individual], brood.donor[k, individual]
        rows = Records(masks, *assess(scores, counted), scores.tally.steps, *ancestry)
        for field, values in zip(self._records, rows, strict=True):
            field[run, generations[run], individual] = values
        spent = np.bincount(run, scores.tally.steps, len(generations)).astype(np.int64)
        ran = np.isin(np.arange(len(generations)), going)
        self._state = _State(store, generations + ran, env_steps + spent)

    def snapshot(self, generations: int) -> Snapshot:
        """With room in its records for that many generations."""
        records = self._records.resized(max(generations, 1))
        unfinished = np.arange(records.status.shape[1]) >= self.generations[:, None]
        records.status[unfinished], records.env_steps[unfinished] = Status.ABSENT, 0
        shape = len(self._runs), self._size + 1
        memory = jax.tree.map(
            lambda x: x.reshape(*shape, *x.shape[1:]), self._state.store.to_host()
        )
        return Snapshot(memory, self.generations, records)

    def _breed(self, going: Indices, latest: Records) -> Brood:
        graph = self._setup.task.graph
        contestants = max(self._runs[run].evolution.tournament for run in going)
        draws = np.full((len(going), self._size, 2, 1 + contestants), np.nextafter(1.0, 0))
        for own, run in zip(draws, going, strict=True):
            seed, _, settings, _ = self._runs[run]
            drawn = own[: settings.population, :, : 1 + settings.tournament]
            drawn[:] = generator(seed, Purpose.BREEDING, self.generations[run]).random(drawn.shape)
        fitness = latest.fitness(self._setup.task.fitness)
        brood = breed(graph, latest.masks, fitness, pick(self._rules, going), draws)
        first = self.generations[going] == 0
        brood.masks[first], brood.parent[first], brood.donor[first] = latest.masks[first], -1, -1
        brood.plan[first] = np.arange(self._size)[:, None]
        return brood

    def _sources(self, going: Indices, plan: Indices) -> Indices:
        """[rows, S] The row that each slot inherits from. Stopped runs and newborns keep theirs."""
        own = np.arange(len(self._runs) * (self._size + 1)).reshape(len(self._runs), -1, 1)
        sources = np.repeat(own, plan.shape[-1], axis=-1)
        sources[going, :-1] = own[going, :1] + np.where(plan == FRESH, self._size, plan)
        return sources.reshape(-1, plan.shape[-1])

    def _keys(self, run: int) -> np.ndarray:
        rng = generator(self._runs[run].seed, Purpose.LIFETIMES, self.generations[run])
        return draw_keys(rng, self._population[run])

    def _setting(self, read: Callable[[EvolutionSettings], int]) -> np.ndarray:
        return np.array([read(run.evolution) for run in self._runs])
