"""Arenas from above, with the robot's path marked by the primitive in use."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle

from jaxmaxq.experiments import Trajectory
from jaxmaxq.reports import Chart, look
from jaxmaxq_envs.cyber_rodent.arena import Layout
from jaxmaxq_envs.cyber_rodent.robot import BATTERY_RADIUS, HEAD_OFFSET

COLUMNS = 3
NEST, BATTERY = "0.8", "#F0E442"


def draw_arena(axes: Axes, layout: Layout) -> None:
    axes.add_patch(
        Circle((layout.nest.center[0], layout.nest.center[1]), layout.nest.radius, color=NEST)
    )
    for x, y in layout.batteries:
        axes.add_patch(Circle((x, y), BATTERY_RADIUS, facecolor=BATTERY, edgecolor="black"))
    for x0, y0, x1, y1 in layout.walls:
        axes.plot([x0, x1], [y0, y1], "0.3", linewidth=3)
    width, height = layout.size
    axes.set(xlim=(0, width), ylim=(0, height), aspect="equal", xlabel="x (m)", ylabel="y (m)")


def trajectories_chart(
    panels: Mapping[str, tuple[Layout, Trajectory]], primitives: Sequence[str]
) -> Chart:
    """A mark stands where the robot's head was at each step."""
    rows = -(-len(panels) // COLUMNS)
    chart = Chart.blank(3.3 * COLUMNS, 0.5 + 3.3 * rows)
    for place, (title, (layout, (states, _, leaves))) in enumerate(panels.items(), 1):
        axes = chart.figure.add_subplot(rows, COLUMNS, place)
        draw_arena(axes, layout)
        x = states.x + HEAD_OFFSET * np.cos(states.heading)
        y = states.y + HEAD_OFFSET * np.sin(states.heading)
        for series, name in enumerate(primitives):
            color, marker, _ = look(series)
            axes.plot(x[leaves == name], y[leaves == name], marker, color=color, markersize=3)
        axes.set_title(f"{title}: {len(leaves)} steps", fontsize=10)
        chart.rows.extend(
            {"panel": title, "step": k + 1, "x (m)": x[k], "y (m)": y[k], "primitive": name}
            for k, name in enumerate(leaves)
        )
    handles = [
        Line2D([], [], color=look(k).color, marker=look(k).marker, linestyle="", label=name)
        for k, name in enumerate(primitives)
    ]
    handles += [
        Line2D([], [], color=NEST, marker="o", markersize=14, linestyle="", label="the nest"),
        Line2D([], [], color="black", marker="o", mfc=BATTERY, linestyle="", label="a battery"),
        Line2D([], [], color="0.3", linewidth=3, label="a wall"),
    ]
    chart.figure.legend(
        handles=handles, loc="outside upper center", ncols=8, frameon=False, columnspacing=1
    )
    return chart
