"""What `Environment.draw` returns. Units are the world's own, and y points up.

A colour is a CSS name, such as `teal`, or `#rrggbb`, or `#rrggbbaa`. Without one, a shape has the
colour of the page's text.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, SupportsFloat


class Box(NamedTuple):
    """A filled rectangle, centred on (x, y)."""

    x: SupportsFloat
    y: SupportsFloat
    width: SupportsFloat = 1
    height: SupportsFloat = 1
    color: str | None = None


class Circle(NamedTuple):
    """A filled circle. With `trail`, it leaves a path in the colours of the leaves that acted."""

    x: SupportsFloat
    y: SupportsFloat
    radius: SupportsFloat = 0.3
    color: str | None = None
    trail: bool = False


class Line(NamedTuple):
    """Through (x, y) points. Its `width` is in hundredths of the picture's longer side."""

    points: Sequence[Any]
    color: str | None = None
    width: SupportsFloat = 1


class Label(NamedTuple):
    """Text that is `size` high, centred on (x, y)."""

    x: SupportsFloat
    y: SupportsFloat
    text: object
    size: SupportsFloat = 0.5
    color: str | None = None


class Image(NamedTuple):
    """RGB `pixels` [rows, columns, 3] from 0 to 255, centred on (x, y). They keep their shape."""

    pixels: Any
    x: SupportsFloat = 0
    y: SupportsFloat = 0
    width: SupportsFloat = 1


Shape = Box | Circle | Line | Label | Image
