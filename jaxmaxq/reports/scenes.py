"""What an environment draws, as plain data in which each shape is stored once."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, TypedDict

import numpy as np

from jaxmaxq.base.errors import UserError
from jaxmaxq.reports.page import short
from jaxmaxq.task.shapes import Box, Circle, Label, Line, Shape

MARGIN = 0.02  # of the longer side
LETTER = 0.6  # the width of a label's letter, as a share of its size


class Scenes(TypedDict):
    shapes: list[dict[str, Any]]  # the `kind` of each, and its fields
    backdrop: list[int]  # the shapes with which every frame begins
    frames: list[list[int]]  # the rest of each frame
    bounds: list[float]  # left, bottom, right, top


def scenes_of(drawings: Iterable[Iterable[Shape]]) -> Scenes:
    numbers: dict[tuple[tuple[str, Any], ...], int] = {}
    frames = [[numbers.setdefault(_plain(x), len(numbers)) for x in own] for own in drawings]
    if not numbers:
        raise UserError("The drawing has no shapes.")
    shapes = [dict(fields) for fields in numbers]
    common = takewhile(lambda same: len(set(same)) == 1, zip(*frames, strict=False))
    backdrop = [same[0] for same in common]
    corners = np.array([corner for shape in shapes for corner in _corners(shape)])
    margin = MARGIN * (np.ptp(corners, axis=0).max() or 1)
    bounds = [*(corners.min(0) - margin), *(corners.max(0) + margin)]
    return Scenes(
        shapes=shapes,
        backdrop=backdrop,
        frames=[frame[len(backdrop) :] for frame in frames],
        bounds=list(map(_number, bounds)),
    )


def _plain(shape: Shape) -> tuple[tuple[str, Any], ...]:
    if not isinstance(shape, Shape):
        found = type(shape).__name__
        raise UserError(f"The drawing has a {found}, not a Box, Circle, Line or Label.")
    fields = ((name, _READERS.get(name, _number)(x)) for name, x in shape._asdict().items())
    kind = next(kind for kind in (Box, Circle, Line, Label) if isinstance(shape, kind))
    return ("kind", kind.__name__), *fields


def _number(value: Any) -> float:
    if (number := short(float(value))) is None:
        raise UserError(f"The drawing has a shape with the number {value}.")
    return number


def _color(value: object) -> str | None:
    if not isinstance(value, str | None):
        raise UserError(f"The drawing has the colour {value!r}, not a name or '#rrggbb'.")
    return value


def _points(points: Any) -> tuple[tuple[float, float], ...]:
    return tuple((_number(x), _number(y)) for x, y in points)


_READERS: dict[str, Any] = {"color": _color, "points": _points, "text": str, "trail": bool}


def _corners(shape: dict[str, Any]) -> Iterator[tuple[float, float]]:
    match shape:
        case {"points": points}:
            yield from points
            return
        case {"radius": radius}:
            width = height = 2 * radius
        case {"text": text, "size": height}:
            width = LETTER * height * len(text)
        case _:
            width, height = shape["width"], shape["height"]
    for sign in (-1, 1):
        yield shape["x"] + sign * width / 2, shape["y"] + sign * height / 2
