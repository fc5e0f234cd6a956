"""Craftax-Classic, with events and inputs from its symbolic observation."""

from functools import cache
from importlib.resources import files
from typing import Any

import jax
import numpy as np
import PIL.Image
from jax import Array

from jaxmaxq import Action, Environment, Image, Task, TimeStep, discover
from jaxmaxq_envs.adapter import required
from jaxmaxq_envs.from_craftax import view

TILE = 16  # pixels
PICTURES = {  # of the channels whose picture has another name
    "invalid": "debug_tile",
    "border": "debug_tile",
    "plant": "plant_on_grass",
    "ripe_plant": "ripe_plant_on_grass",
    "arrow": "arrow-up",
}
PLAYER_PICTURES = "player-left", "player-right", "player-up", "player-down"


def make_task() -> Task:
    """Evolution builds its subtasks from events. An achievement pays 1, once in a trial."""
    required("craftax", "craftax")
    from craftax.craftax_classic import constants
    from craftax.craftax_classic.envs import craftax_symbolic_env

    env = craftax_symbolic_env.CraftaxClassicSymbolicEnvNoAutoReset()
    settings = env.default_params

    def reset(params: None, key: Array) -> tuple[Any, Array]:
        observation, state = env.reset_env(key, settings)
        return state, observation

    def step(params: None, key: Array, state: Any, action: Array) -> TimeStep:
        observation, state, reward, ended, _ = env.step_env(key, state, action, settings)
        return TimeStep(state, observation, reward, ended & (state.timestep < limit))

    def draw(params: None, state: Any) -> list[Image]:
        return [Image(_picture(np.asarray(observe(state))))]

    limit, observe = settings.max_timesteps, jax.jit(env.get_obs)
    leaves = [Action(x.name.lower(), x.value) for x in constants.Action]
    subtasks = discover(leaves, view.EVENTS, view.INPUTS, approximator=view.APPROXIMATOR)
    environment = Environment(reset, step, limit, draw=draw)
    defaults: dict[str, Any] = {
        "learning": {"gamma": 0.97},
        "evolution": {"max_env_steps": 1_000_000},
    }
    return Task(environment, subtasks, features=view.features, defaults=defaults)


def _picture(observation: np.ndarray) -> np.ndarray:
    """The agent's view, in the package's own tiles."""
    cells, _, _, facing, _ = view.parts(observation)
    picture = PIL.Image.new("RGB", (TILE * view.SHAPE[1], TILE * view.SHAPE[0]))
    names = [PICTURES.get(name, name) for name in view.CHANNELS]
    tiles = [(row, column, names[k]) for row, column, k in np.argwhere(cells)]
    for row, column, name in [*tiles, (*view.ME, PLAYER_PICTURES[facing.argmax()])]:
        picture.paste(_tile(name), (TILE * column, TILE * row), _tile(name))
    return np.asarray(picture)


@cache
def _tile(name: str) -> PIL.Image.Image:
    with (files("craftax.craftax_classic") / "assets" / f"{name}.png").open("rb") as file:
        return PIL.Image.open(file).convert("RGBA")
