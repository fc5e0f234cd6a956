"""What the adapters of other packages' environments share."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxmaxq import (
    Action,
    Approximator,
    AutoSum,
    Composite,
    Environment,
    Input,
    Task,
    TimeStep,
    UserError,
    discover,
)
from jaxmaxq_envs.spaces import actions_of

ROOT_ALONE: dict[str, Any] = {"evolution": {"population": 4}, "sparse": {"evolution.population": 8}}
"""There is little to search among: only which actions to leave out. Where steps are free, only the
discount makes a learner hurry, so there is room to try a second one."""


def required(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        missing = (error.name or module).partition(".")[0]
        fix = f'In a clone of jaxmaxq, run: pip install ".[{extra}]"'
        raise UserError(f"{missing} is missing. Install 'jaxmaxq[{extra}]'. {fix}") from None


def settled(environment: Environment) -> Environment:
    """With the types that a step gives. A reset often gives whole numbers in place of floats."""
    noise = (
        np.zeros(environment.uniforms, np.float32) if environment.uniforms else jax.random.key(0)
    )
    types = jax.eval_shape(environment.step, None, noise, environment.shapes()[0], 0)[:2]

    def cast(pair: Any) -> Any:
        return jax.tree.map(lambda x, like: jnp.asarray(x, like.dtype), pair, types)

    def step(*arguments: Any) -> TimeStep:
        result = environment.step(*arguments)
        return TimeStep(*cast(result[:2]), *result[2:])

    return replace(environment, reset=lambda *own: cast(environment.reset(*own)), step=step)


class Adapter:
    """The parts from which to build a task on another package's environment.

    Attributes:
        environment: Its observations and actions are the package's own.
        inputs: The whole observation.
    """

    environment: Environment
    inputs: list[Input]
    _action_space: Any

    def actions(
        self, parents: Sequence[str] = (), names: Sequence[str] | None = None, **options: Any
    ) -> list[Action]:
        """A leaf for each action, by default named `action_0` and so on.

        The options are those of `Action`.
        """
        actions = actions_of(self._action_space)
        names = names or [f"action_{k}" for k in range(len(actions))]
        if len(names) != len(actions):
            raise UserError(f"There are {len(actions)} actions, but {len(names)} names.")
        pairs = zip(names, actions, strict=True)
        return [Action(name, action, parents=parents, **options) for name, action in pairs]

    def task(
        self,
        events: Mapping[str, Callable[[Any], Any]] | None = None,
        inputs: Sequence[Input] | None = None,
        approximator: Approximator | None = None,
    ) -> Task:
        """With `events`, evolution builds subtasks from them. Without any, it has a root alone.

        By default it sees the whole observation, through an `AutoSum`.
        """
        inputs, approximator = self.inputs if inputs is None else inputs, approximator or AutoSum()
        if events is not None:
            subtasks = discover(self.actions(), events, inputs, approximator=approximator)
            return Task(self.environment, subtasks)
        root = Composite("root", inputs=inputs, approximator=approximator)
        return Task(self.environment, [root, *self.actions(["root"])], defaults=ROOT_ALONE)
