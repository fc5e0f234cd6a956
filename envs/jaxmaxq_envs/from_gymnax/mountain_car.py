"""Subtasks for MountainCar: swing to one side until the car turns, as high up as it can."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq import Action, Approximator, Circle, Composite, Line, Shape
from jaxmaxq_envs.from_gymnax.adapter import Gymnax

PUSHES = ["push_left", "coast", "push_right"]
SWINGS = {"root": ["swing_left", "swing_right"], "swing_left": PUSHES, "swing_right": PUSHES}

VALLEY, FLAG = -math.pi / 6, 0.5
REACH = 300.0
"""The pseudo-reward for each unit of distance from the valley at the end of a swing."""


def _reach(observation: Array) -> Array:
    return REACH * (jnp.abs(observation[0] - VALLEY) - 1)


def _on_road(x: float, above: float = 0.0) -> tuple[float, float]:
    return x, 0.45 * math.sin(3 * x) + above


def draw(params: None, state: Any) -> Iterator[Shape]:
    yield Line([_on_road(x) for x in np.linspace(-1.2, 0.6, 40)], width=0.6)
    yield Line([_on_road(FLAG), _on_road(FLAG, 0.2)], "#009E73")
    yield Circle(*_on_road(state.position), 0.05, "#0072B2", trail=True)


def subtasks(car: Gymnax, approximator: Approximator) -> list[Composite | Action]:
    swings = {"swing_left": lambda o: o[1] > 0, "swing_right": lambda o: o[1] <= 0}
    composite = partial(Composite, inputs=car.inputs, approximator=approximator)
    swing = partial(composite, parents=["root"], pseudo_reward=_reach)
    return [
        composite("root"),
        *(swing(name, goal=turned) for name, turned in swings.items()),
        *car.actions(list(SWINGS), PUSHES),
    ]
