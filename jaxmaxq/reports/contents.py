"""What the page says of one folder, as plain data."""

import json
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from jaxmaxq.config.registry import FROM_PYTHON
from jaxmaxq.reports.lineage import Catalogue, Lineage
from jaxmaxq.reports.page import short
from jaxmaxq.reports.source import Source

MOST_RUNS = 200
"""Whose generations and ancestry a page holds. Curves and intervals are over all runs."""


def describe(source: Source, measure: str) -> dict[str, Any]:
    result, catalogue = source.result, Catalogue()
    (replays, no_replay), ranking = source.replays, source.ranking
    evenly = np.linspace(0, len(ranking) - 1, MOST_RUNS).round().astype(int)
    shown = {ranking[place] for place in evenly} | replays.keys() | set(source.wanted)
    scored = source.scored(measure)
    rows = scored.groupby("run").indices

    def of_run(place: int, number: int) -> dict[str, Any]:
        run, records = result.runs[number], scored.iloc[rows.get(number, [])]
        return Lineage(records, catalogue).to_dict() | {
            "run": number,
            "place": place + 1,
            "seed": run.seed,
            "point": run.point,
            "stopped": run.stopped,
            "heldout": short(getattr(run, f"heldout_{measure}")),
            "champion": catalogue.number(json.dumps(run.hierarchy.to_dict())),
            "replay": replays.get(number),
        }

    runs = [of_run(place, number) for place, number in enumerate(ranking) if number in shown]
    return {
        "task": _task_name(source.settings),
        "method": source.settings.get("method"),
        "runCount": len(result.runs),
        "generations": max(run.generations for run in result.runs),
        "envSteps": result.env_steps,
        "trainSeconds": round(result.train_seconds, 1),
        "notes": [*filter(None, [result.warning, _doubt(source)]), *result.faults()],
        "noReplay": no_replay,
        "runs": runs,
        "edges": list(catalogue.edges),
        "hierarchies": catalogue.hierarchies,
    }


def _doubt(source: Source) -> str | None:
    if not source.is_finished:
        return "This run is unfinished, so it has no held-out scores yet."
    if source.result.best.greedy is None:
        return (
            "These scores may include exploration and learning, as an earlier version took them. "
            "Resuming the run scores its policy."
        )
    return None


def settings_table(sources: Sequence[Source]) -> dict[str, list[str]]:
    keys = dict.fromkeys(key for source in sources for key in source.settings)
    return {key: [_as_typed(source.settings.get(key, "")) for source in sources] for key in keys}


def _task_name(settings: dict[str, Any]) -> str:
    name = str(settings.get("task.name", FROM_PYTHON))
    return "Your task" if name == FROM_PYTHON else PurePath(name).name


def _as_typed(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
