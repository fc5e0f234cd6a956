"""Subtasks for MountainCar: swing to one side until the car turns, as high up as it can."""

import math

import jax.numpy as jnp
from jax import Array

from jaxmaxq import Action, Approximator, Composite
from jaxmaxq_envs.from_gymnax.adapter import Gymnax

PUSHES = ["push_left", "coast", "push_right"]
SWINGS = {"root": ["swing_left", "swing_right"], "swing_left": PUSHES, "swing_right": PUSHES}

VALLEY = -math.pi / 6
REACH = 300.0
"""The pseudo-reward for each unit of distance from the valley at the end of a swing."""


def _reach(observation: Array) -> Array:
    return REACH * (jnp.abs(observation[0] - VALLEY) - 1)


def subtasks(car: Gymnax, approximator: Approximator) -> list[Composite | Action]:
    swings = {"swing_left": lambda o: o[1] > 0, "swing_right": lambda o: o[1] <= 0}
    return [
        Composite("root", inputs=car.inputs, approximator=approximator),
        *(
            Composite(
                name,
                parents=["root"],
                goal=turned,
                pseudo_reward=_reach,
                inputs=car.inputs,
                approximator=approximator,
            )
            for name, turned in swings.items()
        ),
        *car.actions(list(SWINGS), PUSHES),
    ]
