"""What training returns, and `summary.json`, which holds the same."""

import csv
import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from jaxmaxq.errors import UserError
from jaxmaxq.files import expanded, replacing
from jaxmaxq.task.hierarchy import Hierarchy

if TYPE_CHECKING:
    from jaxmaxq.runs.policy import Champions, Policy

NONE_FUNCTIONS = "no hierarchy can function"
"""Why a run stopped, if its last generation had only non-functional and diverged individuals."""

SCORES = "heldout_steps", "heldout_return"
MOST_RUNS_SHOWN = 32


@dataclass(frozen=True)
class RunResult:
    """One evolution and its champion."""

    seed: int
    generations: int
    env_steps: int
    heldout_steps: float
    heldout_return: float
    hierarchy: Hierarchy
    heldout_failures: int  # held-out lifetimes in which the root had no child, or values diverged
    diverged: int  # lifetimes during evolution whose values stopped being finite
    stopped: str  # why
    sweep: dict[str, Any]  # its values of the swept settings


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

    @property
    def best(self) -> RunResult:
        """The run with the best held-out score."""
        functioning = [run for run in self.runs if run.stopped != NONE_FUNCTIONS] or self.runs
        if self.fitness == "steps":
            return min(functioning, key=lambda run: run.heldout_steps)
        return max(functioning, key=lambda run: run.heldout_return)

    def check_functioning(self) -> None:
        """Raise a `UserError` with the reason, if no run has a hierarchy that can function."""
        if self.best.stopped != NONE_FUNCTIONS:
            return
        if any(run.diverged for run in self.runs):
            cause = "values diverged. Look for rewards that are not finite, or lower learning rates"
        else:
            cause = "every root met a state in which none of its children could run"
        where = f" The records are in {self.folder}." if self.folder else ""
        raise UserError(f"No hierarchy can function: {cause}.{where}")

    def policy(self, run: int | None = None, **options: Any) -> "Policy":
        """A run's champion, by default the best. The options are those of `load_policy`."""
        from jaxmaxq.runs.policy import load_policy

        run = self.runs.index(self.best) if run is None else run
        if self.champions is not None:
            return self.champions.policy(run, **options)
        assert self.folder is not None
        return load_policy(self.folder, run, **options)

    def sweep_table(self) -> list[dict[str, Any]]:
        """A row for each point of the sweep, with means over seeds and their standard errors."""
        points: dict[str, list[RunResult]] = {}
        for run in self.runs:
            points.setdefault(repr(run.sweep), []).append(run)
        rows = []
        for runs in points.values():
            rows.append({**runs[0].sweep, "runs": len(runs)})
            for name in SCORES:
                values = [getattr(run, name) for run in runs]
                error = statistics.stdev(values) / len(runs) ** 0.5 if len(runs) > 1 else None
                rows[-1] |= {name: statistics.fmean(values), f"{name}_error": error}
        return rows

    def to_dict(self) -> dict[str, Any]:
        totals = ("env_steps", "train_seconds", "compile_seconds", "fitness")
        runs = [asdict(run) | {"hierarchy": run.hierarchy.to_dict()} for run in self.runs]
        return {name: getattr(self, name) for name in totals} | {"runs": runs}

    def write(self, summary: Path, sweep: Path) -> None:
        if self.runs[0].sweep:
            rows = self.sweep_table()
            with replacing(sweep) as file:
                writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
                writer.writeheader()
                writer.writerows(rows)
        with replacing(summary) as file:
            file.write(json.dumps(self.to_dict(), indent=1, ensure_ascii=False) + "\n")

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """A finished run's results. None of its task's code is run."""
        path = expanded(folder) / "summary.json"
        try:
            data = json.loads(path.read_bytes())
            runs = [RunResult(**r | {"hierarchy": Hierarchy(r["hierarchy"])}) for r in data["runs"]]
            return cls(**data | {"runs": runs, "folder": path.parent})
        except (OSError, ValueError, KeyError, TypeError):
            fix = "Resuming the run writes it anew."
            raise UserError(f"{path} is missing or damaged. {fix}") from None

    def __str__(self) -> str:
        return "\n".join([*self._overview(), *_champion(self.best), *self._faults()])

    def _overview(self) -> list[str]:
        points = self.sweep_table()
        if self.runs[0].sweep:
            swept = self.runs[0].sweep
            rows = [{key: row[key] for key in swept} | _means(row) for row in points]
            return [*_table(rows), ""]
        if len(self.runs) == 1:
            return []
        columns = "seed", "generations", *SCORES, "stopped"
        rows = [{name: getattr(run, name) for name in columns} for run in self.runs]
        lines = _table(rows[:MOST_RUNS_SHOWN]) + ["..."] * (len(rows) > MOST_RUNS_SHOWN)
        means = _scores(points[0]["heldout_steps"], points[0]["heldout_return"])
        return [*lines, f"Mean of {len(rows)} runs: {means}", ""]

    def _faults(self) -> list[str]:
        counts = {
            "Held-out lifetimes in which it could not function": self.best.heldout_failures,
            "Individuals whose values diverged, and which ranked last": sum(
                run.diverged for run in self.runs
            ),
            "Runs in which no hierarchy could function": sum(
                run.stopped == NONE_FUNCTIONS for run in self.runs
            ),
        }
        return [f"{what}: {count}" for what, count in counts.items() if count]


def _champion(run: RunResult) -> list[str]:
    point = "".join(f", {key}={value}" for key, value in run.sweep.items())
    return [
        f"Champion of seed {run.seed}{point}, generation {run.generations} ({run.stopped}):",
        str(run.hierarchy),
        f"Held out: {_scores(run.heldout_steps, run.heldout_return)}",
    ]


def _means(point: dict[str, Any]) -> dict[str, str]:
    """A row of the sweep's table, with each standard error beside its mean."""
    means = {}
    for name in SCORES:
        error = point[f"{name}_error"]
        means[name] = f"{point[name]:.2f}" + ("" if error is None else f" ± {error:.2f}")
    return means


def _scores(steps: float, returned: float) -> str:
    return f"{steps:.1f} steps and a return of {returned:.2f} per trial"


def _table(rows: list[dict[str, Any]]) -> list[str]:
    def text(name: str, value: object) -> str:
        return f"{value:.2f}" if name in SCORES and isinstance(value, float) else str(value)

    cells = [list(rows[0]), *([text(*pair) for pair in row.items()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in cells]
