"""The Four Rooms of Sutton, Precup and Singh, with a subtask for going to a hallway."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from jax import Array

from jaxmaxq import Composite, Discrete, Environment, Shape, Task, UserError
from jaxmaxq_envs.grid import MOVES, Grid, moves
from jaxmaxq_envs.tabular import Transition, World, look_up, thresholds

GRID = Grid("""
    #############
    #aaaaa#bbbbb#
    #aaaaa#bbbbb#
    #aaaaaNbbbbb#
    #aaaaa#bbbbb#
    #aaaaa#bbbbb#
    ##W####bbbbb#
    #ccccc###E###
    #ccccc#ddddd#
    #ccccc#ddddd#
    #cccccSddddd#
    #ccccc#ddddd#
    #############
""")
STATES, STEP_LIMIT = len(GRID.cells), 200
HALLWAYS = {"north": "N", "west": "W", "east": "E", "south": "S"}
ROOMS = ["aNW", "bNE", "cWS", "dES"]  # each with its two hallways
STRAYING = -20.0
"""The pseudo-reward for leaving a subtask's rooms, which would otherwise be a quick way to end."""


def _around(mark: str) -> np.ndarray:
    """[cells] The rooms that a mark belongs to."""
    marks = "".join(room for room in ROOMS if mark in room)
    return GRID.where(lambda cell: GRID.marks[cell] in marks)


def make_four_rooms(goal: tuple[int, int] = (9, 9)) -> Task:
    """The Four Rooms of Sutton, Precup and Singh.

    Args:
        goal: Its row and column, from zero at the top left of the border.
    """
    if goal not in GRID.marks:
        raise UserError(f"task.goal: {list(goal)} is not a free cell of the Four Rooms.")
    end = GRID.cells.index(goal)

    def rule(here: int, action: int) -> Transition:
        successors = [GRID.move(here, (action + k) % len(MOVES)) for k in range(len(MOVES))]
        return Transition(successors, terminated=[there == end for there in successors])

    world = World(STATES, len(MOVES), [k for k in range(STATES) if k != end], rule)
    chances = thresholds(2 / 3, 1 / 9, 1 / 9, 1 / 9)
    calls = [f"hallway({name})" for name in HALLWAYS]

    def draw(params: np.ndarray, here: int) -> Iterator[Shape]:
        return GRID.draw(here, end)

    return Task(
        Environment(world.reset, world.step, STEP_LIMIT, chances, uniforms=1, draw=draw),
        [*_composites(end), *moves(["root", "hallway", "goto_goal"])],
        hierarchies={
            "hallways": {"root": [*calls, "goto_goal"]}
            | dict.fromkeys(["hallway", "goto_goal"], tuple(MOVES))
        },
        defaults={
            "learning": {
                "rule": "paper",
                "gamma": 1.0,
                "alpha": 0.05,
                "leaf_alpha": 1.0,
                "beta_max": 3.0,
            },
            "evolution": {"trials": 2000},
            "paper": {
                "evolution": {
                    "population": 8,
                    "generations": 5,
                    "initial": ["hallways"],
                    "density": [0.75, 0.95],
                }
            },
            "evaluation": {"greedy": True},
        },
    )


def _composites(end: int) -> list[Composite]:
    hallways = np.array([GRID.marked(mark)[0] for mark in HALLWAYS.values()], np.int32)
    near_hallway = np.array([_around(mark) for mark in HALLWAYS.values()])
    near_goal = _around(GRID.marks[GRID.cells[end]])

    def strayed(cell: Array, target: Array) -> Array:
        return ~look_up(near_hallway, target, cell)

    position = Discrete("cell", lambda cell: cell, STATES)
    child = partial(Composite, parents=["root"], pseudo_reward=STRAYING, inputs=[position])
    return [
        Composite("root", inputs=[position]),
        child(
            "hallway",
            arguments=len(HALLWAYS),
            bindings={name: lambda cell, k=k: k for k, name in enumerate(HALLWAYS)},
            goal=lambda cell, target: cell == look_up(hallways, target),
            failure=strayed,
            inputs=[position, Discrete("target", lambda cell, target: target, len(HALLWAYS))],
        ),
        child("goto_goal", goal=lambda x: x == end, failure=lambda x: ~look_up(near_goal, x)),
    ]
