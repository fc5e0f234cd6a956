"""What training has found, and `summary.json`, which holds the same."""

import json
import statistics
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from jaxmaxq.base.arrays import Mask
from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import expanded
from jaxmaxq.config.setup import Setup
from jaxmaxq.policy.policy import Champions
from jaxmaxq.search.stopping import NONE_FUNCTIONS
from jaxmaxq.storage.checkpoints import Metadata
from jaxmaxq.storage.generations_csv import load_records
from jaxmaxq.task.hierarchy import Hierarchy
from jaxmaxq.task.task import SIGNS

if TYPE_CHECKING:  # it is slow to import
    from pandas import DataFrame

SCORES = "heldout_steps", "heldout_return"
NO_REWARD, LIKE_RANDOM = "never reached a reward", "did no better than random play"
ADVICE = {
    NO_REWARD: "Check that a reward or the end can be reached within the step limit.",
    LIKE_RANDOM: "Check that the inputs show all that the choices depend on.",
}
REMEDIES = (
    "Then try a larger evolution.max_env_steps, rewards for steps on the way, or subtasks with "
    "nearer goals."
)


@dataclass(frozen=True)
class RunResult:
    """One evolution and its champion. Held-out scores are those of the policy as it is loaded.

    The last six may be None in the summary of an older run.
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
    heldout_terminated: float | None = None  # the share of trials that were not truncated

    @property
    def point(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in self.sweep.items())

    @property
    def functions(self) -> bool:
        return self.stopped != NONE_FUNCTIONS


@dataclass(frozen=True)
class Summary:
    """All the runs of one call. `Result` adds its policies, its report and how it prints.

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
    champions: Champions | None = field(default=None, repr=False, compare=False)
    write_records: Callable[[Path], None] | None = field(default=None, repr=False, compare=False)

    @property
    def best(self) -> RunResult:
        """The best run. It is chosen on other trials than those of its held-out score."""
        return self.runs[self.ranking()[0]]

    @property
    def warning(self) -> str | None:
        """That even the best run has learned nothing of use, and what to try."""
        best, figures = self.best, ""
        if best.shortfall is None:
            return None
        who = "This run" if len(self.runs) == 1 else "Even the best run"
        if best.shortfall == LIKE_RANDOM:
            own = getattr(best, f"heldout_{self.fitness}")
            figures = f" ({self.fitness} per trial: {own:.4g}, against {best.random_score:.4g})"
        return f"{who} {best.shortfall}{figures}. {ADVICE[best.shortfall]} {REMEDIES}"

    def faults(self) -> list[str]:
        best, diverged = self.best, sum(run.diverged for run in self.runs)
        failed = sum(not run.functions for run in self.runs)
        counts = {
            "Held-out lifetimes in which the champion could not function": best.heldout_failures,
            "Individuals whose values diverged, and which ranked last": diverged,
            "Runs in which no hierarchy could function": failed,
        }
        for shortfall in ADVICE if len(self.runs) > 1 else ():
            counts[f"Runs that {shortfall}"] = sum(run.shortfall == shortfall for run in self.runs)
        return [f"{what}: {count}" for what, count in counts.items() if count]

    def ranking(self) -> list[int]:
        """The numbers of the runs, from the best to the worst. Any that failed come last."""

        def cost(number: int) -> tuple[bool, int, float]:
            run = self.runs[number]
            own = getattr(run, f"heldout_{self.fitness}")
            score = own if run.choosing_score is None else run.choosing_score
            return not run.functions, run.heldout_failures, -SIGNS[self.fitness] * score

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

    def records(self) -> "DataFrame":
        """`generations.csv` as a pandas table, even if the run had no folder."""
        if self.write_records is None:
            assert self.folder is not None
            return load_records(self.folder)
        with tempfile.TemporaryDirectory() as folder:
            self.write_records(Path(folder, "generations.csv"))
            return load_records(folder)

    def timed(self, like: "Metadata | Summary") -> Self:
        return replace(self, train_seconds=like.train_seconds, compile_seconds=like.compile_seconds)

    def points(self) -> dict[str, list[int]]:
        """The numbers of the runs at each point of the sweep. Without one, they are all at ""."""
        points: dict[str, list[int]] = {}
        for number, run in enumerate(self.runs):
            points.setdefault(run.point, []).append(number)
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


def stored_summary(folder: Path) -> Summary | None:
    """None if the run is unfinished, or its summary is damaged."""
    with suppress(UserError):
        return Summary.load(folder)
    return None


def greedy_as_in(summary: Summary, setup: Setup) -> Mask:
    """[R] Who does not explore: as the setup says, or else as each champion was scored."""
    chosen = [run.greedy if setup.greedy is None else setup.greedy for run in summary.runs]
    return np.array([greedy is not False for greedy in chosen])
