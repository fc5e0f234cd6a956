"""The individuals that an experiment tests: taken from stored runs, or newly made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np

from jaxmaxq.analysis.history import History
from jaxmaxq.api.results import Result
from jaxmaxq.base.arrays import Indices, Mask, Tree, as_rows, pick, stack
from jaxmaxq.base.errors import UserError
from jaxmaxq.config.hierarchies import as_hierarchy
from jaxmaxq.config.request import Request, TaskLike
from jaxmaxq.config.setup import Setup, resolve
from jaxmaxq.engine.engine import Engine
from jaxmaxq.engine.jobs import Purpose, frozen_slots, jobs_by_run, policy_rates, run_rates
from jaxmaxq.engine.pretraining import newborns
from jaxmaxq.lifetime.job import Job
from jaxmaxq.model.layout import LearnerState
from jaxmaxq.model.model import Rates
from jaxmaxq.storage.opening import open_run
from jaxmaxq.storage.reuse import starting_learners
from jaxmaxq.task.checks.probing import probe
from jaxmaxq.task.hierarchy import Hierarchy

HierarchyLike = str | Mapping[str, Sequence[str]]


@dataclass(frozen=True, eq=False)
class Cohort:
    """N individuals from each of R runs, in one world. Methods return changed copies."""

    setup: Setup
    masks: Mask  # [R, N, E]
    learners: LearnerState  # [R, N]
    newborn: LearnerState  # [R] what a reset goes back to: the run's skills, and nothing else
    rates: Rates  # [R]
    params: Tree  # the environment's
    first_stream: int = 1  # of the held-out random numbers; a run's own score uses 0

    @classmethod
    def start(cls, task: TaskLike, hierarchy: HierarchyLike, **settings: Any) -> "Cohort":
        """One newborn of that hierarchy for each run. The settings are those of `evolve`."""
        setup = resolve(Request.of(task, **settings))
        probe(setup.task)
        newborn = starting_learners(setup, setup.runs, Engine.of(setup))[1]
        masks = np.zeros((len(setup.runs), 1, setup.task.graph.width), bool)
        return _gather(setup, masks, stack([newborn], axis=1), newborn).rebuilt(hierarchy)

    @property
    def shape(self) -> tuple[int, int]:
        return self.masks.shape[0], self.masks.shape[1]

    def hierarchy(self, run: int, individual: int = 0) -> Hierarchy:
        return self.setup.task.graph.hierarchy(self.masks[run, individual])

    def champions(self) -> Self:
        """The first of each run alone."""
        first = np.s_[:, :1]
        return replace(self, masks=self.masks[first], learners=pick(self.learners, first))

    def reset(self) -> Self:
        """The same structures, as they would be without Lamarckian inheritance."""
        return replace(self, learners=stack([self.newborn] * self.shape[1], axis=1))

    def rebuilt(self, hierarchy: HierarchyLike) -> Self:
        """As many newborns of another hierarchy, with the same skills."""
        task = self.setup.task
        mask = task.graph.mask(as_hierarchy(task, hierarchy, "hierarchy"))
        return replace(self, masks=np.broadcast_to(mask, self.masks.shape)).reset()

    def untrained(self) -> Self:
        """The same structures, which must learn even their skills."""
        model, runs = self.setup.model, self.setup.runs
        return replace(self, newborn=newborns(model, runs), rates=run_rates(model, runs)).reset()

    def moved_to(self, params: Tree) -> Self:
        """In another world. Its `params` must be shaped like those of the task's environment."""
        own, other = (jax.tree.map(np.shape, x) for x in (self.params, params))
        if own != other:
            raise UserError(f"Expected the environment's params in the shape {own}, not {other}.")
        return replace(self, params=params)

    def rows(self) -> LearnerState:
        """[R × N] A copy of the learners."""
        return jax.tree.map(np.copy, as_rows(self.learners))

    def lifetimes(
        self, repeats: int, trials: Indices | int, counted: Indices | int, stream: int = 0
    ) -> Job:
        """[R × N × repeats] Jobs on random numbers that neither selection nor a run's own
        held-out score has used. `trials` and `counted` are one for all, or one for each run."""
        world = replace(self.setup.task.environment, params=self.params)
        own = Purpose.HELD_OUT, self.first_stream + stream
        masks = np.repeat(self.masks, repeats, axis=1)
        counts = {"trials": trials, "warm_up": trials - counted}
        return jobs_by_run(world, self.setup.runs, own, masks, self.rates, **counts)

    @property
    def schedule(self) -> tuple[Indices, Indices]:
        """[R] The trials of a lifetime during evolution, and how many of them count."""
        settings = [run.evolution for run in self.setup.runs]
        return np.array([s.trials for s in settings]), np.array([s.counted for s in settings])


class Evolved:
    """The runs in a folder. `task` and `settings` are as for `evaluate_run`."""

    def __init__(self, folder: str | Path, task: TaskLike = None, **settings: Any) -> None:
        self._setup, snapshot = open_run(folder, Request.of(task, **settings))
        self._learners = snapshot.learners
        if not snapshot.generations.all():
            raise UserError(f"The runs in {folder} have not finished a generation.")
        half = max(1, min(run.evolution.population for run in self._setup.runs) // 2)
        self.history = History.of(self._setup.task, snapshot, half)
        self._newborn = pick(self._learners, np.s_[:, -1])

    def best_half(self) -> Cohort:
        """The last generation's, fittest first, with all that they inherited and learned."""
        chosen = self.history.individuals[:, -1]
        learners = pick(self._learners, (np.arange(len(chosen))[:, None], chosen))
        return _gather(self._setup, self.history.masks[:, -1], learners, self._newborn)

    def founders(self) -> Cohort:
        """The first generation's best half, as newborns."""
        return replace(self.best_half(), masks=self.history.masks[:, 0]).reset()


def champions_of(result: Result) -> Cohort:
    """As they were handed over, on their own held-out random numbers. They cannot be reset."""
    if result.champions is None:
        raise UserError("This result holds no weights. Take that of `evaluate_run`.")
    setup, masks, learners, _ = result.champions
    return replace(
        _gather(setup, masks[:, None], stack([learners], axis=1), learners), first_stream=0
    )


def _gather(setup: Setup, masks: Mask, learners: LearnerState, newborn: LearnerState) -> Cohort:
    model, evaluation = setup.model, setup.config.evaluation
    rates = run_rates(model, setup.runs, frozen_slots(setup))
    if evaluation.greedy or evaluation.polling:
        rates = policy_rates(model, setup.runs, bool(evaluation.greedy), evaluation.polling)
        rates = rates._replace(falls_back=~rates.falls_back)  # one that cannot function fails here
    return Cohort(setup, masks, learners, newborn, rates, setup.task.environment.params)
