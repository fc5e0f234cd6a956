"""An environment's shapes, painted with matplotlib."""

from collections.abc import Iterable, Mapping
from typing import Any

import jax
import numpy as np
from matplotlib import patches
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from jaxmaxq.errors import UserError
from jaxmaxq.reports.chart import Chart
from jaxmaxq.reports.scenes import Scenes, scenes_of
from jaxmaxq.runs import jobs
from jaxmaxq.runs.layers import Layer
from jaxmaxq.runs.setup import resolve, split_task
from jaxmaxq.task.shapes import Shape
from jaxmaxq.task.task import Task

INK = "#30343a"
POINTS_PER_WIDTH = 3.0  # a hundredth of a picture that is about four inches across


def preview(
    task: Task | str | Mapping[str, Any] | None = None, *layers: Layer, seed: int = 0
) -> Chart:
    """A task at the start of a trial, such as `preview({"arena": "mine.yaml"})`."""
    task_object, given = split_task(task, {"seed": seed})
    setup = resolve([given, *layers], task_object)
    environment = setup.task.environment
    if environment.draw is None:
        raise UserError("The task's environment has no `draw` function.")
    params = jobs.as_arrays(environment.params)
    state, _ = jax.jit(environment.reset)(params, jax.random.key(setup.config.seed))
    chart = Chart.blank(5, 5)
    paint(chart.figure.subplots(), environment.draw(params, jobs.pick(jobs.as_arrays(state), ())))
    return chart


def paint(axes: Axes, shapes: Iterable[Shape]) -> None:
    """Draw shapes to scale, and fit the axes to them."""
    paint_backdrop(axes, scenes_of([shapes]))


def paint_backdrop(axes: Axes, scenes: Scenes) -> None:
    left, bottom, right, top = scenes["bounds"]
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    for number in scenes["backdrop"]:
        paint_shape(axes, scenes["shapes"][number])


def paint_shape(axes: Axes, shape: dict[str, Any], layer: int = 1) -> Artist:
    """Within a `layer`, later shapes cover earlier ones."""
    if not is_color_like(color := shape["color"] or INK):
        raise UserError(f"'{color}' is no colour. Use a CSS name, or '#rrggbb'.")
    style: dict[str, Any] = {"color": color, "linewidth": 0, "zorder": layer}
    match shape:
        case {"kind": "Line", "points": points, "width": width}:
            style |= {"linewidth": POINTS_PER_WIDTH * width, "solid_capstyle": "round"}
            return axes.plot(*np.reshape(points, (-1, 2)).T, **style)[0]
        case {"kind": "Circle", "x": x, "y": y, "radius": radius}:
            return axes.add_patch(patches.Circle((x, y), radius, **style))
        case {"kind": "Box", "x": x, "y": y, "width": width, "height": height}:
            corner = x - width / 2, y - height / 2
            return axes.add_patch(patches.Rectangle(corner, width, height, **style))
    # As an outline, since its size is in the world's units.
    letters = TextPath((0, 0), shape["text"].replace("$", r"\$").strip() or "\u200b", size=100)
    middle = letters.vertices[:, 0].max(initial=0) / 2
    place = Affine2D().translate(-middle, -35).scale(shape["size"] / 100)
    outline = place.translate(shape["x"], shape["y"]).transform_path(letters)
    return axes.add_artist(patches.PathPatch(outline, **style))
