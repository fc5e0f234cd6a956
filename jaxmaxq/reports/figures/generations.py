"""The best half of the population, over generations."""

from collections.abc import Mapping

import numpy as np
from matplotlib.ticker import MaxNLocator

from jaxmaxq.analysis.history import History
from jaxmaxq.reports.figures.chart import Chart
from jaxmaxq.reports.figures.comparisons import band_name, draw_curve

DIFFERENCE = "structural difference (weighted edges)"


def evolution_chart(histories: Mapping[str, History]) -> Chart:
    """Score and structural difference (Fig. 5). A run that has stopped keeps its last values."""
    chart = Chart.blank(9, 3.8)
    left, right = chart.figure.subplots(1, 2, gridspec_kw={"wspace": 0.06})
    for series, (name, history) in enumerate(histories.items()):
        scores, difference = history.scores.mean(-1), history.difference
        for axes, values, unit in (left, scores, history.unit), (right, difference, DIFFERENCE):
            draw_curve(axes, series, name, range(1, values.shape[1] + 1), values)
            axes.set(xlabel="generation", ylabel=unit)
        chart.rows.extend(
            {"series": name, "run": run, "generation": k + 1}
            | {history.unit: scores[run, k], DIFFERENCE: difference[run, k]}
            for run, generations in enumerate(history.generations)
            for k in range(generations)
        )
    title = band_name(history.scores for history in histories.values())
    chart.figure.legend(
        handles=left.lines, title=title, loc="outside upper center", ncols=4, frameon=False
    )
    return chart


def holdings_chart(history: History, run: int) -> Chart:
    """How many hold each composite, and each leaf under the champion's composites (Fig. 7)."""
    graph, generations = history.graph, history.generations[run]
    subtasks, edges = history.subtask_holders[run], history.edge_holders[run]
    held = graph.members(history.masks[run, -1, 0])
    panels = {
        "composite": {graph.names[k]: subtasks[:, k] for k in range(len(graph.composites))},
        "primitive": {
            f"{graph.names[edge.parent]} → {edge.name}": edges[:, edge.index]
            for edge in graph.edges
            if held[edge.parent] and edge.child in graph.leaves
        },
    }
    heights, count = [len(panel) for panel in panels.values()], history.masks.shape[2]
    chart = Chart.blank(7, 1.2 + 0.17 * sum(heights))
    all_axes = chart.figure.subplots(2, sharex=True, height_ratios=heights)
    for axes, (kind, panel) in zip(all_axes, panels.items(), strict=True):
        holders = np.array(list(panel.values()))[:, :generations]
        extent = 0.5, generations + 0.5, len(panel) - 0.5, -0.5
        image = axes.imshow(holders, "Blues", vmin=0, vmax=count, aspect="auto", extent=extent)
        axes.set_yticks(range(len(panel)), panel, fontsize=8)
        axes.set_ylabel(kind)
        chart.rows.extend(
            {"run": run, "kind": kind, "subtask": name, "generation": k + 1, "holders": number}
            for name, numbers in zip(panel, holders, strict=True)
            for k, number in enumerate(numbers)
        )
    axes.set_xlabel("generation")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    label = f"hierarchies that hold it, of the best {count}"
    chart.figure.colorbar(image, ax=all_axes, label=label, ticks=MaxNLocator(integer=True))
    return chart
