"""A gymnax environment in the terms of jaxmaxq."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import fields
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq import Box, Environment, Label, Shape, TimeStep, UserError
from jaxmaxq_envs.adapter import Adapter, required, settled
from jaxmaxq_envs.spaces import actions_of, inputs_of

PICTURE_WIDTH, MOST_NUMBERS = 4, 4


class Gymnax(Adapter):
    """The parts from which to build a task on a gymnax environment with discrete actions.

    Args:
        id: As for `gymnax.make`.
        params: Changes to its default parameters.
        kwargs: For its constructor.
    """

    def __init__(
        self,
        id: str,
        params: Mapping[str, Any] | None = None,
        kwargs: Mapping[str, Any] | None = None,
    ) -> None:
        gymnax = required("gymnax", "gymnax")
        if id not in gymnax.registered_envs:
            raise UserError(f"gymnax has no '{id}'. It has {', '.join(gymnax.registered_envs)}.")
        self._env, defaults = gymnax.make(id, **kwargs or {})
        known = [field.name for field in fields(defaults)]
        for name in set(params or {}) - set(known):
            raise UserError(f"{id} has no parameter '{name}'. It has {', '.join(known)}.")
        # Not passed as data, because some environments need them as Python numbers.
        changes = {name: _like(getattr(defaults, name), x) for name, x in (params or {}).items()}
        self._params = defaults.replace(**changes)
        self._action_space = self._env.action_space(self._params)
        actions_of(self._action_space)
        limit = int(self._params.max_steps_in_episode)
        self.environment = settled(Environment(self._reset, self._step, limit, draw=self._draw))
        space = copy(self._env.observation_space(self._params))
        if hasattr(space, "low"):  # some state another shape than they give
            space.shape = self.environment.shapes()[1].shape
        self.inputs = inputs_of(space, whole=False)

    def _step(self, params: None, key: Array, state: Any, action: Array) -> TimeStep:
        # `step` would also compute a reset every time.
        observation, state, reward, ended, _ = self._env.step_env(key, state, action, self._params)
        scalars = jnp.asarray(reward, jnp.float32), jnp.asarray(ended, bool)
        return TimeStep(state, observation, *(x.reshape(()) for x in scalars))

    def _reset(self, params: None, key: Array) -> tuple[Any, Any]:
        observation, state = self._env.reset_env(key, self._params)
        return state, observation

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


def _like(default: Any, value: Any) -> Any:
    """A file's list, as the array or the tuple that it stands for."""
    if not isinstance(value, list | tuple):
        return value
    return tuple(value) if isinstance(default, tuple) else jnp.asarray(value)
