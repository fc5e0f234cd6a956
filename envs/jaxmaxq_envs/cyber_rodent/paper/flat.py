"""Foraging without a hierarchy (Fig. 11): the root chooses among all wheel speeds."""

from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq import Controller, Discrete, Environment, Skill, Task, TimeStep
from jaxmaxq_envs.cyber_rodent import make_task
from jaxmaxq_envs.cyber_rodent.robot import Arena, Observation, State


class World(NamedTuple):
    """The reward is data, so that both kinds share one compiled program."""

    arena: Arena
    shaped: Any  # the skills' reward for the situation, in place of −1 a step


@cache
def make_flat_task(arena: str) -> Task:
    """Every action sees the root's features, so that Q = V + C is as fine as the root's C."""
    task = make_task(arena, pretrain=False)
    root = task.graph.composites[0]
    skills = {s.name: s for s in task.subtasks if isinstance(s, Skill)}
    speeds = np.unique(np.concatenate([np.asarray(s.actions) for s in skills.values()]), axis=0)
    # One leaf with an argument for each pair of speeds compiles much faster than a leaf for each.
    drive = Controller(
        "drive",
        lambda o, pair: jnp.asarray(speeds)[pair],
        parents=[root.name],
        inputs=[*root.inputs, Discrete("pair", lambda o, pair: pair, len(speeds))],
        approximator=root.approximator,
        arguments=len(speeds),
        bindings={str(pair): lambda o, pair=pair: pair for pair in range(len(speeds))},
    )
    environment = _with_shaping(task.environment, skills)
    return Task(environment, [root, drive], fitness="steps", greedy=False)


def _with_shaping(plain: Environment, skills: dict[str, Skill]) -> Environment:
    """Its state also holds the last observation, which the skills' rewards need."""
    Remembered = tuple[State, Observation]

    def remember(state: State, observation: Observation) -> tuple[Remembered, Observation]:
        return (state, observation), observation

    def reset(world: World, key: Array) -> tuple[Remembered, Observation]:
        return remember(*plain.reset(world.arena, key))

    def restart(world: World, key: Array, last: Remembered) -> tuple[Remembered, Observation]:
        assert plain.restart is not None
        return remember(*plain.restart(world.arena, key, last[0]))

    def step(world: World, noise: Array, last: Remembered, wheels: Array) -> TimeStep:
        result, before = TimeStep(*plain.step(world.arena, noise, last[0], wheels)), last[1]
        battery, nest, wander = (
            reward(before, result.observation)
            for name in ("battery", "nest", "wander")
            if (reward := skills[name].reward)
        )
        homing = before.carrying & before.nest.visible
        shaped = jnp.where(before.battery.visible, battery, jnp.where(homing, nest, wander))
        return result._replace(
            state=(result.state, result.observation),
            reward=jnp.where(world.shaped, shaped, result.reward),
        )

    world = World(plain.params, np.False_)
    return replace(plain, reset=reset, step=step, restart=restart, params=world)
