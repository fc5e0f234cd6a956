"""Hierarchies, drawn as trees (Fig. 6)."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import Patch

from jaxmaxq.reports.chart import Chart
from jaxmaxq.task.hierarchy import Hierarchy, subtask_of

BOXES: dict[str, dict[str, Any]] = {
    "composite": {"facecolor": "#BFE1F6", "edgecolor": "black"},
    "primitive": {"facecolor": "white", "edgecolor": "gray"},
}


def hierarchies_chart(hierarchies: Mapping[str, Hierarchy]) -> Chart:
    """Each grows from left to right. A subtask with two parents is drawn under both."""
    chart = Chart.blank(3.4 * len(hierarchies), 1)
    panels, tallest = chart.figure.subplots(1, len(hierarchies), squeeze=False)[0], 0
    for axes, (name, hierarchy) in zip(panels, hierarchies.items(), strict=True):
        lines, root = count(), next(iter(hierarchy))
        _draw(axes, hierarchy, root, 0, lines)
        height, deepest = next(lines), axes.dataLim.x1
        axes.set(title=name, xlim=(-0.3, deepest + 0.4), ylim=(height - 0.4, -0.6))
        axes.set_axis_off()
        tallest = max(tallest, height)
        chart.rows.extend(
            {"hierarchy": name, "parent": parent, "child": child}
            for parent, child in sorted(hierarchy.edges)
        )
    chart.figure.set_figheight(1.2 + 0.26 * tallest)
    handles = [Patch(label=kind, **box) for kind, box in BOXES.items()]
    chart.figure.legend(handles=handles, loc="outside lower center", ncols=2, frameon=False)
    return chart


def _draw(axes: Axes, hierarchy: Hierarchy, call: str, depth: int, lines: Iterator[int]) -> float:
    """Leaves take the next free line, and a parent stands amid its children. Returns its line."""
    children = hierarchy.get(subtask_of(call), ())
    below = [_draw(axes, hierarchy, child, depth + 1, lines) for child in children]
    line = (below[0] + below[-1]) / 2 if below else next(lines)
    for other in below:
        axes.plot([depth, depth + 0.5, depth + 0.5, depth + 1], [line, line, other, other], "gray")
    box = BOXES["composite" if children else "primitive"] | {"boxstyle": "round", "linewidth": 0.7}
    axes.text(depth, line, call, ha="center", va="center", fontsize=7.5, bbox=box)
    return line
