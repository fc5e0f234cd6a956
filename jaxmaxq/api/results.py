"""Results and policies, of a call or of a stored run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from jaxmaxq import reports
from jaxmaxq.api import overview
from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import expanded
from jaxmaxq.config.layers import Layer
from jaxmaxq.config.request import Request, TaskLike
from jaxmaxq.config.setup import Setup
from jaxmaxq.engine.engine import Engine
from jaxmaxq.engine.memory import check_memory
from jaxmaxq.policy.policy import Champions, Policy
from jaxmaxq.search.records import Snapshot
from jaxmaxq.storage.folder import Folder
from jaxmaxq.storage.groups import run_folders
from jaxmaxq.storage.opening import open_run
from jaxmaxq.task.task import Task
from jaxmaxq.training.heldout import summarize
from jaxmaxq.training.summary import Summary, greedy_as_in, stored_summary

if TYPE_CHECKING:  # it is slow to import
    from pandas import DataFrame


class Result(Summary):
    """All the runs of one call."""

    @classmethod
    def of(cls, summary: Summary, folder: Path | None) -> Self:
        return cls(**vars(replace(summary, folder=folder)))

    @classmethod
    def load(cls, folder: str | Path) -> "Result":
        """A finished run's results. None of its task's code is run."""
        whole, inner = super().load(folder), _swept_folders(expanded(folder))
        return JoinedResult(**vars(whole), parts=[*map(Result.load, inner)]) if inner else whole

    def policy(
        self, run: int | None = None, *, task: Task | str | None = None, **options: Any
    ) -> Policy:
        """A run's champion, by default the best. The options are those of `load_policy`."""
        run = self.ranking()[0] if run is None else run
        if self.champions is None:
            assert self.folder is not None
            return load_policy(self.folder, run, task=task, **options)
        champions = self.champions if task is None else self.champions.in_task(task)
        return champions.policy(run, **options)

    def report(self) -> "reports.Report":
        """What `report.html` shows. A notebook displays it, and it can save figures."""
        return reports.Report.of(self)

    def __str__(self) -> str:
        return overview.as_text(self)

    def _repr_html_(self) -> str:
        return overview.as_html(self)


@dataclass(frozen=True, repr=False)
class JoinedResult(Result):
    """That of a sweep over a task's options."""

    parts: Sequence[Result] = ()  # one for each task, with as many runs each

    @classmethod
    def from_parts(
        cls, parts: Sequence[Result], points: Sequence[dict[str, Any]], folder: Path | None
    ) -> Self:
        pairs = zip(parts, points, strict=True)
        runs = [replace(x, sweep=point | x.sweep) for part, point in pairs for x in part.runs]
        names = "env_steps", "train_seconds", "compile_seconds"
        totals: dict[str, Any] = {x: sum(getattr(part, x) for part in parts) for x in names}
        return cls(**totals, fitness=parts[0].fitness, runs=runs, folder=folder, parts=parts)

    def policy(
        self, run: int | None = None, *, task: Task | str | None = None, **options: Any
    ) -> Policy:
        part, own = _place(self, run, len(self.parts))
        return self.parts[part].policy(own, task=task, **options)

    def records(self) -> "DataFrame":
        import pandas as pd

        tables, each = [part.records() for part in self.parts], len(self.parts[0].runs)
        return pd.concat(
            [x.assign(run=x["run"] + k * each) for k, x in enumerate(tables)], ignore_index=True
        )


def _swept_folders(folder: Path) -> list[Path]:
    return [x.path for x in run_folders(Folder(folder)) if x.path != folder]


def _place(summary: Summary, run: int | None, parts: int) -> tuple[int, int]:
    """The swept task that a run belongs to, and its number there."""
    run, count = summary.ranking()[0] if run is None else run, len(summary.runs)
    if not 0 <= run < count:
        raise UserError(f"There is no run {run}: they are numbered 0 to {count - 1}.")
    return divmod(run, count // parts)


def evaluate_run(
    folder: str | Path, *layers: Layer, task: TaskLike = None, **settings: Any
) -> Result:
    """Score a stored run's champions again, with changes such as `task={"arena": "e3"}`.

    Nothing is written to the folder.
    """
    folder = expanded(folder)
    setup, snapshot = open_run(folder, Request.of(task, *layers, **settings))
    return Result.of(_scored(setup, snapshot, stored_summary(folder)), folder)


def load_policy(
    folder: str | Path,
    run: int | None = None,
    *layers: Layer,
    task: Task | str | None = None,
    greedy: bool | None = None,
    polling: bool | None = None,
    seed: int = 0,
) -> Policy:
    """The champion of a stored run. By default it is the policy that the held-out score is of.

    Args:
        run: Which run's; by default the best. Unfinished runs are scored first.
        layers: Changed settings, as a command gives them.
        task: The task, if it is an object or code that you have not named on this machine.
        greedy: Whether to stop exploring.
        polling: Whether to choose afresh from the root at every step.
        seed: For exploration.
    """
    folder = expanded(folder)
    if (inner := _swept_folders(folder)) and (whole := stored_summary(folder)):
        part, run = _place(whole, run, len(inner))
        folder = inner[part]
    setup, snapshot = open_run(folder, Request.of(task, *layers))
    summary = stored_summary(folder) or _scored(setup, snapshot)
    champions = Champions(setup, *snapshot.champions(), greedy_as_in(summary, setup))
    return champions.policy(summary.ranking()[0] if run is None else run, greedy, polling, seed)


def _scored(setup: Setup, snapshot: Snapshot, earlier: Summary | None = None) -> Summary:
    check_memory(setup)
    return summarize(setup, Engine.of(setup), snapshot, earlier)
