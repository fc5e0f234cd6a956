"""Arena files: their format, and whether what they describe makes sense."""

import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self

import jax.numpy as jnp
import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer, model_validator

from jaxmaxq import Schema, UserError
from jaxmaxq_envs.cyber_rodent.robot import BATTERY_RADIUS, BODY_RADIUS, HEAD_OFFSET, Arena

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("arenas/*.yaml"))}
MIN_SIDE, MAX_SIDE = 4 * BODY_RADIUS, 50.0
MAX_WALLS, MAX_BATTERIES = 1000, 100
OUTSIDE = -9.0  # where the walls stand that only pad an array
METRES = "Lengths are in metres, not millimetres."

Point = Annotated[list[float], Field(min_length=2, max_length=2)]
Wall = Annotated[list[float], Field(min_length=4, max_length=4)]


class Nest(Schema):
    center: Point
    radius: float = Field(gt=0)


class Layout(Schema):
    """In metres, from the lower left corner. A wall is [x0, y0, x1, y1]."""

    size: Point
    nest: Nest
    batteries: list[Point] = Field(min_length=1, max_length=MAX_BATTERIES)
    walls: Annotated[list[Wall], BeforeValidator(lambda x: x or [])] = Field(
        [], max_length=MAX_WALLS
    )

    @property
    def segments(self) -> np.ndarray:
        """[4 + walls, 4] The border and the walls."""
        w, h = self.size
        return np.array([(0, 0, w, 0), (w, 0, w, h), (w, h, 0, h), (0, h, 0, 0), *self.walls])

    def arrays(self, walls: int, batteries: int) -> Arena:
        """Padded with walls outside the field, and with copies of the batteries."""
        outside = np.tile([OUTSIDE, OUTSIDE, OUTSIDE + 1, OUTSIDE], (walls - len(self.segments), 1))
        start, end = np.split(np.vstack([self.segments, outside]).T, 2)
        nest = [*self.nest.center, self.nest.radius]
        parts = np.vstack([start, end - start]), nest, np.resize(self.batteries, (batteries, 2))
        return Arena(*(jnp.asarray(np.asarray(part, np.float32)) for part in parts))

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if not MIN_SIDE <= min(self.size) <= max(self.size) <= MAX_SIDE:
            expected = f"expected sides from {MIN_SIDE:g} to {MAX_SIDE:g}"
            raise UserError(f"size: {expected}, not {self.size}. {METRES}")
        if (radius := self.nest.radius) > min(self.size) / 2:
            raise UserError(f"nest.radius: {radius:g} is too large for the field. {METRES}")
        for k, wall in enumerate(self.walls):
            self._check_inside(f"walls[{k}]", wall)
            if math.dist(wall[:2], wall[2:]) < 1e-3:
                raise UserError(f"walls[{k}]: {wall} has no length.")
        self._check_clear("nest.center", self.nest.center, BODY_RADIUS)
        for k, battery in enumerate(self.batteries):
            self._check_clear(f"batteries[{k}]", battery, BATTERY_RADIUS)
        if self.walls:
            self._check_reachable()
        return self

    def _check_inside(self, key: str, numbers: list[float]) -> None:
        points = np.reshape(numbers, (-1, 2))
        if ((points < 0) | (points > self.size)).any():
            hint = f" {METRES}" if points.max() > 10 * max(self.size) else ""
            raise UserError(f"{key}: {numbers} is outside the field of {self.size}.{hint}")

    def _check_clear(self, key: str, point: list[float], radius: float) -> None:
        self._check_inside(key, point)
        for k in np.flatnonzero(_distance(self.segments.T, *point) < radius - 1e-9):
            wall = "the border" if k < 4 else f"walls[{k - 4}]"
            raise UserError(f"{key}: {point} is inside a wall. Keep it {radius} m from {wall}.")

    def _check_reachable(self) -> None:
        """Flood the places where the robot's body fits, starting from the nest."""
        from scipy import ndimage

        cell = max(0.01, max(self.size) / 1000)
        x, y = (np.arange(0, side + cell, cell) for side in self.size)
        free = np.ones((len(x), len(y)), bool)
        for segment in self.segments:
            ends = np.sort(segment.reshape(2, 2), axis=0) + np.array([[-0.2], [0.2]])
            i, j = (slice(*np.searchsorted(axis, ends[:, k])) for k, axis in enumerate((x, y)))
            free[i, j] &= _distance(segment, x[i, None], y[j]) > BODY_RADIUS - 0.75 * cell
        regions = ndimage.label(free)[0]
        reach = np.nonzero(regions == regions[tuple(round(c / cell) for c in self.nest.center)])
        for k, battery in enumerate(self.batteries):
            nearest = np.hypot(x[reach[0]] - battery[0], y[reach[1]] - battery[1]).min()
            if nearest > HEAD_OFFSET + BATTERY_RADIUS:
                raise UserError(
                    f"batteries[{k}]: {battery} cannot be reached from the nest. "
                    f"The robot needs gaps of {2 * BODY_RADIUS} m."
                )


def _distance(segment: np.ndarray, x: Any, y: Any) -> np.ndarray:
    x0, y0, x1, y1 = segment
    along = ((x - x0) * (x1 - x0) + (y - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2)
    along = np.clip(along, 0, 1)
    return np.hypot(x - x0 - along * (x1 - x0), y - y0 - along * (y1 - y0))


def read_arena(given: Any) -> str | Layout:
    """A built-in arena's name stays a name. A file becomes its content, so a run outlives it."""
    if isinstance(given, Layout | Mapping):
        return Layout.parse(given)
    if (name := str(given).lower()) in BUILT_IN:
        return name
    if isinstance(given, str | Path) and (Path(given).suffix or Path(given).exists()):
        return Layout.from_file(Path(given))
    raise UserError(f"there is no arena '{given}'. Choose {', '.join(BUILT_IN)}, or a YAML file.")


def load_arena(given: str | Path | Mapping[str, Any] | Layout) -> Layout:
    arena = read_arena(given)
    return _built_in(arena) if isinstance(arena, str) else arena


@cache
def _built_in(name: str) -> Layout:
    return Layout.from_file(BUILT_IN[name])


def _read_all(given: Any) -> Any:
    if not isinstance(given, list | tuple):
        return read_arena(given)
    if not given:
        raise UserError("expected at least one arena.")
    return [read_arena(one) for one in given]


def _plain(arena: Any) -> Any:
    if isinstance(arena, list):
        return list(map(_plain, arena))
    return arena if isinstance(arena, str) else arena.model_dump()


ArenaSetting = Annotated[Any, BeforeValidator(_read_all), PlainSerializer(_plain)]
"""The type of a task's option that names an arena, or a list of them."""
