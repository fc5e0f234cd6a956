"""What a comparison has found, as a table, curves and a figure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxmaxq import reports
from jaxmaxq.analysis.curves import Curve, by_task, median_interval, target_of
from jaxmaxq.analysis.statistics import MIN_SEEDS, mean_interval
from jaxmaxq.api.overview import aligned, html_table
from jaxmaxq.api.results import Result
from jaxmaxq.base.files import expanded, write_table

if TYPE_CHECKING:  # it is slow to import
    from pandas import DataFrame

FILES = "comparison.csv", "curves.csv", "curves.png", "curves.svg"


@dataclass(frozen=True)
class Comparison:
    """It prints as a table.

    Attributes:
        results: By method.
    """

    results: dict[str, Result]
    _curves: Sequence[Curve] = field(repr=False)
    folder: Path | None = None

    def table(self) -> "DataFrame":
        """`comparison.csv`: each method's final score and steps to the target, with intervals."""
        import pandas as pd

        return pd.DataFrame(self._table())

    def curves(self) -> "DataFrame":
        """`curves.csv`: a row for each method, seed and mark."""
        import pandas as pd

        return pd.DataFrame(self._points())

    def chart(self) -> "reports.Chart":
        """Held-out score against environment steps."""
        from jaxmaxq.reports.figures.methods import methods_chart

        return methods_chart(self._curves)

    def save(self, folder: str | Path) -> None:
        """Write the table, the curves and the figure."""
        table, points, *images = (expanded(folder) / name for name in FILES)
        chart = self.chart()
        for image in images:
            chart.save(image)
        write_table(points, self._points())
        write_table(table, self._table())

    def __str__(self) -> str:
        parts = by_task(self._curves).items()
        tables = ["\n".join([_heading(task, x), *aligned(_cells(x)), ""]) for task, x in parts]
        return "\n".join([*tables, self._legend()])

    def _repr_html_(self) -> str:
        parts = by_task(self._curves).items()
        tables = (f"<p>{escape(_heading(task, x))}</p>{html_table(_cells(x))}" for task, x in parts)
        return f"{''.join(tables)}<p>{self._legend()}</p>"

    def _legend(self) -> str:
        kind = "95% intervals" if len(self._curves[0].runs) >= MIN_SEEDS else "ranges"
        return f"Scores are held-out means over seeds, and steps are medians. Brackets hold {kind}."

    def _table(self) -> list[dict[str, Any]]:
        groups = by_task(self._curves).values()
        return [_label(x) | _figures(x, target_of(own)) for own in groups for x in own]

    def _points(self) -> list[dict[str, Any]]:
        return [
            _label(curve) | {"seed": run.seed} | point._asdict()
            for curve in self._curves
            for run, points in zip(curve.runs, curve.points, strict=True)
            for point in points
        ]


def _label(curve: Curve) -> dict[str, Any]:
    return {"method": curve.method} | curve.task | curve.runs[0].sweep


def _figures(curve: Curve, target: float | None) -> dict[str, Any]:
    final = curve.scores[:, -1]
    steps = np.full(len(final), np.inf) if target is None else curve.steps_to(target)
    scores, medians = mean_interval(final), median_interval(steps)
    return {
        "seeds": len(final),
        "score": float(final.mean()),
        "score_low": float(scores[0]),
        "score_high": float(scores[1]),
        "terminated": float(curve.column("heldout_terminated")[:, -1].mean()),
        "target": target,
        "reached": int(np.isfinite(steps).sum()),
        "steps": float(np.median(steps)),
        "steps_low": medians[0],
        "steps_high": medians[1],
    }


def _heading(task: str, curves: Sequence[Curve]) -> str:
    seeds, budget = len(curves[0].runs), curves[0].marks[-1]
    return f"{task}{': ' * bool(task)}{seeds} seed{'s' * (seeds > 1)}, {budget:,} steps each"


def _cells(curves: Sequence[Curve]) -> list[list[str]]:
    target = target_of(curves)
    rows = [["method", f"{curves[0].measure} per trial", "terminated"]]
    rows[0] += [] if target is None else [f"steps to {target:.4g}", "reached by"]
    for curve in curves:
        own = _figures(curve, target)
        score = "{score:.4g} [{score_low:.4g}, {score_high:.4g}]".format(**own)
        steps = "{} [{}, {}]".format(*(_count(own[f"steps{x}"]) for x in ("", "_low", "_high")))
        rows.append([curve.name, score, f"{own['terminated']:.0%}"])
        rows[-1] += [] if target is None else [steps, "{reached} of {seeds}".format(**own)]
    return rows


def _count(steps: float) -> str:
    return "never" if math.isinf(steps) else f"{steps:,.0f}"
