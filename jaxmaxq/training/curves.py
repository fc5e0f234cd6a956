"""Held-out scores during training, at marks that count the steps of the whole population."""

import json
from typing import NamedTuple

import numpy as np

from jaxmaxq.base.arrays import Indices, Mask
from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import write_json
from jaxmaxq.engine.jobs import Purpose
from jaxmaxq.lifetime.job import UNLIMITED
from jaxmaxq.storage.folder import Folder
from jaxmaxq.training.heldout import Evaluator
from jaxmaxq.training.populations import Generation, Populations
from jaxmaxq.training.summary import RunResult

DECADE = 100, 125, 160, 200, 250, 320, 400, 500, 630, 800
MARKS = [first * 10**power for power in range(1, 16) for first in DECADE]

SLACK = 1.01
"""A champion counts for a mark that it has passed by no more, as trials are played to their end."""

LIFETIMES, ALLOWANCES, CUTOFF = 2, {Purpose.CHOOSING: 1024, Purpose.HELD_OUT: 4096}, 32_000
"""At a mark, of which a run has dozens: its lifetimes, their steps, and those of one trial."""


class Point(NamedTuple):
    """The score of a run's last champion within a mark."""

    env_steps: int  # the mark
    spent_steps: int  # until that champion
    heldout_return: float
    heldout_steps: float
    heldout_terminated: float | None


def marks(budget: int) -> list[int]:
    return [*(mark for mark in MARKS if mark < budget), budget]


class Curves:
    """Points are saved before any checkpoint that has passed them, so a run resumes with all."""

    def __init__(self, populations: Populations, folder: Folder | None) -> None:
        self._populations, self._folder = populations, folder
        self._marks = marks(populations.setup.config.evolution.budget)
        self._points = _stored(folder) if folder else {}
        for run, spent in enumerate(populations.env_steps):
            if any((run, x) not in self._points for x in self._marks[: self._passed(spent)]):
                assert folder is not None
                fault = f"{folder.marks} lacks scores that are taken only while `compare` trains"
                raise UserError(f"{fault}. Move {folder.path} away, and it is trained anew.")

    def examine(self, coming: Generation) -> None:
        """Score each champion whose run is about to pass a mark."""
        spent = self._populations.env_steps
        before, after = self._passed(spent), self._passed(spent + coming.lifetimes.env_steps.sum(1))
        if not len(due := np.flatnonzero(after > before)):
            return
        evaluator = self._evaluator(due)
        greedy: Mask | bool | None = evaluator.setup.greedy
        if greedy is None:  # so few trials would seldom be sure that exploring is better
            greedy, _ = evaluator.choose(None, errors=0)
        score = evaluator.score(greedy, Purpose.HELD_OUT)
        scores = np.stack([score.returns, score.steps, score.terminated], axis=1).tolist()
        for run, own in zip(due.tolist(), scores, strict=True):
            for mark in self._marks[before[run] : after[run]]:
                self._points[run, mark] = Point(mark, int(spent[run]), *own)
        if self._folder:
            rows = [{"run": run, **x._asdict()} for (run, _), x in sorted(self._points.items())]
            with self._folder.writing():
                write_json(self._folder.marks, rows, allow_nan=True)

    def of_run(self, number: int, run: RunResult, budget: int) -> list[Point]:
        """Its final champion stands at every mark that it has not passed."""
        scores = run.heldout_return, run.heldout_steps, run.heldout_terminated
        return [
            self._points[number, x]
            if run.env_steps > SLACK * x
            else Point(x, run.env_steps, *scores)
            for x in marks(budget)
        ]

    def _passed(self, steps: Indices) -> Indices:
        return np.searchsorted(SLACK * np.array(self._marks), steps)

    def _evaluator(self, due: Indices) -> Evaluator:
        setup, (masks, store, rows) = self._populations.setup, self._populations.champions()
        runs, engine = [setup.runs[k] for k in due], self._populations.engine
        limits = LIFETIMES, UNLIMITED, ALLOWANCES, CUTOFF
        return Evaluator(setup, runs, engine, masks[due], store, rows[due], *limits)


def _stored(folder: Folder) -> dict[tuple[int, int], Point]:
    try:
        rows = json.loads(folder.marks.read_bytes())
        return {(row.pop("run"), row["env_steps"]): Point(**row) for row in rows}
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        return {}
