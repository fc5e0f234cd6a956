"""An XLand-MiniGrid environment in the terms of jaxmaxq."""

from types import SimpleNamespace
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxmaxq import Environment, Image, TimeStep, UserError
from jaxmaxq_envs.adapter import Adapter, required, settled
from jaxmaxq_envs.spaces import inputs_of


class Xminigrid(Adapter):
    """The parts from which to build a task. The arguments are those of `xminigrid.make`."""

    def __init__(self, id: str, **kwargs: Any) -> None:
        xminigrid = required("xminigrid", "xminigrid")
        from xminigrid.core.constants import NUM_TILES

        if id not in xminigrid.registered_environments():
            raise UserError(f"xminigrid has no '{id}'. See `xminigrid.registered_environments()`.")
        env, settings = xminigrid.make(id, **kwargs)

        def reset(params: None, key: Array) -> tuple[Any, Array]:
            now = env.reset(settings, key)
            return now, now.observation

        def step(params: None, noise: Array, state: Any, action: Array) -> TimeStep:
            now = env.step(settings, state, action)
            return TimeStep(now, now.observation, now.reward, now.discount == 0)

        def draw(params: None, state: Any) -> list[Image]:
            return [Image(env.render(settings, jax.tree.map(np.asarray, state)))]

        # It keeps a key in its state, so one unused uniform number is the cheapest noise.
        own = Environment(reset, step, settings.max_steps, uniforms=1, draw=draw)
        self.environment = settled(own)
        shape = env.observation_shape(settings)
        self.inputs = inputs_of(SimpleNamespace(low=0, high=NUM_TILES - 1, shape=shape, dtype="u1"))
        self._action_space = SimpleNamespace(n=env.num_actions(settings), shape=())
