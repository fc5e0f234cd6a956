"""One folder or result to report on. Only its replays need the task's code."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pandas import DataFrame

from jaxmaxq.errors import UserError
from jaxmaxq.reports import page, replay, unfinished
from jaxmaxq.runs import layers
from jaxmaxq.runs.evaluation import greedy_as_in
from jaxmaxq.runs.folder import Folder
from jaxmaxq.runs.opening import open_run
from jaxmaxq.runs.policy import Champions
from jaxmaxq.runs.registry import canonical, is_users
from jaxmaxq.runs.results import Result
from jaxmaxq.task.task import Task


@dataclass(frozen=True, eq=False)
class Source:
    """A result, with its records.

    Attributes:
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
        if isinstance(given, Result):
            result = given
        elif (folder := Folder(given)).summary.exists():
            result = Result.load(folder.path)
        else:
            result = unfinished.result_so_far(folder)
        for run in wanted:
            if not 0 <= run < len(result.runs):
                last = len(result.runs) - 1
                raise UserError(f"{name} has no run {run}: they are numbered 0 to {last}.")
        task = canonical(task) if isinstance(task, str) else task  # it is made later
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
        measure = self.result.fitness
        scores = unfinished.last_champions(self.scored(measure))["score"]
        return scores.sort_values(ascending=measure == "steps", kind="stable").index.tolist()

    def scored(self, measure: str) -> DataFrame:
        """The records with a `score`: the search's estimate if it kept one of that measure."""
        has_estimate = measure == self.result.fitness and "estimate" in self.records
        return self.records.assign(
            score=self.records["estimate" if has_estimate else f"mean_{measure}"]
        )

    @cached_property
    def replays(self) -> tuple[dict[int, replay.Replay], str]:
        """By run; and why they could not be recorded, if so."""
        ranking = self.ranking
        runs = dict.fromkeys([ranking[0], ranking[len(ranking) // 2], ranking[-1], *self.wanted])
        if (champions := self.result.champions) is None:
            kept = page.replays_in(self._folder.report, self.result)
            are_enough = runs.keys() <= kept.keys()
            # A user's own task is replayed anew, as its drawing may have changed.
            is_own = self.task is not None or is_users(self.settings.get("task.name", ""))
            if are_enough and not is_own:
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
        setup, snapshot = open_run(self._folder.path, self.task, {})
        return Champions(setup, *snapshot.champions(), greedy_as_in(setup, self.result))
