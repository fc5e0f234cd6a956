"""What each individual of each generation was, and how it did."""

import csv
import json
from collections.abc import Sequence
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxmaxq.evolution.selection import Floats, ranking, structural_difference
from jaxmaxq.files import replacing
from jaxmaxq.runs.engine import Scores
from jaxmaxq.task.graph import Graph, Indices, Mask


class Status(IntEnum):
    ABSENT = 0  # padding: a generation not yet run, or a place in a smaller population
    OK = 1
    NON_FUNCTIONAL = 2  # its root had no child to run
    DIVERGED = 3  # its values stopped being finite


class Records(NamedTuple):
    """[runs, generations, population]"""

    masks: Mask  # [..., E]
    status: Indices
    mean_steps: Floats  # over the counted trials; NaN unless its status is OK
    mean_return: Floats
    env_steps: Indices
    parent: Indices  # in the generation before, or -1
    donor: Indices

    @staticmethod
    def blank(runs: int, generations: int, population: int, edges: int) -> "Records":
        def filled(value: float, dtype: type, *extra: int) -> np.ndarray:
            return np.full((runs, generations, population, *extra), value, dtype)

        return Records(
            masks=filled(False, bool, edges),
            status=filled(Status.ABSENT, np.int8),
            mean_steps=filled(np.nan, np.float64),
            mean_return=filled(np.nan, np.float64),
            env_steps=filled(0, np.int32),
            parent=filled(-1, np.int16),
            donor=filled(-1, np.int16),
        )

    def resized(self, generations: int) -> "Records":
        """A copy, cut or padded to that many generations."""
        runs, own, population, edges = self.masks.shape
        resized, common = Records.blank(runs, generations, population, edges), min(own, generations)
        for new, old in zip(resized, self, strict=True):
            new[:, :common] = old[:, :common]
        return resized

    def fitness(self, measure: str) -> Floats:
        """Higher is better."""
        return -self.mean_steps if measure == "steps" else self.mean_return


def assess(scores: Scores, counted: Indices) -> tuple[Indices, Floats, Floats]:
    """Each lifetime's status, mean steps and mean return."""
    tally = scores.tally
    status = np.select(
        [~scores.finite, ~tally.functional], [Status.DIVERGED, Status.NON_FUNCTIONAL], Status.OK
    )
    trials = np.where(status == Status.OK, counted, np.nan)
    return status, tally.counted_steps / trials, tally.counted_return / trials


COLUMNS = [
    *("run", "seed", "generation", "individual", "rank", "status", "mean_steps", "mean_return"),
    *("env_steps", "difference", "parent", "donor", "hierarchy"),
]


def write_csv(
    path: Path, records: Records, seeds: Sequence[int], graph: Graph, measure: str
) -> None:
    @cache
    def hierarchy(mask: bytes) -> str:  # it opens with a brace, so a spreadsheet keeps it as text
        return json.dumps(graph.hierarchy(np.frombuffer(mask, bool)).to_dict(), ensure_ascii=False)

    def number(value: float) -> str:
        return f"{value:.7g}" if value == value else ""

    words = {status: status.name.lower().replace("_", "-") for status in Status}
    with replacing(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        for run, seed in enumerate(seeds):
            own = Records(*(field[run] for field in records))
            order = ranking(own.fitness(measure))
            best = np.take_along_axis(own.masks, order[:, :1, None], axis=1)
            difference = structural_difference(graph, own.masks, best)
            present = own.status != Status.ABSENT
            generation, individual = np.nonzero(present)
            columns = [
                (generation + 1).tolist(),
                individual.tolist(),
                (order.argsort(-1) + 1)[present].tolist(),
                map(words.get, own.status[present].tolist()),
                map(number, own.mean_steps[present].tolist()),
                map(number, own.mean_return[present].tolist()),
                own.env_steps[present].tolist(),
                difference[present].tolist(),
                *(
                    ["" if k < 0 else k for k in x[present].tolist()]
                    for x in (own.parent, own.donor)
                ),
                (hierarchy(mask.tobytes()) for mask in own.masks[present]),
            ]
            writer.writerows((run, seed, *row) for row in zip(*columns, strict=True))
