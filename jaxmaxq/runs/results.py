"""What training returns, and `summary.json`, which holds the same."""

import csv
import json
import statistics
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from jaxmaxq.errors import UserError
from jaxmaxq.files import replacing
from jaxmaxq.task.hierarchy import Hierarchy

if TYPE_CHECKING:
    from jaxmaxq.runs.policy import Champions, Policy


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
    """Attributes:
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
        if self.fitness == "steps":
            return min(self.runs, key=lambda run: run.heldout_steps)
        return max(self.runs, key=lambda run: run.heldout_return)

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
            for name in ("heldout_steps", "heldout_return"):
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
        path = Path(folder).expanduser() / "summary.json"
        try:
            data = json.loads(path.read_bytes())
            runs = [RunResult(**r | {"hierarchy": Hierarchy(r["hierarchy"])}) for r in data["runs"]]
            return cls(**data | {"runs": runs, "folder": path.parent})
        except (OSError, ValueError, KeyError, TypeError):
            raise UserError(
                f"{path} is missing or damaged. Resuming the run writes it anew."
            ) from None

    def __str__(self) -> str:
        lines = []
        if self.runs[0].sweep:
            lines += [*_table(self.sweep_table()), ""]
        elif len(self.runs) > 1:
            columns = "seed", "generations", "heldout_steps", "heldout_return", "stopped"
            shown = [{name: getattr(run, name) for name in columns} for run in self.runs[:32]]
            means = self.sweep_table()[0]
            lines += [*_table(shown), *["..."] * (len(self.runs) > len(shown))]
            lines += [
                f"Mean of {len(self.runs)} runs: "
                f"{_scores(means['heldout_steps'], means['heldout_return'])}",
                "",
            ]
        best = self.best
        point = "".join(f", {key}={value}" for key, value in best.sweep.items())
        lines.append(
            f"Champion of seed {best.seed}{point}, generation {best.generations} ({best.stopped}):"
        )
        lines += [
            str(best.hierarchy),
            f"Held out: {_scores(best.heldout_steps, best.heldout_return)}",
        ]
        if best.heldout_failures:
            lines.append(f"It could not function in {best.heldout_failures} held-out lifetimes.")
        if diverged := sum(run.diverged for run in self.runs):
            lines.append(f"Values diverged in {diverged} lifetimes, which ranked last.")
        return "\n".join(lines)


def _scores(steps: float, returned: float) -> str:
    return f"{steps:.1f} steps and a return of {returned:.2f} per trial"


def _table(rows: list[dict[str, Any]]) -> list[str]:
    def text(name: str, value: object) -> str:
        return "" if value is None else f"{value:.2f}" if name.startswith("heldout") else str(value)

    cells = [list(rows[0]), *([text(*pair) for pair in row.items()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in cells]
