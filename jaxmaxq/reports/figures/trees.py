"""Hierarchies, drawn as trees (Fig. 6)."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from jaxmaxq.reports.figures.chart import Chart
from jaxmaxq.task.hierarchy import Branch, Hierarchy, subtask_of

BOXES: dict[str, dict[str, Any]] = {
    "composite": {"facecolor": "#BFE1F6", "edgecolor": "black"},
    "primitive": {"facecolor": "white", "edgecolor": "gray"},
}
LETTER, GAP = 0.068, 0.45  # inches: the width of a letter, and between two layers

Use = Mapping[tuple[str, str], float]


def hierarchies_chart(hierarchies: Mapping[str, Hierarchy], use: Mapping[str, Use] = {}) -> Chart:
    """Each grows from left to right.

    Args:
        use: For any of the hierarchies, the share of steps that passed through each edge.
    """
    trees = {name: hierarchy.unfold()[0] for name, hierarchy in hierarchies.items()}
    layers = {name: np.array(_layer_widths([tree])) for name, tree in trees.items()}
    widths = [max(own.sum(), 3.0, 1.4 * LETTER * len(name)) for name, own in layers.items()]
    chart, tallest = Chart.blank(sum(widths) + 0.3, 1), 0
    panels = chart.figure.subplots(1, len(trees), squeeze=False, width_ratios=widths)[0]
    for axes, (name, hierarchy) in zip(panels, hierarchies.items(), strict=True):
        lines, borders = count(), np.cumsum([0, *layers[name]])
        _draw(axes, hierarchy, use.get(name), trees[name], borders, lines)
        height = next(lines)
        axes.set(title=name, xlim=(0, borders[-1]), ylim=(height - 0.4, -0.6))
        axes.set_axis_off()
        tallest = max(tallest, height)
        chart.rows.extend(
            {"hierarchy": name, "parent": parent, "child": child}
            | ({"use": use[name].get((parent, child), 0)} if name in use else {})
            for parent, child in sorted(hierarchy.edges)
        )
    chart.figure.set_figheight(1.2 + 0.26 * tallest)
    handles: list[Patch | Line2D] = [Patch(label=kind, **box) for kind, box in BOXES.items()]
    if use:
        labels = {"at every step": 1.0, "never used": 0.0}
        handles += [Line2D([], [], label=label, **_pen(x)) for label, x in labels.items()]
    chart.figure.legend(handles=handles, loc="outside lower center", ncols=2, frameon=False)
    return chart


def _layer_widths(layer: list[Branch]) -> list[float]:
    if not layer:
        return []
    below = [child for branch in layer for child in branch.children]
    return [GAP + LETTER * max(len(branch.label) for branch in layer), *_layer_widths(below)]


def _pen(share: float | None) -> dict[str, Any]:
    if share is None:
        return {"color": "gray"}
    return {"color": "gray", "linewidth": 0.8 + 5 * share, "linestyle": "-" if share else ":"}


def _draw(
    axes: Axes,
    hierarchy: Hierarchy,
    use: Use | None,
    branch: Branch,
    borders: np.ndarray,
    lines: Iterator[int],
) -> float:
    """Between the first two `borders`. Leaves take the next free line, and a parent stands amid
    its children. Returns its line."""
    below = [_draw(axes, hierarchy, use, child, borders[1:], lines) for child in branch.children]
    line = (below[0] + below[-1]) / 2 if below else next(lines)
    name, middle = subtask_of(branch.call), borders[:2].mean()
    for child, other in zip(branch.children, below, strict=True):
        across = [middle, borders[1], borders[1], borders[1:3].mean()]
        share = None if use is None else use.get((name, child.call), 0)
        axes.plot(across, [line, line, other, other], **_pen(share))
    box = BOXES["composite" if name in hierarchy else "primitive"]
    box = box | {"boxstyle": "round", "linewidth": 0.7}
    axes.text(middle, line, branch.label, ha="center", va="center", fontsize=7.5, bbox=box)
    return line
