"""A trial as a GIF: the scene, and beside it the call stack with its values."""

import base64
import io
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from PIL import Image

from jaxmaxq.base.files import write_file
from jaxmaxq.reports.figures.chart import look
from jaxmaxq.reports.figures.painting import INK, paint_backdrop, paint_shape
from jaxmaxq.reports.replay import Frame, Trial

MOST_FRAMES = 150
SECONDS, FRAME_SECONDS, PAUSE_SECONDS = 10.0, (0.06, 0.5), 1.5
LINES, LETTERS = 12, 24  # of text that fit beside the scene


@dataclass(frozen=True)
class Animation:
    """The bytes of a GIF, which a notebook displays."""

    gif: bytes = field(repr=False)

    def save(self, path: str | Path) -> None:
        write_file(path, self.gif)

    def _repr_html_(self) -> str:
        content = base64.b64encode(self.gif).decode()
        return f'<img alt="A trial" src="data:image/gif;base64,{content}">'


def animate(trial: Trial) -> Animation:
    """A long trial skips steps."""
    count = len(trial["stack"])
    steps = np.linspace(0, count - 1, min(count, MOST_FRAMES)).round().astype(int).tolist()
    images = list(_images(trial, steps))
    # One palette, so that colours do not flicker and only what changed is stored.
    samples = np.vstack([*map(np.asarray, [*images[:: len(images) // 8 + 1], images[-1]])])
    palette = Image.fromarray(samples).quantize(128, Image.Quantize.FASTOCTREE)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    seconds = [np.clip(SECONDS / len(steps), *FRAME_SECONDS)] * len(rest) + [PAUSE_SECONDS]
    durations, file = [round(1000 * x) for x in seconds], io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
    return Animation(file.getvalue())


def _images(trial: Trial, steps: list[int]) -> Iterator[Image.Image]:
    scenes = trial["scenes"]
    canvas = FigureCanvasAgg(figure := Figure((7.6 if scenes else 3.8, 3.8), dpi=90))
    panel = figure.add_axes((0.53, 0, 0.44, 1) if scenes else (0.05, 0, 0.9, 1), frameon=False)
    picture = figure.add_axes((0.01, 0.02, 0.49, 0.96))
    for axes in panel, picture:
        axes.set_axis_off()
    if scenes:
        paint_backdrop(picture, scenes)
    canvas.draw()
    backdrop = canvas.copy_from_bbox(figure.bbox)
    leaves = list(dict.fromkeys(stack[-1]["call"] for stack in trial["stacks"] if stack))
    colors = [look(leaves.index(x[-1]["call"])).color if x else INK for x in trial["stacks"]]
    for step in steps:
        canvas.restore_region(backdrop)
        for artist in *_scene(picture, trial, step, colors), *_stack(panel, trial, step, colors):
            figure.draw_artist(artist)
            artist.remove()
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _scene(axes: Axes, trial: Trial, step: int, colors: list[str]) -> Iterator[Artist]:
    if not (scenes := trial["scenes"]):
        return
    frames = [[scenes["shapes"][k] for k in frame] for frame in scenes["frames"][: step + 1]]
    places = [[(x["x"], x["y"]) for x in frame if x.get("trail")] for frame in frames]
    moves = [list(zip(*places[k : k + 2], strict=False)) for k in range(step)]
    trail = [move for own in moves for move in own]
    inks = [colors[trial["stack"][k]] for k, own in enumerate(moves) for _ in own]
    yield axes.add_collection(LineCollection(trail, colors=inks, capstyle="round"), autolim=False)
    yield from (paint_shape(axes, shape) for shape in frames[-1])


def _stack(axes: Axes, trial: Trial, step: int, colors: list[str]) -> Iterator[Artist]:
    frames, terms = trial["stacks"][trial["stack"][step]], np.array(trial["terms"][step], float)
    lines = max(LINES, 4 + max(sum(map(len, _wrapped(stack))) for stack in trial["stacks"]))

    def write(line: float, left: str, right: str = "", color: str = INK) -> Iterator[Artist]:
        for x, text, side in (0, left, "left"), (1, right, "right"):
            style = {"color": color, "size": 125 / lines, "parse_math": False}
            yield axes.text(x, 1 - (line + 1) / lines, text, style, ha=side)

    total = trial["totals"][step]
    yield from write(0.3, f"step {step} of {trial['steps']}", f"return {np.float64(total):.1f}")
    line = 2
    for level, (call, term) in enumerate(zip(_wrapped(frames), terms, strict=True)):
        is_leaf = level == len(frames) - 1
        color = colors[trial["stack"][step]] if is_leaf else INK
        yield from write(line, call[0], f"{'V' if is_leaf else 'C'} = {term:z.2f}", color)
        for more, text in enumerate(call[1:], 1):
            yield from write(line + more, text, "", color)
        line += len(call)
    if frames:
        yield from write(line + 0.5, "value of the stack", f"{terms.sum():z.2f}", "gray")
    else:
        yield from write(2, trial["ending"])


def _wrapped(frames: list[Frame]) -> list[list[str]]:
    """Each call's lines, indented by its level."""
    calls = (textwrap.wrap(frame["call"], LETTERS) or [""] for frame in frames)
    return [["  " * level + line for line in lines] for level, lines in enumerate(calls)]
