"""The arena and the robot, from above."""

import math
from collections.abc import Iterator

from jaxmaxq import Circle, Line, Shape
from jaxmaxq_envs.cyber_rodent.arena import OUTSIDE
from jaxmaxq_envs.cyber_rodent.robot import BATTERY_RADIUS, BODY_RADIUS, HEAD_OFFSET, Arena, State

NEST, BATTERY, BODY = "#88888844", "#E6C619", "#5B6B7C"


def draw_arena(arena: Arena) -> Iterator[Shape]:
    yield Circle(arena.nest[0], arena.nest[1], arena.nest[2], NEST)
    for x, y in arena.batteries:
        yield Circle(x, y, BATTERY_RADIUS, BATTERY)
    for x, y, across, up in arena.walls.T:
        if x != OUTSIDE:
            yield Line([(x, y), (x + across, y + up)])


def draw(arena: Arena, state: State) -> Iterator[Shape]:
    yield from draw_arena(arena)
    yield Circle(state.x, state.y, BODY_RADIUS, BODY, trail=True)
    head = (
        state.x + HEAD_OFFSET * math.cos(state.heading),
        state.y + HEAD_OFFSET * math.sin(state.heading),
    )
    if state.carrying:
        yield Circle(*head, BATTERY_RADIUS, BATTERY)
    yield Line([(state.x, state.y), head], "white", 0.6)
