"""A figure with its data, and the look that all figures share."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

import matplotlib
from matplotlib.figure import Figure
from matplotlib.text import Text

from jaxmaxq.base.files import expanded, write_table

DOTS_PER_INCH = 100
IMAGE_FORMATS = "png", "svg"

# Okabe and Ito's colours, which stay apart under each kind of colour blindness.
COLORS = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#000000", "#56B4E9", "#D55E00"
MARKERS = "o", "s", "^", "D", "x", "v", "P", "*"
DASHES = "-", "--", ":", "-."


class Look(NamedTuple):
    color: str
    marker: str
    dashes: Any


def look(series: int) -> Look:
    """Series differ in shape as well as in colour."""
    return Look(*(options[series % len(options)] for options in (COLORS, MARKERS, DASHES)))


@dataclass(frozen=True)
class Chart:
    """It needs no display, and leaves matplotlib's global state alone."""

    figure: Figure
    rows: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def blank(cls, width: float, height: float) -> Self:
        """The size is in inches."""
        return cls(Figure((width, height), DOTS_PER_INCH, layout="constrained"))

    def save(self, path: str | Path) -> None:
        """Write `path.png`, `path.svg` and `path.csv`, or only the one that `path` ends in."""
        path = expanded(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        known = [*IMAGE_FORMATS, "csv"]
        named = path.suffix[1:].lower()
        files = {named: path} if named in known else {x: Path(f"{path}.{x}") for x in known}
        for kind, file in files.items():
            if kind == "csv":
                write_table(file, self.rows)
            else:
                self._render(file, kind)

    def _repr_png_(self) -> bytes:
        self._render(image := io.BytesIO(), "png")
        return image.getvalue()

    def _render(self, file: Path | IO[bytes], kind: str) -> None:
        """A name with dollar signs stays text, and the same figure gives the same file."""
        for text in self.figure.findobj(Text):
            text.set_parse_math(False)
        with matplotlib.rc_context({"text.parse_math": False, "svg.hashsalt": "jaxmaxq"}):
            self.figure.savefig(file, format=kind, metadata={"Date": None})
