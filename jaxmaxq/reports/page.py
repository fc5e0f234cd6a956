"""`report.html`: one file that holds its data, its style and its scripts."""

import json
from pathlib import Path
from typing import Any

import jinja2

from jaxmaxq.reports.replay import Replay
from jaxmaxq.runs.results import Result

DATA_OPENS, DATA_CLOSES = '<script type="application/json" id="data">', "</script>"
FORMAT = 2
"""Of the data. Replays are taken over only from a page of the same format."""


def render(data: dict[str, Any], settings: dict[str, list[str]]) -> str:
    """`settings` has each folder's value of each key."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxmaxq.reports", "web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}

    def source(name: str) -> str:
        assert pages.loader is not None
        return pages.loader.get_source(pages, name)[0]

    return pages.get_template("report.html").render(
        data=data | {"format": FORMAT}, settings=settings, source=source
    )


def data_in(path: Path) -> dict[str, Any] | None:
    """A page's data; None if there is no such file, or it is no report."""
    try:
        text = path.read_text("utf-8")
        return json.loads(text.partition(DATA_OPENS)[2].partition(DATA_CLOSES)[0])
    except (OSError, ValueError):
        return None


def replays_in(path: Path, result: Result) -> dict[int, Replay]:
    """Those in an earlier report of the same runs."""
    match data_in(path):
        case {"format": version, "folders": [{"envSteps": result.env_steps, "runs": runs}]}:
            return {
                run["run"]: run["replay"] for run in runs if version == FORMAT and run["replay"]
            }
    return {}
