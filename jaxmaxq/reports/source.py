"""One folder or result to report on. Only its replays need the task's code."""

import itertools
import math
import warnings
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pandas import DataFrame

from jaxmaxq.base.errors import UserError
from jaxmaxq.config import layers
from jaxmaxq.config.registry import canonical
from jaxmaxq.config.request import Request
from jaxmaxq.policy.policy import Champions
from jaxmaxq.reports import lineage, page, replay
from jaxmaxq.storage.folder import Folder
from jaxmaxq.storage.generations_csv import load_records
from jaxmaxq.storage.opening import open_run
from jaxmaxq.task.task import Task
from jaxmaxq.training.summary import RunResult, Summary, greedy_as_in


class Source:
    """A result, with its records.

    Attributes:
        task: As for `load_policy`.
        wanted: Runs to replay, besides the best, the median and the worst.
    """

    def __init__(
        self, name: str, given: Summary | str | Path, task: Task | str | None, wanted: Sequence[int]
    ) -> None:
        if isinstance(given, Summary):
            result = given
        elif (folder := Folder(given)).summary.exists():
            result = Summary.load(folder.path)
        else:
            result = _summary_so_far(folder)
        for run in wanted:
            if not 0 <= run < len(result.runs):
                last = len(result.runs) - 1
                raise UserError(f"{name} has no run {run}: they are numbered 0 to {last}.")
        self.task = canonical(task) if isinstance(task, str) else task  # it is made later
        self.name, self.result, self.records, self.wanted = name, result, result.records(), wanted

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
        measure = self.result.fitness
        scores = _last_champions(self.scored(measure))["score"]
        return scores.sort_values(ascending=measure == "steps", kind="stable").index.tolist()

    def scored(self, measure: str) -> DataFrame:
        """The records with a `score`: the search's estimate if it kept one of that measure."""
        has_estimate = measure == self.result.fitness and "estimate" in self.records
        column = "estimate" if has_estimate else f"mean_{measure}"
        return self.records.assign(score=self.records[column])

    @cached_property
    def replays(self) -> tuple[dict[int, replay.Replay], str]:
        """By run; and why they could not be recorded, if so."""
        ranking = self.ranking
        runs = dict.fromkeys([ranking[0], ranking[len(ranking) // 2], ranking[-1], *self.wanted])
        try:
            champions = self.result.champions or self._open()
        except UserError as error:
            if self.task is not None:
                raise
            kept = page.replays_in(self._folder.report, self.result)
            if runs.keys() - kept.keys():
                warnings.warn(f"{self.name} cannot be replayed. {error}", stacklevel=1)
            return kept, str(error)
        return {run: replay.record(champions, run) for run in runs}, ""

    @property
    def _folder(self) -> Folder:
        assert self.result.folder is not None
        return Folder(self.result.folder)

    def _open(self) -> Champions:
        setup, snapshot = open_run(self._folder.path, Request.of(self.task))
        return Champions(setup, *snapshot.champions(), greedy_as_in(self.result, setup))


def _summary_so_far(folder: Folder) -> Summary:
    """What the records say of a run that has no summary yet. Its held-out scores are NaN."""
    metadata, records = folder.read().metadata, load_records(folder.path)
    if records.empty:
        raise UserError(f"{folder.path} has not finished a generation yet.")
    sweep, steps = metadata.config["sweep"], records.groupby("run")["env_steps"].sum()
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
            stopped="unfinished",
            sweep=points[run // metadata.config["runs"]],
        )
        for run, last in _last_champions(records).iterrows()
    ]
    seconds = metadata.train_seconds, metadata.compile_seconds
    return Summary(int(steps.sum()), *seconds, metadata.task["fitness"], runs, folder.path)


def _last_champions(records: DataFrame) -> DataFrame:
    """By run."""
    return records[records["rank"] == 1].drop_duplicates("run", keep="last").set_index("run")
