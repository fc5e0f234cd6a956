"""An environment's shapes, painted with matplotlib."""

from collections.abc import Iterable
from typing import Any

import jax
import numpy as np
from matplotlib import patches
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from jaxmaxq.base.arrays import pick
from jaxmaxq.base.errors import UserError
from jaxmaxq.config.layers import Layer, to_config
from jaxmaxq.config.request import Request, TaskLike, find_task
from jaxmaxq.engine.jobs import as_arrays
from jaxmaxq.hosting.messages import reset_request
from jaxmaxq.reports.figures.chart import Chart
from jaxmaxq.reports.scenes import Scenes, pixels_of, scenes_of
from jaxmaxq.task.shapes import Image, Shape

INK = "#30343a"
POINTS_PER_WIDTH = 3.0  # a hundredth of a picture that is about four inches across


def preview(task: TaskLike = None, *layers: Layer, seed: int = 0) -> Chart:
    """A task at the start of a trial, such as `preview({"arena": "mine.yaml"})`."""
    task, _, settings = find_task(Request.of(task, Layer({"seed": seed}), *layers))
    environment, key = task.environment, jax.random.key(to_config(settings).seed)
    if environment.host and environment.host.renders:
        request = reset_request(jax.random.bits(key, dtype="uint32"), np.zeros(2, np.int32))
        shapes: Iterable[Shape] = list(map(Image, environment.host.pictures(np.array([request]))))
    elif environment.draw is not None:
        params = as_arrays(environment.params)
        state, _ = jax.jit(environment.reset)(params, key)
        shapes = environment.draw(params, pick(as_arrays(state), ()))
    else:
        raise UserError("The task's environment has no `draw` function.")
    chart = Chart.blank(5, 5)
    paint(chart.figure.subplots(), shapes)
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
    if shape["kind"] == "Image":
        x, y, width, height = (shape[name] for name in ("x", "y", "width", "height"))
        extent = x - width / 2, x + width / 2, y - height / 2, y + height / 2
        return axes.imshow(pixels_of(shape), extent=extent, zorder=layer)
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
