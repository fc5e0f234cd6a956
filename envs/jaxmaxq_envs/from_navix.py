"""A NAVIX environment in the terms of jaxmaxq."""

from types import SimpleNamespace
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxmaxq import Environment, Image, TimeStep
from jaxmaxq_envs.adapter import Adapter, required, settled
from jaxmaxq_envs.spaces import inputs_of


class Navix(Adapter):
    """The parts from which to build a task. The arguments are those of `navix.make`."""

    def __init__(self, id: str, **kwargs: Any) -> None:
        navix = required("navix", "navix")
        env = navix.make(id, **kwargs)
        # Its state holds the picture of the empty grid, which no step should have to copy.
        cache = jax.jit(env.reset)(jax.random.PRNGKey(0)).state.cache

        def holding(timestep: Any, own: Any) -> Any:
            return timestep.replace(state=timestep.state.replace(cache=own))

        def reset(params: None, key: Array) -> tuple[Any, Array]:
            now = env.reset(jax.random.key_data(key))
            return holding(now, None), now.observation

        def step(params: None, noise: Array, state: Any, action: Array) -> TimeStep:
            now = env._step(holding(state, cache), action)  # `step` would also trace a reset
            return TimeStep(holding(now, None), now.observation, now.reward, now.is_termination())

        def draw(params: None, state: Any) -> list[Image]:
            return [Image(picture(holding(state, cache).state))]

        picture = jax.jit(navix.observations.rgb)
        self.environment = settled(Environment(reset, step, env.max_steps, uniforms=1, draw=draw))
        space = env.observation_space
        low, high = np.min(space.minimum), np.max(space.maximum)
        self.inputs = inputs_of(SimpleNamespace(low=low, high=high, shape=space.shape, dtype="i4"))
        self._action_space = SimpleNamespace(n=len(env.action_set), shape=())
