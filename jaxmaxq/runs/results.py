"""What training returns, and `summary.json`, which holds the same."""

import json
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from jaxmaxq.errors import UserError
from jaxmaxq.files import expanded, replacing
from jaxmaxq.runs import overview
from jaxmaxq.runs.overview import SCORES
from jaxmaxq.runs.tables import load_records, write_table
from jaxmaxq.task.hierarchy import Hierarchy

if TYPE_CHECKING:
    from pandas import DataFrame

    from jaxmaxq.reports import Report
    from jaxmaxq.runs.policy import Champions, Policy
    from jaxmaxq.task.task import Task

NONE_FUNCTIONS = "no hierarchy can function"
"""Why a run stopped, if its last generation had only non-functional and diverged individuals."""


@dataclass(frozen=True)
class RunResult:
    """One evolution and its champion. Held-out scores are those of the policy as it is loaded.

    The last five are None in a summary from before checkpoint format 3.
    """

    seed: int
    generations: int
    env_steps: int
    heldout_steps: float
    heldout_return: float
    hierarchy: Hierarchy
    heldout_failures: int  # held-out lifetimes in which no leaf could run, or values diverged
    diverged: int  # lifetimes during evolution whose values stopped being finite
    stopped: str  # why
    sweep: dict[str, Any]  # its values of the swept settings
    heldout_error: float | None = None  # the standard error of the task's own measure
    greedy: bool | None = None  # whether its policy has stopped exploring
    choosing_score: float | None = None  # on other trials, by which several runs are ranked
    random_score: float | None = None  # of random play
    shortfall: str | None = None  # that it never reached a reward, or is no better than that

    @property
    def functions(self) -> bool:
        return self.stopped != NONE_FUNCTIONS


@dataclass(frozen=True)
class Result:
    """All the runs of one call.

    Attributes:
        env_steps: Steps that individuals took during evolution, in all runs.
        train_seconds: Wall time of all generations, with host work and checkpoints.
        fitness: Whether the task is judged by `steps` or by `return`.
    """

    env_steps: int
    train_seconds: float
    compile_seconds: float
    fitness: str
    runs: list[RunResult]
    folder: Path | None = None
    champions: "Champions | None" = field(default=None, repr=False, compare=False)
    write_records: Callable[[Path], None] | None = field(default=None, repr=False, compare=False)

    @property
    def best(self) -> RunResult:
        """The best run. It is chosen on other trials than those of its held-out score."""
        return self.runs[self.ranking()[0]]

    @property
    def warning(self) -> str | None:
        """That even the best run has learned nothing of use, and what to try."""
        return overview.warning(self)

    def ranking(self) -> list[int]:
        """The numbers of the runs, from the best to the worst. Any that failed come last."""

        def cost(number: int) -> tuple[bool, int, float]:
            run, sign = self.runs[number], 1 if self.fitness == "steps" else -1
            own = getattr(run, f"heldout_{self.fitness}")
            score = own if run.choosing_score is None else run.choosing_score
            return not run.functions, run.heldout_failures, sign * score

        return sorted(range(len(self.runs)), key=cost)

    def check_functioning(self) -> None:
        """Raise a `UserError` with the reason, if no run has a hierarchy that can function."""
        if self.best.functions:
            return
        if any(run.diverged for run in self.runs):
            cause = "values diverged. Look for rewards that are not finite, or lower learning rates"
        else:
            cause = "every root met a state in which none of its children could run"
        where = f" The records are in {self.folder}." if self.folder else ""
        raise UserError(f"No hierarchy can function: {cause}.{where}")

    def policy(
        self, run: int | None = None, *, task: "Task | str | None" = None, **options: Any
    ) -> "Policy":
        """A run's champion, by default the best. The options are those of `load_policy`."""
        from jaxmaxq.runs.loading import load_policy

        run = self.ranking()[0] if run is None else run
        if self.champions is not None:
            champions = self.champions if task is None else self.champions.in_task(task)
            return champions.policy(run, **options)
        assert self.folder is not None
        return load_policy(self.folder, run, task=task, **options)

    def records(self) -> "DataFrame":
        """`generations.csv` as a pandas table, even if the run had no folder."""
        if self.write_records is None:
            assert self.folder is not None
            return load_records(self.folder)
        with tempfile.TemporaryDirectory() as folder:
            self.write_records(Path(folder, "generations.csv"))
            return load_records(folder)

    def report(self) -> "Report":
        """What `report.html` shows. A notebook displays it, and it can save figures."""
        from jaxmaxq.reports import Report

        return Report.of(self)

    def points(self) -> dict[str, list[int]]:
        """The numbers of the runs at each point of the sweep. Without one, they are all at ""."""
        points: dict[str, list[int]] = {}
        for number, run in enumerate(self.runs):
            points.setdefault(overview.point_name(run.sweep), []).append(number)
        return points

    def sweep_table(self) -> list[dict[str, Any]]:
        """A row for each point of the sweep, with means over seeds and their standard errors."""
        rows = []
        for numbers in self.points().values():
            runs = [self.runs[number] for number in numbers]
            rows.append({**runs[0].sweep, "runs": len(runs)})
            for name in SCORES:
                values = [getattr(run, name) for run in runs]
                error = statistics.stdev(values) / len(runs) ** 0.5 if len(runs) > 1 else None
                rows[-1] |= {name: statistics.fmean(values), f"{name}_error": error}
        return rows

    def to_dict(self) -> dict[str, Any]:
        totals = ("warning", "env_steps", "train_seconds", "compile_seconds", "fitness")
        runs = [asdict(run) | {"hierarchy": run.hierarchy.to_dict()} for run in self.runs]
        return {name: getattr(self, name) for name in totals} | {"runs": runs}

    def write(self, summary: Path, sweep: Path) -> None:
        if self.runs[0].sweep:
            write_table(sweep, self.sweep_table())
        with replacing(summary) as file:
            file.write(json.dumps(self.to_dict(), indent=1, ensure_ascii=False) + "\n")

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """A finished run's results. None of its task's code is run."""
        path = expanded(folder) / "summary.json"
        try:
            data = json.loads(path.read_bytes())
            runs = [RunResult(**r | {"hierarchy": Hierarchy(r["hierarchy"])}) for r in data["runs"]]
            data.pop("warning", None)
            return cls(**data | {"runs": runs, "folder": path.parent})
        except (OSError, ValueError, KeyError, TypeError):
            fault = "is damaged" if path.exists() else "does not exist"
            if not path.exists() and (path.parent / "config.yaml").exists():
                fault = "is not written yet, as the run is unfinished"
            raise UserError(f"{path} {fault}. Resuming the run writes it.") from None

    def __str__(self) -> str:
        return overview.as_text(self)

    def _repr_html_(self) -> str:
        return overview.as_html(self)
