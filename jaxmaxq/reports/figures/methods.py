"""The curves of a comparison, with a panel for each task."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from jaxmaxq.analysis.curves import Curve, by_task, target_of
from jaxmaxq.reports.figures.chart import Chart
from jaxmaxq.reports.figures.comparisons import band_name, draw_curve


def methods_chart(curves: Sequence[Curve]) -> Chart:
    tasks, names = by_task(curves), list(dict.fromkeys(curve.name for curve in curves))
    chart, lines = Chart.blank(7, 1 + 3 * len(tasks)), {}
    panels = chart.figure.subplots(len(tasks), squeeze=False).flat
    for axes, (task, own) in zip(panels, tasks.items(), strict=True):
        for curve in own:
            draw_curve(axes, names.index(curve.name), curve.name, curve.marks, curve.scores)
            lines[curve.name] = axes.lines[-1]
        if (target := target_of(own)) is not None:
            lines["target"] = axes.axhline(target, color="grey", linewidth=0.8, zorder=0)
        axes.set(title=task, ylabel=f"held-out {own[0].measure} per trial", xscale="log")
        axes.set_xlabel("environment steps, of the whole population")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_minor_formatter("")
        _keep_to_the_lines(axes)
    title = band_name(curve.scores for curve in curves)
    chart.figure.legend(
        lines.values(), lines, title=title, loc="outside upper center", ncols=4, frameon=False
    )
    return chart


def _keep_to_the_lines(axes: Axes) -> None:
    """An early interval can be many times as wide as all that follows."""
    drawn = np.concatenate([np.asarray(line.get_ydata(), float) for line in axes.lines])
    low, high = np.nanmin(drawn), np.nanmax(drawn)
    if high > low:
        axes.set_ylim(low - 0.1 * (high - low), high + 0.1 * (high - low))
