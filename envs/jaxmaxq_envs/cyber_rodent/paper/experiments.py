"""The paper's experiments on the robot. Each is run when first asked for, and then kept."""

from collections.abc import Mapping
from functools import cache
from itertools import product
from typing import NamedTuple

import jax
import numpy as np

from jaxmaxq import Task
from jaxmaxq.experiments import (
    Bench,
    Cohort,
    Evolved,
    History,
    learning_curve,
    runnable_leaves,
    score,
    trace,
)
from jaxmaxq_envs.cyber_rodent import make_task
from jaxmaxq_envs.cyber_rodent.paper.flat import World, make_flat_task
from jaxmaxq_envs.cyber_rodent.robot import Observation

ARENAS = "e1", "e2", "e3"
SUBGOALS = "find a battery", "capture it", "find the nest", "deliver it"


class Size(NamedTuple):
    population: int
    generations: int  # the cap; a run stops sooner once its best half is identical
    trials: int
    repeats: int  # evaluations of each individual
    curve_trials: int
    block: int  # trials in each point of a learning curve


FULL = Size(population=16, generations=40, trials=16, repeats=10, curve_trials=150, block=5)
OTHER_READING = FULL._replace(repeats=2)
QUICK = Size(population=4, generations=3, trials=2, repeats=2, curve_trials=3, block=1)


class Experiments:
    """Results have a first axis of seeds. A seed has the same skills in all arenas."""

    def __init__(self, bench: Bench) -> None:
        self._bench, self._evolved = bench, dict[str, Evolved]()
        self.size = QUICK if bench.quick else OTHER_READING if bench.changes else FULL

    def history(self, arena: str) -> History:
        return self._evolution(arena).history

    def best_half(self, arena: str, tested_in: str | None = None) -> Cohort:
        return self._evolution(arena).best_half().moved_to(_params(tested_in or arena))

    def scores(self, arena: str, tested_in: str | None = None) -> np.ndarray:
        """[seeds, evaluations] The last generation's best half."""
        return self._scores(f"{arena}-in-{tested_in or arena}", self.best_half(arena, tested_in))

    def reset_scores(self, arena: str) -> np.ndarray:
        return self._scores(f"{arena}-reset", self.best_half(arena).reset())

    def founder_scores(self, arena: str) -> np.ndarray:
        return self._scores(f"{arena}-founders", self._founders(arena))

    def choices(self, arena: str, founders: bool = False) -> np.ndarray:
        """[seeds, best half, situations] How many primitives can run."""
        cohort = self._founders(arena) if founders else self.best_half(arena)
        return runnable_leaves(cohort, _situations())

    def drifted_choices(self) -> np.ndarray:
        """A control in e1: any hierarchy that can function is as likely a parent as any other."""
        drift = {"evolution.tournament": 1, "evolution.elites": 0, "evolution.trials": 2}
        drifted = self._evolve("e1-drift", {"task": _task(), **drift})
        return runnable_leaves(drifted.best_half(), _situations())

    def usage(self, arena: str, reset: bool = False) -> np.ndarray:
        """[seeds, subgoals, primitives] Steps that each champion takes with each primitive."""
        names, cohort = primitives(), self.best_half(arena)

        def count(seed: int) -> np.ndarray:
            steps = np.zeros((len(SUBGOALS), len(names)))
            for _, seen, leaves in trace(cohort.reset() if reset else cohort, seed):
                in_sight = np.where(seen.carrying, seen.nest.visible, seen.battery.visible)
                np.add.at(steps, (2 * seen.carrying + in_sight, [*map(names.index, leaves)]), 1)
            return steps

        name, seeds = f"{arena}-usage" + "-reset" * reset, range(self._bench.seeds)
        return self._bench.kept(name, lambda: np.array([*map(count, seeds)]))

    def approach_share(self, arena: str, reset: bool) -> np.ndarray:
        """[seeds] Of the steps with the target in sight, the percentage that steer toward it."""
        steps, names = self.usage(arena, reset), primitives()
        capture, deliver = (steps[:, SUBGOALS.index(name)] for name in ("capture it", "deliver it"))
        steering = capture[:, names.index("battery")] + deliver[:, names.index("nest")]
        return 100 * steering / np.maximum((capture + deliver).sum(1), 1)

    def typical_seed(self, arena: str) -> int:
        """The one with the median held-out score."""
        order = np.argsort(self.scores(arena).mean(1))
        return int(order[(len(order) - 1) // 2])

    def long_run(self, naive: bool) -> np.ndarray:
        """[seeds, blocks] Fig. 10: newborn composites over pretrained skills, in e3."""
        evolved = self.best_half("e3")
        if naive:
            return self._curve("long-naive", evolved.rebuilt("naive"))
        return self._curve("long-evolved", evolved.reset())

    def from_scratch(self) -> np.ndarray:
        """[seeds, blocks] Fig. 11: e3's champion, which must learn its skills as well."""
        return self._curve("scratch-evolved", self.best_half("e3").champions().untrained())

    def flat(self, shaped: bool) -> np.ndarray:
        """[seeds, blocks] Fig. 11: flat Q-learning in e3."""

        def learn() -> np.ndarray:
            task, changes = make_flat_task("e3"), self._bench.changes
            learning = {key: x for key, x in changes.items() if key.startswith("learning.")}
            cohort = Cohort.start(task, "flat", runs=self._bench.seeds, **learning)
            return self._learn(cohort.moved_to(World(cohort.params.arena, np.bool_(shaped))))

        return self._bench.kept("scratch-flat" + "-shaped" * shaped, learn)

    def _evolution(self, arena: str) -> Evolved:
        if arena not in self._evolved:
            task = {"task.name": "cyber_rodent", "task.arena": arena}
            self._evolved[arena] = self._evolve(arena, task)
        return self._evolved[arena]

    def _evolve(self, name: str, more: Mapping[str, object]) -> Evolved:
        settings = {
            "method": "paper",
            "evolution.population": self.size.population,
            "evolution.generations": self.size.generations,
            "evolution.trials": self.size.trials,
            "evaluation.repeats": self.size.repeats,
        }
        folder, changes = self._bench.evolve(name, {**settings, **more}), self._bench.changes
        # Arenas are data, so one task, compiled once, serves the cohorts of all three.
        options = {k.removeprefix("task."): x for k, x in changes.items() if k.startswith("task.")}
        return Evolved(folder, _task(**options))

    def _founders(self, arena: str) -> Cohort:
        return self._evolution(arena).founders().moved_to(_params(arena))

    def _scores(self, name: str, cohort: Cohort) -> np.ndarray:
        scores = self._bench.kept(name, lambda: score(cohort, self.size.repeats))
        return scores.reshape(len(scores), -1)

    def _curve(self, name: str, cohort: Cohort) -> np.ndarray:
        return self._bench.kept(name, lambda: self._learn(cohort))

    def _learn(self, cohort: Cohort) -> np.ndarray:
        return learning_curve(cohort, self.size.curve_trials, self.size.block).mean(1)


_task = cache(make_task)


def _params(arena: str) -> object:
    return _task(arena).environment.params


def primitives() -> list[str]:
    return [leaf.name for leaf in _task().graph.leaves.values()]


@cache
def _situations() -> list[Observation]:
    """All six that differ in which subtasks are active. A carried battery hides the others."""
    task: Task = _task()
    seen = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), task.environment.shapes()[1])
    return [
        seen._replace(
            carrying=carrying,
            battery=seen.battery._replace(visible=battery),
            nest=seen.nest._replace(visible=nest),
        )
        for carrying, battery, nest in product((False, True), repeat=3)
        if not (carrying and battery)
    ]
