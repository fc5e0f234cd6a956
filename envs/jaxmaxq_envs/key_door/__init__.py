"""Fetch a key from one of three places, unlock the door with it, and walk to the goal."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from jax import Array

from jaxmaxq import (
    Box,
    Circle,
    Composite,
    Discrete,
    Environment,
    Line,
    Shape,
    Subtask,
    Task,
    discover,
)
from jaxmaxq_envs.grid import MOVES, Grid, moves
from jaxmaxq_envs.tabular import Transition, World, tabulate, thresholds

GRID = Grid("""
    k..#..k#,,,
    ...#...#,#,
    .......D,#,
    ...#...#,#,
    k..#...#,#G
""")
KEYS, (DOOR,), (GOAL,) = map(GRID.marked, "kDG")
HELD, OPEN = len(KEYS), len(KEYS) + 1  # lower stages tell where the key lies
STAGES = OPEN + 1
STATES, STEP_LIMIT = len(GRID.cells) * STAGES, 300
BRASS, FAINT_BRASS = "#E69F00", "#E69F0044"

NESTED = {"root": ["unlock", "leave"], "unlock": ["get_key", "open_door"]} | {
    name: list(MOVES) for name in ("get_key", "open_door", "leave")
}


def _rule(state: int, action: int) -> Transition:
    """Walking onto the key takes it, and walking into the door with it opens the door."""
    here, stage = divmod(state, STAGES)
    there = GRID.move(here, action)
    if there == DOOR:
        there, stage = (there, OPEN) if stage >= HELD else (here, stage)
    elif stage < HELD and there == KEYS[stage]:
        stage = HELD
    return Transition([there * STAGES + stage], terminated=there == GOAL)


def _draw(params: np.ndarray, state: int) -> Iterator[Shape]:
    here, stage = divmod(state, STAGES)
    yield from GRID.draw(
        here, GOAL, Box(*GRID.point(DOOR), 0.3, 0.94, FAINT_BRASS if stage == OPEN else BRASS)
    )
    if stage != OPEN:
        x, y = GRID.point(here if stage == HELD else KEYS[stage])
        yield Circle(x - 0.17, y, 0.14, BRASS)
        yield Line([(x - 0.1, y), (x + 0.3, y), (x + 0.3, y - 0.14)], BRASS, 0.7)


_cell = tabulate(STATES, lambda state: state // STAGES)
_stage = tabulate(STATES, lambda state: state % STAGES)
CELL, STAGE = Discrete("cell", _cell, len(GRID.cells)), Discrete("stage", _stage, STAGES)


def _has_key(o: Array) -> Array:
    return _stage(o) >= HELD


def _is_open(o: Array) -> Array:
    return _stage(o) == OPEN


def _designed() -> list[Subtask]:
    upper = partial(Composite, parents=["root"], pseudo_reward=0, inputs=[CELL, STAGE])
    lower = partial(upper, parents=["root", "unlock"])
    unlocking = {"get_key": [STAGE], "open_door": []}
    return [
        Composite(
            "root", inputs=[CELL, STAGE], edge_inputs={"unlock": [], **unlocking, "leave": []}
        ),
        upper("unlock", goal=_is_open, edge_inputs=unlocking),
        lower("get_key", goal=_has_key),
        lower("open_door", goal=_is_open, failure=lambda o: _stage(o) < HELD, inputs=[CELL]),
        upper("leave", failure=lambda o: _stage(o) != OPEN, inputs=[CELL]),
        *moves(list(NESTED)),
    ]


def _from_events() -> list[Subtask]:
    events = {"has_key": _has_key, "door_open": _is_open}
    return discover(moves([]), events, [CELL, STAGE], pseudo_reward=0)


def make_task(discover: bool = False) -> Task:
    """The task, with subtasks for the key, the door and the way out.

    Args:
        discover: Leave those out, and let evolution build its own from events.
    """
    starts = [cell * STAGES + stage for cell in GRID.marked(".") for stage in range(HELD)]
    world = World(STATES, len(MOVES), starts, _rule)
    return Task(
        Environment(world.reset, world.step, STEP_LIMIT, thresholds(1), uniforms=1, draw=_draw),
        _from_events() if discover else _designed(),
        hierarchies={} if discover else {"nested": NESTED},
        defaults={
            "learning": {"rule": "paper", "gamma": 1.0, "alpha": 1.0, "leaf_alpha": 1.0},
            "evolution": {"trials": 600, "counted_trials": "all"},
            "paper": {"evolution": {"generations": 5, "density": [0.75, 0.95]}},
            "evaluation": {"greedy": True},
        },
    )
