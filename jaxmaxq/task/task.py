"""A task: everything that the trainer needs to know about one problem."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Literal

from jaxmaxq.base.arrays import Tree
from jaxmaxq.task.environment import Environment
from jaxmaxq.task.features import Features, with_features
from jaxmaxq.task.graph import Graph
from jaxmaxq.task.subtasks import Subtask

SIGNS = {"return": 1, "steps": -1}
"""Each measure of a trial, times its sign, is a fitness: higher is better."""


@dataclass(frozen=True)
class Lesson:
    """One stage of pretraining: skills learn under `hierarchy`, and composites do not.

    Attributes:
        beta: The skills' inverse temperature.
        params: The environment's parameters, shaped like its own; its own by default.
    """

    hierarchy: Mapping[str, Sequence[str]]
    trials: int
    beta: float
    params: Tree = None


@dataclass(frozen=True, eq=False)
class Task:
    """An environment, and the subtasks from which hierarchies for it are built.

    Attributes:
        features: `(observation, last) -> features`, which subtasks then read in place of the
            observation. `last` is its own last result, or None as a trial starts, so it can
            remember. A loaded or exported policy computes them too.
        fitness: Whether a hierarchy is judged by a high mean return or by few steps per trial.
            In the latter, a truncated trial counts as the step limit.
        hierarchies: Hierarchies that settings can refer to by name.
        pretraining: If given, each run learns its skills from these lessons and freezes them.
        greedy: Whether a champion stops exploring. By default it does, unless trials show that
            it does better with exploration, as it may if observations hide part of the state.
        checked: Skip the checks with which training starts, and save about a second. It is for a
            task whose own tests call `check_task`.
        defaults: Settings that suit the task, such as `{"learning": {"gamma": 1.0}}`. Those under
            `"paper"` or `"adaptive"` hold for that method alone, and those under `"sparse"` if most
            steps of random play neither pay nor cost.
    """

    environment: Environment
    subtasks: Sequence[Subtask]
    _: KW_ONLY
    features: Features | None = None
    fitness: Literal["return", "steps"] = "return"
    hierarchies: Mapping[str, Mapping[str, Sequence[str]]] = field(default_factory=dict)
    pretraining: Sequence[Lesson] = ()
    greedy: bool | None = None
    checked: bool = False
    defaults: Mapping[str, Mapping[str, object]] = field(default_factory=dict)

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.subtasks)

    @cached_property
    def world(self) -> Environment:
        """The environment as the subtasks observe it."""
        if self.features is None:
            return self.environment
        return with_features(self.environment, self.features)
