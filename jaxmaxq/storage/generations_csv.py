"""`generations.csv`: a row for each run, generation and individual."""

import csv
import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from jaxmaxq.base.arrays import Mask, pick
from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import replacing
from jaxmaxq.config.setup import Setup
from jaxmaxq.engine.engine import Status
from jaxmaxq.search.inheritance import FRESH
from jaxmaxq.search.records import UNKNOWN, Records
from jaxmaxq.search.selection import fittest, ranks, structural_difference
from jaxmaxq.storage.folder import Folder
from jaxmaxq.task.task import SIGNS

if TYPE_CHECKING:  # it is slow to import
    from pandas import DataFrame

COLUMNS = [
    *("run", "seed", "generation", "individual", "rank", "status", "mean_steps", "mean_return"),
    *("env_steps", "estimate", "trials", "difference", "parent", "donor", "from_donor", "fresh"),
    "hierarchy",
]
COLUMN_TYPES = {
    **dict.fromkeys(["run", "seed", "generation", "individual", "rank", "env_steps"], "int64"),
    **dict.fromkeys(["mean_steps", "mean_return", "parent", "donor"], "float64"),
    **dict.fromkeys(["status", "hierarchy"], "category"),
}
WORDS = {status: status.name.lower().replace("_", "-") for status in Status}


def write_csv(setup: Setup, records: Records, path: Path) -> None:
    graph, sign = setup.task.graph, SIGNS[setup.task.fitness]

    # JSON opens with a bracket, so a spreadsheet keeps the names in it as text.
    @cache
    def hierarchy(mask: bytes) -> str:
        return json.dumps(graph.hierarchy(np.frombuffer(mask, bool)).to_dict(), ensure_ascii=False)

    @cache
    def subtasks(mask: bytes, chosen: bytes) -> str:
        labels = graph.labels(np.frombuffer(mask, bool))
        names = [label for label, flag in zip(labels, chosen, strict=True) if flag]
        return json.dumps(names, ensure_ascii=False)

    def rows_of(own: Records) -> list:
        present = own.status != Status.ABSENT
        generation, individual = np.nonzero(present)
        # Places may be empty in between, and those who failed rank before them.
        rank = ranks(np.where(present, np.nan_to_num(own.merit, nan=-1e300), np.nan))
        difference = structural_difference(graph, own.masks, own.masks[fittest(own.merit)][:, None])
        own = pick(own, present)
        masks, known = [mask.tobytes() for mask in own.masks], own.plan[:, 0] != UNKNOWN
        members = graph.members(own.masks) & (generation > 0)[:, None]
        donated = (own.plan == own.donor[:, None]) & (own.donor != own.parent)[:, None]

        def listed(chosen: Mask) -> list[str]:
            each = zip(masks, chosen & members, known.tolist(), strict=True)
            return [subtasks(mask, flags.tobytes()) if tell else "" for mask, flags, tell in each]

        return [
            (generation + 1).tolist(),
            individual.tolist(),
            (rank + 1)[present].tolist(),
            map(WORDS.get, own.status.tolist()),
            *map(_numbers, (own.mean_steps, own.mean_return)),
            own.env_steps.tolist(),
            _numbers(np.where(np.isfinite(own.merit), sign * own.estimate, np.nan)),
            _numbers(np.where(own.trials > 0, own.trials, np.nan)),
            difference[present].tolist(),
            *(["" if k < 0 else k for k in x.tolist()] for x in (own.parent, own.donor)),
            listed(donated & (own.plan != FRESH)),
            listed(own.plan == FRESH),
            map(hierarchy, masks),
        ]

    with replacing(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        for k, run in enumerate(setup.runs):
            columns = rows_of(pick(records, k))
            writer.writerows((k, run.seed, *row) for row in zip(*columns, strict=True))


def load_records(folder: str | Path) -> "DataFrame":
    """A run's `generations.csv`: a row for each run, generation and individual."""
    import pandas as pd

    source = Folder(folder)
    source.check_single()
    path = source.records
    try:
        records = pd.read_csv(path, dtype=COLUMN_TYPES)
        if set(COLUMN_TYPES) <= set(records):
            return records.astype({"parent": "Int64", "donor": "Int64"})
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        pass
    raise UserError(f"{path} is missing or damaged. Resuming the run writes it anew.")


def _numbers(values: np.ndarray) -> list[str]:
    return [f"{value:.7g}" if value == value else "" for value in values.tolist()]
