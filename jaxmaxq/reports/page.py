"""`report.html`: one file that holds its data, its style and its scripts."""

import json
import math
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from numpy.typing import ArrayLike

from jaxmaxq.training.summary import Summary

DATA_OPENS, DATA_CLOSES = '<script type="application/json" id="data">', "</script>"
FORMAT = 2
"""Of the data. Replays are taken over only from a page of the same format."""


def render(data: dict[str, Any], settings: dict[str, list[str]]) -> str:
    """`settings` has each folder's value of each key."""
    loader = jinja2.PackageLoader("jaxmaxq.reports", "web")
    pages = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    pages.globals["source"] = lambda name: loader.get_source(pages, name)[0]
    template = pages.get_template("report.html")
    return template.render(data=data | {"format": FORMAT}, settings=settings)


def data_in(path: Path) -> dict[str, Any] | None:
    """A page's data; None if there is no such file, or it is no report."""
    try:
        text = path.read_text("utf-8")
        return json.loads(text.partition(DATA_OPENS)[2].partition(DATA_CLOSES)[0])
    except (OSError, ValueError):
        return None


def replays_in(path: Path, result: Summary) -> dict[int, Any]:
    """Those in an earlier page of the same runs, which would be lost where none can be recorded."""
    match data_in(path):
        case {"format": version, "folders": [{"envSteps": result.env_steps, "runs": runs}]}:
            return {x["run"]: x["replay"] for x in runs if version == FORMAT and x["replay"]}
    return {}


def short(number: float) -> float | None:
    """For the data, which should be small, and cannot hold NaN or infinity."""
    return float(f"{number:.6g}") if math.isfinite(number) else None


def rounded(numbers: ArrayLike) -> list[float | None]:
    return list(map(short, np.ravel(numbers).tolist()))
