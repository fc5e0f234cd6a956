"""The paper's seven composites (Table II) and five primitives (Table III)."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from jaxmaxq import RBF, Composite, Continuous, Discrete, Skill, Subtask, discover
from jaxmaxq_envs.cyber_rodent.robot import Observation, Sighting

SKILLS = ["avoid", "wander", "battery", "nest", "rotate"]
LOWEST = ["find_battery", "capture_battery", "find_nest", "return_nest"]

NAIVE = {
    "root": ["capture", "deliver"],
    "capture": ["find_battery", "capture_battery"],
    "deliver": ["find_nest", "return_nest"],
} | dict.fromkeys(LOWEST, SKILLS)
"""Fig. 1. A subtask's allowed parents are its ancestors here."""

REFERENCE = {
    "root": LOWEST,
    "find_battery": ["wander"],
    "capture_battery": ["battery"],
    "find_nest": ["wander"],
    "return_nest": ["nest"],
}
"""A hierarchy that never has a choice to make."""

HIERARCHIES = {"naive": NAIVE, "reference": REFERENCE}


def _either(first: Array, a: Sighting, b: Sighting) -> Sighting:
    return jax.tree.map(lambda x, y: jnp.where(first, x, y), a, b)


def _target(o: Observation) -> Sighting:
    return _either(o.carrying, o.nest, o.battery)


PROXIMITY = Continuous("proximity", lambda o: o.proximity, size=5)
TARGET = [
    Continuous("distance", lambda o: _target(o).distance, known=lambda o: _target(o).visible),
    Continuous("angle", lambda o: _target(o).angle, known=lambda o: _target(o).visible),
]
IN_SIGHT = Discrete("in_sight", lambda o: _target(o).visible, 2)
CARRYING = Discrete("carrying", lambda o: o.carrying, 2)
GRID = RBF(centers={"proximity": 2, "distance": 2, "angle": 3})
EVENTS = {
    "carrying": lambda o: o.carrying,
    "battery_visible": lambda o: o.battery.visible,
    "nest_visible": lambda o: o.nest.visible,
}


def from_events(skills: list[Skill]) -> list[Subtask]:
    """Any composite may see what the paper's root does."""
    return discover(skills, EVENTS, [PROXIMITY, *TARGET, IN_SIGHT, CARRYING], approximator=GRID)


def composites() -> list[Composite]:
    approaching = [PROXIMITY, *TARGET]
    upper = partial(Composite, parents=["root"], inputs=[*approaching, IN_SIGHT], approximator=GRID)
    capturing = partial(upper, parents=["root", "capture"], inputs=approaching)
    delivering = partial(upper, parents=["root", "deliver"], inputs=approaching)
    return [
        upper("root", parents=[], inputs=[*approaching, IN_SIGHT, CARRYING]),
        upper("capture", goal=lambda o: o.carrying),
        upper("deliver", goal=lambda o: o.delivered, failure=lambda o: ~o.carrying),
        capturing(
            "find_battery",
            goal=lambda o: o.battery.visible,
            failure=lambda o: o.carrying,
            inputs=[PROXIMITY],
        ),
        capturing(
            "capture_battery", goal=lambda o: o.carrying, failure=lambda o: ~o.battery.visible
        ),
        delivering(
            "find_nest",
            goal=lambda o: o.nest.visible | o.delivered,
            failure=lambda o: ~o.carrying,
            inputs=[PROXIMITY],
        ),
        delivering(
            "return_nest",
            goal=lambda o: o.delivered,
            failure=lambda o: ~o.carrying | ~o.nest.visible,
        ),
    ]


def _moving_reward(before: Observation, after: Observation) -> Array:
    return jnp.where(after.too_close, -1.0, (jnp.clip(after.progress, -1, 1) - 1) / 2)


def _facing_reward(target: Sighting, reached: Array) -> Array:
    return jnp.where(reached, 0.0, jnp.where(target.visible, -jnp.abs(target.angle), -1.0))


def _battery_reward(before: Observation, after: Observation) -> Array:
    return _facing_reward(after.battery, after.carrying)


def _nest_reward(before: Observation, after: Observation) -> Array:
    return _facing_reward(after.nest, after.delivered)


def _rotate_reward(before: Observation, after: Observation) -> Array:
    rewards = _battery_reward(before, after), _nest_reward(before, after)
    return jnp.where(before.battery.visible, *rewards)


def skills(discount: float) -> list[Skill]:
    """Actions are (left, right) wheel speeds. Avoid and Wander look ahead by `discount`."""
    skill = partial(Skill, parents=list(NAIVE), approximator=RBF(centers=3))
    exploring = partial(skill, inputs=[PROXIMITY], reward=_moving_reward, discount=discount)

    def steering(
        name: str,
        wheels: list[tuple[float, float]],
        target: Callable[[Observation], Sighting],
        reward: Callable[[Observation, Observation], Array],
    ) -> Skill:
        return skill(
            name,
            wheels,
            inputs=[Continuous("angle", lambda o: target(o).angle)],
            approximator=RBF(centers=9),
            reward=reward,
            active=lambda o: target(o).visible,
        )

    approach = [(1, 1), (1, 0.7), (0.7, 1), (0.8, 0.2), (0.2, 0.8)]
    turn = [(0.5, -0.5), (-0.5, 0.5), (0.15, -0.15), (-0.15, 0.15)]
    return [
        exploring("avoid", [(0.8, 0.55), (0.55, 0.8), (0.4, -0.4), (-0.4, 0.4), (-0.4, -0.4)]),
        exploring("wander", [(1, 1), (1, 0.7), (0.7, 1), (0.9, 0.2), (0.2, 0.9)]),
        steering("battery", approach, lambda o: o.battery, _battery_reward),
        steering("nest", approach, lambda o: o.nest, _nest_reward),
        steering(
            "rotate", turn, lambda o: _either(o.battery.visible, o.battery, o.nest), _rotate_reward
        ),
    ]
