"""A figure with its data, and the look that all figures share."""

import csv
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from matplotlib.figure import Figure

from jaxmaxq.files import replacing

DOTS_PER_INCH = 100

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
        """Write `path.png` and `path.csv`."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        self.figure.savefig(f"{path}.png")
        with replacing(Path(f"{path}.csv")) as file:
            columns = dict.fromkeys(name for row in self.rows for name in row)
            writer = csv.DictWriter(file, columns, lineterminator="\n")
            writer.writeheader()
            writer.writerows(self.rows)
