"""A gymnax environment in the terms of jaxmaxq."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq import (
    Action,
    Box,
    Continuous,
    Discrete,
    Environment,
    Label,
    Shape,
    TimeStep,
    UserError,
)

LARGEST_BOUND = 1e6
"""gymnax writes a huge number where an observation has no bound."""

PICTURE_WIDTH, MOST_NUMBERS = 4, 4


class Gymnax:
    """The parts from which to build a task on a gymnax environment with discrete actions.

    Args:
        id: As for `gymnax.make`.
        params: Changes to its default parameters.

    Attributes:
        environment: Its observation is gymnax's own.
        inputs: The whole observation, scaled by its bounds, or as it is where it has none.
    """

    def __init__(self, id: str, params: Mapping[str, Any] | None = None) -> None:
        try:
            import gymnax
        except ModuleNotFoundError:
            raise UserError("gymnax is missing. Install 'jaxmaxq[gymnax]'.") from None
        if id not in gymnax.registered_envs:
            raise UserError(f"gymnax has no '{id}'. It has {', '.join(gymnax.registered_envs)}.")
        self._env, defaults = gymnax.make(id)
        known = [field.name for field in fields(defaults)]
        for name in set(params or {}) - set(known):
            raise UserError(f"{id} has no parameter '{name}'. It has {', '.join(known)}.")
        # Not passed as data, because some environments need them as Python numbers.
        self._params = defaults.replace(**params or {})
        space = self._env.action_space(self._params)
        if not isinstance(space, gymnax.environments.spaces.Discrete):
            raise UserError(f"{id} has continuous actions, and MAXQ needs discrete ones.")
        self._choices = int(space.n)
        key = jax.random.key(0)
        start = jax.eval_shape(lambda: self._env.reset_env(key, self._params))[1]
        self._types = jax.eval_shape(self._advance, key, start, 0)[:2]
        self.environment = Environment(
            self._reset, self._step, int(self._params.max_steps_in_episode), draw=self._draw
        )
        self.inputs = self._inputs()

    def actions(
        self, parents: Sequence[str], names: Sequence[str] | None = None, **options: Any
    ) -> list[Action]:
        """A leaf for each action, by default named `action_0` and so on.

        The options are those of `Action`.
        """
        names = names or [f"action_{k}" for k in range(self._choices)]
        if len(names) != self._choices:
            raise UserError(f"There are {self._choices} actions, but {len(names)} names.")
        return [Action(name, k, parents=parents, **options) for k, name in enumerate(names)]

    def _advance(self, key: Array, state: Any, action: Array) -> TimeStep:
        # `step` would also compute a reset every time.
        observation, state, reward, ended, _ = self._env.step_env(key, state, action, self._params)
        scalars = jnp.asarray(reward, jnp.float32), jnp.asarray(ended, bool)
        return TimeStep(state, observation, *(x.reshape(()) for x in scalars))

    def _settled(self, state: Any, observation: Any) -> tuple[Any, Any]:
        """A reset often gives whole numbers where a step gives floats."""
        pair = state, observation
        return jax.tree.map(lambda x, like: jnp.asarray(x, like.dtype), pair, self._types)

    def _reset(self, params: None, key: Array) -> tuple[Any, Any]:
        observation, state = self._env.reset_env(key, self._params)
        return self._settled(state, observation)

    def _step(self, params: None, key: Array, state: Any, action: Array) -> TimeStep:
        result = self._advance(key, state, action)
        return TimeStep(*self._settled(result.state, result.observation), *result[2:])

    def _draw(self, params: None, state: Any) -> Iterator[Shape]:
        """The fields of gymnax's state: small ones as numbers, and a matrix as its filled cells."""
        y = 0.0
        for field in fields(state):
            value = np.asarray(getattr(state, field.name))
            if value.ndim == 2 and value.dtype.kind in "biuf":
                yield Label(0, y, field.name)
                cell = PICTURE_WIDTH / max(value.shape)
                for row, column in np.argwhere(value):
                    x = (column + 0.5 - value.shape[1] / 2) * cell
                    yield Box(x, y - 0.5 - (row + 0.5) * cell, cell, cell)
                y -= 1 + len(value) * cell
            elif 0 < value.size <= MOST_NUMBERS and value.dtype.kind in "biuf":
                yield Label(0, y, f"{field.name}: {' '.join(f'{x:.3g}' for x in value.flat)}")
                y -= 1

    def _inputs(self) -> list[Continuous | Discrete]:
        """One input for all the numbers that share their bounds."""
        space, shape = self._env.observation_space(self._params), self._types[1].shape
        if hasattr(space, "n"):
            return [Discrete("observation", lambda o: o.reshape(()), int(space.n))]
        bounds = np.stack([np.broadcast_to(x, shape).ravel() for x in (space.low, space.high)], 1)
        bounds = bounds.astype(float)
        bounds[(np.abs(bounds).max(1) > LARGEST_BOUND) | (bounds[:, 0] >= bounds[:, 1])] = -1, 1
        inputs: list[Continuous | Discrete] = []
        for low, high in dict.fromkeys(map(tuple, bounds.tolist())):
            own = np.flatnonzero((bounds == (low, high)).all(1))
            name = f"observation_{own[0]}"
            inputs.append(Continuous(name, lambda o, own=own: o.ravel()[own], low, high, len(own)))
        return inputs
