"""What an environment draws, as plain data in which each shape is stored once."""

import base64
import io
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, TypedDict

import numpy as np
import PIL.Image

from jaxmaxq.base.errors import UserError
from jaxmaxq.reports.page import short
from jaxmaxq.task.shapes import Box, Circle, Image, Label, Line, Shape

MARGIN = 0.02  # of the longer side
LETTER = 0.6  # the width of a label's letter, as a share of its size
MOST_PICTURES, PICTURE_SIDE = 250, 400  # of a trial; pixels
PICTURE_URL = "data:image/webp;base64,"


class Scenes(TypedDict):
    shapes: list[dict[str, Any]]  # the `kind` of each, and its fields
    backdrop: list[int]  # the shapes with which every frame begins
    frames: list[list[int]]  # the rest of each frame
    bounds: list[float]  # left, bottom, right, top


def scenes_of(drawings: Iterable[Iterable[Shape]]) -> Scenes:
    """Pictures are large, so the scenes end early if the drawings hold too many."""
    numbers: dict[tuple[tuple[str, Any], ...], int] = {}
    frames, pictures = [], 0
    for shapes_drawn in map(list, drawings):
        frames.append([numbers.setdefault(_plain(x), len(numbers)) for x in shapes_drawn])
        if (pictures := pictures + any(isinstance(x, Image) for x in shapes_drawn)) > MOST_PICTURES:
            break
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
        raise UserError(f"The drawing has a {found}, not a Box, Circle, Line, Label or Image.")
    if isinstance(shape, Image):
        return ("kind", "Image"), *_picture(shape).items()
    fields = ((name, _READERS.get(name, _number)(x)) for name, x in shape._asdict().items())
    kind = next(kind for kind in (Box, Circle, Line, Label) if isinstance(shape, kind))
    return ("kind", kind.__name__), *fields


def _picture(image: Image) -> dict[str, Any]:
    pixels = np.asarray(image.pixels)
    if pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or not pixels.size:
        raise UserError(f"A picture must be [rows, columns, 3], not {list(pixels.shape)}.")
    picture, file = PIL.Image.fromarray(pixels.astype(np.uint8)), io.BytesIO()
    picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE), PIL.Image.Resampling.BOX)
    picture.save(file, "WEBP", method=0, lossless=max(picture.size) < PICTURE_SIDE // 4)
    place = {name: _number(getattr(image, name)) for name in ("x", "y", "width")}
    place["height"] = _number(place["width"] * picture.height / picture.width)
    return place | {"url": PICTURE_URL + base64.b64encode(file.getvalue()).decode()}


def pixels_of(shape: dict[str, Any]) -> np.ndarray:
    content = base64.b64decode(shape["url"].removeprefix(PICTURE_URL))
    return np.asarray(PIL.Image.open(io.BytesIO(content)))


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
