"""The individuals that an experiment tests: taken from stored runs, or newly made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np

from jaxmaxq.errors import UserError
from jaxmaxq.experiments.history import History
from jaxmaxq.maxq.job import Job
from jaxmaxq.maxq.model import Memory, Rates
from jaxmaxq.runs import jobs
from jaxmaxq.runs.checking import check_task
from jaxmaxq.runs.engine import Engine
from jaxmaxq.runs.hierarchies import as_hierarchy
from jaxmaxq.runs.opening import open_run
from jaxmaxq.runs.pretraining import newborns
from jaxmaxq.runs.results import Result
from jaxmaxq.runs.reuse import starting_memories
from jaxmaxq.runs.setup import Setup, resolve, split_task
from jaxmaxq.task.environment import Tree
from jaxmaxq.task.graph import Indices, Mask
from jaxmaxq.task.hierarchy import Hierarchy
from jaxmaxq.task.task import Task

TaskLike = Task | str | Mapping[str, Any] | None
HierarchyLike = str | Mapping[str, Sequence[str]]


@dataclass(frozen=True, eq=False)
class Cohort:
    """N individuals from each of R runs, in one world. Methods return changed copies."""

    setup: Setup
    masks: Mask  # [R, N, E]
    memory: Memory  # [R, N]
    newborn: Memory  # [R] what a reset goes back to: the run's skills, and nothing else
    rates: Rates  # [R]
    params: Tree  # the environment's
    first_stream: int = 1  # of the held-out random numbers; a run's own score uses 0

    @classmethod
    def start(cls, task: TaskLike, hierarchy: HierarchyLike, **settings: Any) -> "Cohort":
        """One newborn of that hierarchy for each run. The settings are those of `evolve`."""
        task_object, given = split_task(task, settings)
        setup = resolve([given], task_object)
        check_task(setup.task)
        newborn = starting_memories(setup, setup.runs, _engine(setup))[1]
        masks = np.zeros((len(setup.runs), 1, setup.task.graph.width), bool)
        return _gather(setup, masks, _copies(newborn, 1), newborn).rebuilt(hierarchy)

    @property
    def shape(self) -> tuple[int, int]:
        return self.masks.shape[0], self.masks.shape[1]

    @property
    def engine(self) -> Engine:
        return _engine(self.setup)

    def hierarchy(self, run: int, individual: int = 0) -> Hierarchy:
        return self.setup.task.graph.hierarchy(self.masks[run, individual])

    def champions(self) -> Self:
        """The first of each run alone."""
        first = np.s_[:, :1]
        return replace(self, masks=self.masks[first], memory=jobs.pick(self.memory, first))

    def reset(self) -> Self:
        """The same structures, as they would be without Lamarckian inheritance."""
        return replace(self, memory=_copies(self.newborn, self.shape[1]))

    def rebuilt(self, hierarchy: HierarchyLike) -> Self:
        """As many newborns of another hierarchy, with the same skills."""
        task = self.setup.task
        mask = task.graph.mask(as_hierarchy(task, hierarchy, "hierarchy"))
        return replace(self, masks=np.broadcast_to(mask, self.masks.shape)).reset()

    def untrained(self) -> Self:
        """The same structures, which must learn even their skills."""
        model, runs = self.setup.model, self.setup.runs
        rates = jobs.stack([jobs.make_rates(model, run.learning) for run in runs])
        return replace(self, newborn=newborns(model, runs), rates=rates).reset()

    def moved_to(self, params: Tree) -> Self:
        """In another world. Its `params` must be shaped like those of the task's environment."""
        own, other = (jax.tree.map(np.shape, x) for x in (self.params, params))
        if own != other:
            raise UserError(f"Expected the environment's params in the shape {own}, not {other}.")
        return replace(self, params=params)

    def rows(self) -> Memory:
        """[R × N] A copy of the memory."""
        return jax.tree.map(lambda x: np.array(x).reshape(-1, *x.shape[2:]), self.memory)

    def lifetimes(
        self, repeats: int, trials: Indices | int, counted: Indices | int, stream: int = 0
    ) -> Job:
        """[R × N × repeats] Jobs on random numbers that neither selection nor a run's own
        held-out score has used. `trials` and `counted` are one for all, or one for each run."""
        runs, each = self.shape[0], self.shape[1] * repeats
        run = np.repeat(np.arange(runs), each)
        streams = (
            jobs.generator(r.seed, jobs.Purpose.HELD_OUT, self.first_stream + stream)
            for r in self.setup.runs
        )
        return jobs.make_jobs(
            replace(self.setup.task.environment, params=self.params),
            np.repeat(self.masks, repeats, axis=1).reshape(len(run), -1),
            jobs.pick(self.rates, run),
            np.broadcast_to(trials, runs)[run],
            np.broadcast_to(counted, runs)[run],
            np.concatenate([jobs.draw_keys(rng, each) for rng in streams]),
        )

    @property
    def schedule(self) -> tuple[Indices, Indices]:
        """[R] The trials of a lifetime during evolution, and how many of them count."""
        settings = [run.evolution for run in self.setup.runs]
        return np.array([s.trials for s in settings]), np.array([s.counted for s in settings])


class Evolved:
    """The runs in a folder. `task` and `settings` are as for `evaluate_run`."""

    def __init__(self, folder: str | Path, task: TaskLike = None, **settings: Any) -> None:
        self._setup, snapshot = open_run(folder, task, settings)
        self._memory = snapshot.memory
        if not snapshot.generations.all():
            raise UserError(f"The runs in {folder} have not finished a generation.")
        half = max(1, min(run.evolution.population for run in self._setup.runs) // 2)
        self.history = History.of(self._setup.task, snapshot, half)
        self._newborn = jobs.pick(self._memory, np.s_[:, -1])

    def best_half(self) -> Cohort:
        """The last generation's, fittest first, with all that they inherited and learned."""
        chosen = self.history.individuals[:, -1]
        memory = jobs.pick(self._memory, (np.arange(len(chosen))[:, None], chosen))
        return _gather(self._setup, self.history.masks[:, -1], memory, self._newborn)

    def founders(self) -> Cohort:
        """The first generation's best half, as newborns."""
        return replace(self.best_half(), masks=self.history.masks[:, 0]).reset()


def champions_of(result: Result) -> Cohort:
    """As they were handed over, on their own held-out random numbers. They cannot be reset."""
    if result.champions is None:
        raise UserError("This result holds no weights. Take that of `evaluate_run`.")
    setup, masks, memory, _ = result.champions
    return replace(_gather(setup, masks[:, None], _copies(memory, 1), memory), first_stream=0)


def _gather(setup: Setup, masks: Mask, memory: Memory, newborn: Memory) -> Cohort:
    rates, evaluation = jobs.run_rates(setup, setup.runs), setup.config.evaluation
    if evaluation.greedy or evaluation.polling:
        rates = jobs.as_policy(setup, setup.runs, bool(evaluation.greedy), evaluation.polling)
        rates = rates._replace(improvises=~rates.improvises)  # one that cannot function fails here
    return Cohort(setup, masks, memory, newborn, rates, setup.task.environment.params)


def _copies(memory: Memory, count: int) -> Memory:
    return jax.tree.map(
        lambda x: np.broadcast_to(x[:, None], (len(x), count, *x.shape[1:])), memory
    )


def _engine(setup: Setup) -> Engine:
    """Sized as for training, so that the same compiled program serves."""
    return Engine(setup.model, setup.config.compute, setup.individuals)
