"""`generations.csv`: a row for each run, generation and individual."""

import csv
import json
from functools import cache
from pathlib import Path

import numpy as np

from jaxmaxq.evolution.breeding import FRESH
from jaxmaxq.evolution.selection import at, ranking, ranks, structural_difference
from jaxmaxq.files import replacing
from jaxmaxq.runs.records import UNKNOWN, Records, Status
from jaxmaxq.runs.setup import Setup
from jaxmaxq.task.graph import Mask

COLUMNS = [
    *("run", "seed", "generation", "individual", "rank", "status", "mean_steps", "mean_return"),
    *("env_steps", "estimate", "trials", "difference", "parent", "donor", "from_donor", "fresh"),
    "hierarchy",
]
WORDS = {status: status.name.lower().replace("_", "-") for status in Status}


def write_csv(setup: Setup, records: Records, path: Path) -> None:
    graph, sign = setup.task.graph, -1 if setup.task.fitness == "steps" else 1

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
        best = at(own.masks, ranking(own.merit)[:, :1])
        difference = structural_difference(graph, own.masks, best)
        own = Records(*(field[present] for field in own))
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
            columns = rows_of(Records(*(field[k] for field in records)))
            writer.writerows((k, run.seed, *row) for row in zip(*columns, strict=True))


def _numbers(values: np.ndarray) -> list[str]:
    return [f"{value:.7g}" if value == value else "" for value in values.tolist()]
