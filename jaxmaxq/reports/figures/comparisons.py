"""Conditions side by side. Values have a first axis of runs."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from jaxmaxq.analysis.statistics import MIN_SEEDS, mean_interval
from jaxmaxq.base.arrays import Floats
from jaxmaxq.reports.figures.chart import Chart, look


def band_name(values: Iterable[Floats]) -> str:
    """What `mean_interval` gives for these numbers of runs."""
    counts = {len(own) for own in values}
    if counts == {1}:
        return "One run"
    if min(counts) >= MIN_SEEDS:
        return "Mean over runs, 95% interval"
    mixed = f"95% interval from {MIN_SEEDS} runs, or else " * (max(counts) >= MIN_SEEDS)
    return f"Mean over runs, {mixed}range"


def curves_chart(
    curves: Mapping[str, Floats], positions: Sequence[int], along: str, unit: str
) -> Chart:
    """Curves [R, positions], such as those of `learning_curve` (Figs. 10 and 11)."""
    return ragged_curves_chart({name: (positions, x) for name, x in curves.items()}, along, unit)


def ragged_curves_chart(
    curves: Mapping[str, tuple[Sequence[int], Floats]], along: str, unit: str
) -> Chart:
    """Each with its own positions."""
    chart = Chart.blank(7, 3.8)
    axes = chart.figure.subplots()
    for series, (name, (positions, values)) in enumerate(curves.items()):
        draw_curve(axes, series, name, positions, values)
        chart.rows.extend(
            {"series": name, "run": run, along: positions[k], unit: value}
            for (run, k), value in np.ndenumerate(values)
        )
    axes.set(xlabel=along, ylabel=unit)
    title = band_name(values for _, values in curves.values())
    chart.figure.legend(title=title, loc="outside upper center", ncols=3, frameon=False)
    return chart


def draw_curve(
    axes: Axes, series: int, name: str, positions: Sequence[int], values: Floats
) -> None:
    color, _, dashes = look(series)
    axes.plot(positions, values.mean(0), color=color, linestyle=dashes, label=name)
    axes.fill_between(positions, *mean_interval(values), color=color, alpha=0.2, linewidth=0)
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    axes.grid(alpha=0.25)


def comparison_chart(
    values: Mapping[tuple[str, str], Floats], along: str, unit: str, log: bool = False
) -> Chart:
    """Each run's mean of `values` [R, ...], which are keyed by (series, group) (Fig. 8)."""
    names, groups = (list(dict.fromkeys(labels)) for labels in zip(*values, strict=True))
    chart, width = Chart.blank(7, 3.8), 0.8 / len(names)
    axes = chart.figure.subplots()
    for (name, group), scores in values.items():
        series, means = names.index(name), scores.reshape(len(scores), -1).mean(1)
        color, marker, _ = look(series)
        x = groups.index(group) + width * (series - (len(names) - 1) / 2)
        spread = np.linspace(-0.3, 0.3, len(means)) * width
        label = name if all(row["series"] != name for row in chart.rows) else None
        axes.scatter(x + spread, means, 16, color, marker=marker, alpha=0.75, label=label)
        axes.vlines(x, *mean_interval(means), "black")
        axes.hlines(means.mean(), x - 0.35 * width, x + 0.35 * width, "black")
        chart.rows.extend(
            {"series": name, along: group, "run": run, unit: mean} for run, mean in enumerate(means)
        )
    axes.set(xlabel=along, ylabel=unit, xticks=range(len(groups)), xticklabels=groups)
    if log:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 4, 5, 7)))
        axes.yaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter("{x:g}")
    axes.grid(axis="y", alpha=0.25)
    title = f"A mark for each run. Black: {band_name(values.values()).lower()}"
    chart.figure.legend(title=title, loc="outside upper center", ncols=3, frameon=False)
    return chart
