"""Floor plans drawn as text, in which `#` is a wall."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from jaxmaxq import Action, Box, Circle, Label, Shape
from jaxmaxq_envs.tabular import EAST, NORTH, SOUTH, WEST

type Cell = tuple[int, int]
"""(row, column), from zero at the top left."""

MOVES = {"north": NORTH, "south": SOUTH, "east": EAST, "west": WEST}
FLOOR, WALL, WALKER, GOAL_COLOR = "#88888833", "#6B7280", "#0072B2", "#009E73"


class Grid:
    """Its free cells are numbered along the rows."""

    def __init__(self, drawing: str) -> None:
        rows = list(enumerate(drawing.split()))
        self._walls = [(c, -r) for r, row in rows for c, x in enumerate(row) if x == "#"]
        self.marks = {(r, c): x for r, row in rows for c, x in enumerate(row) if x != "#"}
        self.cells = list(self.marks)

    def marked(self, mark: str) -> list[int]:
        return [k for k, cell in enumerate(self.cells) if self.marks[cell] == mark]

    def where(self, holds: Callable[[Cell], bool]) -> np.ndarray:
        """[cells]"""
        return np.array([holds(cell) for cell in self.cells])

    def move(self, here: int, action: int) -> int:
        """A move into a wall stays where it is."""
        (row, column), (down, right) = self.cells[here], list(MOVES.values())[action]
        there = row + down, column + right
        return self.cells.index(there) if there in self.marks else here

    def point(self, here: int) -> tuple[int, int]:
        """A cell's centre in a drawing."""
        row, column = self.cells[here]
        return column, -row

    def draw(self, walker: int, goal: int, *things: Shape) -> Iterator[Shape]:
        yield from (Box(x, y, 0.94, 0.94, WALL) for x, y in self._walls)
        for here in range(len(self.cells)):
            yield Box(*self.point(here), 0.94, 0.94, GOAL_COLOR if here == goal else FLOOR)
        yield Label(*self.point(goal), "G", color="white")
        yield from things
        yield Circle(*self.point(walker), color=WALKER, trail=True)


def moves(parents: Sequence[str], count: int = len(MOVES)) -> list[Action]:
    """The first `count` moves as leaves."""
    return [Action(name, k, parents=parents) for k, name in enumerate(list(MOVES)[:count])]
