"""A run's folder: who may write to it, and which settings may resume it."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from jaxmaxq.errors import UserError
from jaxmaxq.runs import checkpoints, layers
from jaxmaxq.runs.checkpoints import Checkpoint
from jaxmaxq.runs.layers import Layer

MAY_RISE = "evolution.generations", "evolution.max_env_steps"
MAY_CHANGE = "checkpoint.every_seconds", "checkpoint.keep", "compute.threads"


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        self.config = self.path / "config.yaml"
        self.records = self.path / "generations.csv"
        self.summary = self.path / "summary.json"
        self.sweep = self.path / "sweep.csv"
        self.checkpoints = self.path / "checkpoints"

    def holds_run(self) -> bool:
        files = self.config, self.records, self.summary, self.sweep, self.checkpoints
        return any(path.exists() for path in files)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be its only writer. The system drops the lock when a process dies, however it dies."""
        with self.writing():
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock = filelock.FileLock(self.path / ".lock").acquire(blocking=False)
            except filelock.Timeout:
                raise UserError(f"Another process is writing to {self.path}.") from None
        with lock:
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            safe = " Its last checkpoint is intact." if any(self.checkpoints.glob("[0-9]*")) else ""
            raise UserError(
                f"Cannot write to {self.path}: {error.strerror or error}.{safe}"
            ) from None

    def recover(self, tell: Callable[[str], None]) -> Checkpoint | None:
        """The newest sound checkpoint, for the holder of the lock. Damaged ones are moved aside."""

        def move_aside(path: Path, fault: str) -> None:
            moved = checkpoints.move_aside(path)
            tell(f"Checkpoint {path.name} is damaged ({fault}). It is now {moved}.")

        with self.writing():
            return checkpoints.newest(self.checkpoints, move_aside)

    def read(self) -> Checkpoint:
        """The newest sound checkpoint, for a reader. Nothing is changed."""

        def warn(path: Path, fault: str) -> None:
            warnings.warn(f"Skipping the damaged checkpoint {path} ({fault}).", stacklevel=2)

        if (checkpoint := checkpoints.newest(self.checkpoints, warn)) is None:
            fault = (
                "holds no run with a sound checkpoint" if self.path.exists() else "does not exist"
            )
            raise UserError(f"{self.path} {fault}.")
        return checkpoint

    def stored_settings(self, checkpoint: Checkpoint | None) -> Layer:
        """`config.yaml`, in which the user may have raised a limit, or else the checkpoint's."""
        if checkpoint is None or self.config.exists():
            return layers.from_file(self.config)
        return layers.from_mapping(checkpoint.facts.config, str(self.checkpoints))


def forbidden_changes(before: dict[str, Any], after: dict[str, Any]) -> list[str]:
    """The differences between two resolved configs that a resumed run cannot have."""
    old, new = layers.from_mapping(before).values, layers.from_mapping(after).values
    found = []
    for key in {**old, **new}:
        a, b = old.get(key), new.get(key)
        risen = key in MAY_RISE and (b is None or (a is not None and b >= a))
        moved = key == "task.name" and Path(str(a)).name == Path(str(b)).name
        if a != b and not (risen or moved or key in MAY_CHANGE):
            found += _changes(key, a, b)
    if not found and list(before["sweep"]) != list(after["sweep"]):
        found.append("the sweep's settings are in another order")
    return found


def _changes(key: str, old: Any, new: Any) -> list[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        return [
            line for k in {**old, **new} for line in _changes(f"{key}.{k}", old.get(k), new.get(k))
        ]
    return [f"{key} was {old}, and is {new}"] * (old != new)
