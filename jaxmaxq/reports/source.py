"""One folder or result to report on. Only its replays need the task's code."""

import itertools
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pandas import DataFrame

from jaxmaxq.errors import UserError
from jaxmaxq.reports import lineage, page, replay
from jaxmaxq.runs import layers
from jaxmaxq.runs.folder import Folder
from jaxmaxq.runs.opening import open_run
from jaxmaxq.runs.policy import Champions
from jaxmaxq.runs.registry import is_users
from jaxmaxq.runs.results import Result, RunResult
from jaxmaxq.runs.tables import load_records
from jaxmaxq.task.task import Task

UNFINISHED = "unfinished"


@dataclass(frozen=True, eq=False)
class Source:
    """Attributes:
    task: As for `load_policy`.
    wanted: Runs to replay, besides the best, the median and the worst.
    """

    name: str
    result: Result
    records: DataFrame
    task: Task | str | None
    wanted: Sequence[int]

    @classmethod
    def of(
        cls, name: str, given: Result | str | Path, task: Task | str | None, wanted: Sequence[int]
    ) -> Self:
        result = given if isinstance(given, Result) else _stored_result(Folder(given))
        for run in wanted:
            if not 0 <= run < len(result.runs):
                last = len(result.runs) - 1
                raise UserError(f"{name} has no run {run}: they are numbered 0 to {last}.")
        return cls(name, result, result.records(), task, wanted)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """By dotted key."""
        if self.result.champions is None:
            return self._folder.written_settings().values
        return layers.from_mapping(self.result.champions.setup.config.to_dict()).values

    @property
    def is_finished(self) -> bool:
        return not math.isnan(self.result.best.heldout_steps)

    @cached_property
    def ranking(self) -> list[int]:
        """Runs, best first: by held-out score, or else by their last generation."""
        if self.is_finished:
            return self.result.ranking()
        last = _last_champions(self.records)
        scores = last["mean_steps"] if self.result.fitness == "steps" else -last["mean_return"]
        return scores.sort_values(kind="stable").index.tolist()

    @cached_property
    def replays(self) -> tuple[dict[int, replay.Replay], str]:
        """By run; and why they could not be recorded, if so."""
        ranking = self.ranking
        runs = dict.fromkeys([ranking[0], ranking[len(ranking) // 2], ranking[-1], *self.wanted])
        if (champions := self.result.champions) is None:
            kept = page.replays_in(self._folder.report, self.result)
            are_enough = runs.keys() <= kept.keys()
            # A user's own task is replayed anew, as its drawing may have changed.
            if (
                are_enough
                and self.task is None
                and not is_users(self.settings.get("task.name", ""))
            ):
                return kept, ""
            try:
                champions = self._open()
            except UserError as error:
                if self.task is not None:
                    raise
                if not are_enough:
                    warnings.warn(f"{self.name} cannot be replayed. {error}", stacklevel=1)
                return kept, str(error)
        return {run: replay.record(champions, run) for run in runs}, ""

    @property
    def _folder(self) -> Folder:
        assert self.result.folder is not None
        return Folder(self.result.folder)

    def _open(self) -> Champions:
        setup, snapshot = open_run(self.result.folder or "", self.task, {})
        return Champions(setup, *snapshot.champions())


def _stored_result(folder: Folder) -> Result:
    """Without a summary, what the records say so far, with NaN for the held-out scores."""
    if folder.summary.exists():
        return Result.load(folder.path)
    facts, records = folder.read().facts, load_records(folder.path)
    if records.empty:
        raise UserError(f"{folder.path} has not finished a generation yet.")
    sweep, steps = facts.config["sweep"], records.groupby("run")["env_steps"].sum()
    points = [dict(zip(sweep, x, strict=True)) for x in itertools.product(*sweep.values())]
    diverged = (records["status"] == "diverged").groupby(records["run"]).sum()
    runs = [
        RunResult(
            seed=int(last["seed"]),
            generations=int(last["generation"]),
            env_steps=int(steps[run]),
            heldout_steps=math.nan,
            heldout_return=math.nan,
            hierarchy=lineage.parse(last["hierarchy"]),
            heldout_failures=0,
            diverged=int(diverged[run]),
            stopped=UNFINISHED,
            sweep=points[run // facts.config["runs"]],
        )
        for run, last in _last_champions(records).iterrows()
    ]
    seconds = facts.train_seconds, facts.compile_seconds
    return Result(int(steps.sum()), *seconds, facts.task["fitness"], runs, folder.path)


def _last_champions(records: DataFrame) -> DataFrame:
    """By run."""
    return records[records["rank"] == 1].drop_duplicates("run", keep="last").set_index("run")
