"""Arenas from above, with the robot's path marked by the primitive in use."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.lines import Line2D

from jaxmaxq.experiments import Trajectory
from jaxmaxq.reports import Chart, look, paint
from jaxmaxq_envs.cyber_rodent.arena import Layout
from jaxmaxq_envs.cyber_rodent.drawing import BATTERY, NEST, draw_arena
from jaxmaxq_envs.cyber_rodent.robot import HEAD_OFFSET

COLUMNS = 3


def trajectories_chart(
    panels: Mapping[str, tuple[Layout, Trajectory]], primitives: Sequence[str]
) -> Chart:
    """A mark stands where the robot's head was at each step."""
    rows = -(-len(panels) // COLUMNS)
    chart = Chart.blank(3.3 * COLUMNS, 0.5 + 3.3 * rows)
    for place, (title, (layout, (states, _, leaves))) in enumerate(panels.items(), 1):
        axes = chart.figure.add_subplot(rows, COLUMNS, place)
        paint(axes, draw_arena(layout.arrays(len(layout.segments), len(layout.batteries))))
        axes.set(xlabel="x (m)", ylabel="y (m)", frame_on=False)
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
        Line2D([], [], color=BATTERY, marker="o", linestyle="", label="a battery"),
        Line2D([], [], color="0.3", linewidth=3, label="a wall"),
    ]
    chart.figure.legend(
        handles=handles, loc="outside upper center", ncols=8, frameon=False, columnspacing=1
    )
    return chart
