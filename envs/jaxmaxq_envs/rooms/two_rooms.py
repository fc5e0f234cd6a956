"""Dietterich's example of recursive optimality: the nearest door is not always the best."""

from collections.abc import Iterator
from functools import partial

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq import Composite, Discrete, Environment, Line, Shape, Task
from jaxmaxq_envs.grid import Grid, moves
from jaxmaxq_envs.tabular import Transition, World, look_up, thresholds

GRID = Grid("...... " * 7)
STATES, STEP_LIMIT = len(GRID.cells), 100
GOAL, DOOR_ROWS = GRID.cells.index((0, 5)), (1, 5)
RIGHT_ROOM = GRID.where(lambda cell: cell[1] >= 4)
STEPS = ["north", "south", "east"]


def _rule(here: int, action: int) -> Transition:
    there = GRID.move(here, action)
    if RIGHT_ROOM[here] != RIGHT_ROOM[there] and GRID.cells[here][0] not in DOOR_ROWS:
        there = here
    return Transition([there], terminated=there == GOAL)


def _is_right(cell: Array) -> Array:
    return look_up(RIGHT_ROOM, cell)


def _way_left(cell: Array) -> Array:
    """The return that is left at each door."""
    return jnp.where(cell == GRID.cells.index((1, 4)), -2.0, -6.0)


def _draw(params: np.ndarray, here: int) -> Iterator[Shape]:
    rows = {row for row, _ in GRID.cells} - set(DOOR_ROWS)
    wall = (Line([(3.5, 0.5 - row), (3.5, -0.5 - row)]) for row in sorted(rows))
    return GRID.draw(here, GOAL, *wall)


def make_two_rooms(pseudo_rewards: bool = True) -> Task:
    """Dietterich's example of what recursive optimality loses.

    Args:
        pseudo_rewards: Tell Exit what each door is worth. If false, it takes the nearest.
    """
    world = World(STATES, len(STEPS), [k for k in range(STATES) if k != GOAL], _rule)
    inputs = [Discrete("cell", lambda cell: cell, STATES)]
    child = partial(Composite, parents=["root"], inputs=inputs, pseudo_reward=0)
    subtasks = [
        Composite("root", inputs=inputs),
        child("exit", goal=_is_right, pseudo_reward=_way_left if pseudo_rewards else 0),
        child("goto_goal", goal=lambda cell: cell == GOAL, failure=lambda cell: ~_is_right(cell)),
        *moves(["root", "exit", "goto_goal"], len(STEPS)),
    ]
    return Task(
        Environment(world.reset, world.step, STEP_LIMIT, thresholds(1), uniforms=1, draw=_draw),
        subtasks,
        hierarchies={
            "dietterich": {"root": ["exit", "goto_goal"], "exit": STEPS, "goto_goal": STEPS}
        },
        defaults={
            "learning": {"rule": "paper", "gamma": 1.0, "alpha": 1.0, "leaf_alpha": 1.0},
            "evolution": {"trials": 200},
            "paper": {"evolution": {"generations": 10}},
            "evaluation": {"greedy": True},
        },
    )
