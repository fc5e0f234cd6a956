"""The streets, the taxi and the passenger. A flag marks the destination."""

from collections.abc import Iterator

from jaxmaxq import Box, Circle, Label, Line, Shape
from jaxmaxq_envs.grid import FLOOR
from jaxmaxq_envs.taxi.world import ABOARD, LANDMARKS, SIZE, WALLS, Params, State, decode

MARKS = {"R": "#D55E0088", "G": "#009E7388", "Y": "#E6C61988", "B": "#0072B288"}
TAXI, PASSENGER = "#F5B800", "#8E44AD"


def _point(cell: int) -> tuple[int, int]:
    return cell % SIZE, -(cell // SIZE)


def draw(params: Params, state: State) -> Iterator[Shape]:
    here, rider, goal = decode(int(state.observation))
    for cell in range(SIZE * SIZE):
        yield Box(*_point(cell), 0.96, 0.96, FLOOR)
    for cell, (letter, color) in zip(LANDMARKS, MARKS.items(), strict=True):
        x, y = _point(cell)
        yield Box(x, y, 0.96, 0.96, color)
        yield Label(x - 0.33, y + 0.31, letter, 0.25)
    for wall in WALLS:
        x, y = _point(min(wall))
        yield Line([(x + 0.5, y - 0.5), (x + 0.5, y + 0.5)])
    x, y = _point(LANDMARKS[goal])
    flag = [(0.25, 0.05), (0.25, 0.42), (0.43, 0.33), (0.25, 0.24)]
    yield Line([(x + right, y + up) for right, up in flag], PASSENGER)
    yield Circle(*_point(here), 0.28, TAXI, trail=True)
    x, y = _point(here if rider == ABOARD else LANDMARKS[rider])
    aside = 0 if rider == ABOARD else 0.3
    yield Circle(x - aside, y - aside, 0.13, PASSENGER)
