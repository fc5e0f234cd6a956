"""A run's folder: what is in it, and who may write to it."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

import filelock

from jaxmaxq.base.errors import UserError, suggest
from jaxmaxq.base.files import expanded, move_aside, remove_partial_copies
from jaxmaxq.base.yaml_files import write_yaml
from jaxmaxq.config import layers
from jaxmaxq.config.layers import Layer
from jaxmaxq.config.settings import MAY_CHANGE, MAY_RISE
from jaxmaxq.storage import checkpoints
from jaxmaxq.storage.checkpoints import Checkpoint

SIGNATURE = "# The settings of a jaxmaxq run."
HEADER = f"""{SIGNATURE}
# To repeat it:  jaxmaxq train config.yaml
# To extend it:  raise max_env_steps or generations, and then  jaxmaxq train --resume --out .
"""


class Folder:
    def __init__(self, path: str | Path) -> None:
        self.path, self._name = expanded(path), Path(path)
        self.config = self.path / "config.yaml"
        self.records = self.path / "generations.csv"
        self.summary = self.path / "summary.json"
        self.sweep = self.path / "sweep.csv"
        self.report = self.path / "report.html"
        self.conclusions = [self.summary, self.sweep, self.report]  # of a finished run alone
        self.checkpoints = self.path / "checkpoints"
        self.marks = self.path / "marks.json"  # of a run that `compare` trains
        self.index = self.path / "run-folders.json"  # of a `Group`
        self._lock = self.path / ".lock"

    def holds_run(self) -> bool:
        """A user's own `config.yaml` or `checkpoints` make no run."""
        if self.config.is_file():
            with self.config.open("rb") as file:
                if SIGNATURE.encode() in file.read(200):
                    return True
        return self.index.is_file() or checkpoints.any_in(self.checkpoints)

    def check_vacant(self) -> None:
        """Other files may stay beside a new run, but none that it would replace."""
        if self.holds_run():
            fix = "Add --resume to go on with it, or choose another folder."
            raise UserError(f"{self.path} holds a run already. {fix}")
        for path in (self.config, self.records, *self.conclusions, self.checkpoints):
            if path.exists():
                raise UserError(f"A run would replace {path}. Choose another folder.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be its only writer. The system drops the lock when a process dies, however it dies.

        A folder that is made here, and is still empty at the end, goes again.
        """
        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"{self.path} is a file, and a run needs a folder.")
        made = list(takewhile(lambda path: not path.exists(), [self.path, *self.path.parents]))
        with self.writing():
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock = filelock.FileLock(self._lock).acquire(blocking=False)
            except filelock.Timeout:
                raise UserError(f"Another process is writing to {self.path}.") from None
        with lock:
            try:
                yield
            finally:
                with suppress(OSError):
                    if not self.holds_run():
                        self._lock.unlink()
                        for path in made:
                            path.rmdir()

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            safe = " Its last checkpoint is intact." * checkpoints.any_in(self.checkpoints)
            cause = error.strerror or error
            raise UserError(f"Cannot write to {self._name}: {cause}.{safe}") from None

    def write_config(self, config: dict[str, Any]) -> None:
        with self.writing():
            write_yaml(self.config, config, HEADER)

    def repair(self, tell: Callable[[str], None]) -> Checkpoint | None:
        """For the holder of the lock: the newest sound checkpoint. Damage is moved aside."""

        def set_aside(path: Path, fault: str) -> None:
            tell(f"{path} is damaged ({fault}). It is now {move_aside(path, 'damaged')}.")

        with self.writing():
            for path in (self.config, self.records, *self.conclusions):
                remove_partial_copies(path)
            checkpoint = checkpoints.newest(self.checkpoints, set_aside)
            if checkpoint is not None and self.config.exists():  # the checkpoint has a copy
                try:
                    layers.from_file(self.config)
                except UserError as fault:
                    set_aside(self.config, str(fault).rstrip("."))
        return checkpoint

    def start_over(self, tell: Callable[[str], None]) -> None:
        if self.records.exists() or self.checkpoints.exists():
            tell(f"{self.path} has no sound checkpoint, so its run starts over.")
        with self.writing():
            for path in filter(Path.exists, [self.records, *self.conclusions]):
                tell(f"The old {path.name} is now {move_aside(path, 'old')}.")

    def check_single(self) -> None:
        """Refuse the folder of a comparison, or of a sweep over tasks."""
        if self.index.is_file():
            inner = sorted(str(self._name / x.name) for x in self.path.iterdir() if x.is_dir())
            raise UserError(f"{self._name} holds several run folders. {suggest('', inner)}")

    def read(self) -> Checkpoint:
        """For a reader: the newest sound checkpoint. Nothing is changed."""

        def warn(path: Path, fault: str) -> None:
            warnings.warn(f"Skipping {path}, which is damaged ({fault}).", stacklevel=2)

        if not self.path.exists():
            raise UserError(f"{self.path} does not exist.")
        self.check_single()
        if (checkpoint := checkpoints.newest(self.checkpoints, warn)) is None:
            fault = "has no sound checkpoint" if self.holds_run() else "holds no run"
            raise UserError(f"{self.path} {fault}.")
        return checkpoint

    def written_settings(self) -> Layer:
        """What `config.yaml` says now. Its user may have edited it."""
        return layers.from_file(self.config, is_stored=True) if self.config.exists() else Layer({})

    def stored_settings(self, checkpoint: Checkpoint) -> Layer:
        """The checkpoint's, with the limits and the place of the task's file from `config.yaml`."""
        stored = layers.as_stored(checkpoint.metadata.config, str(self.config))
        with suppress(UserError):
            written = self.written_settings().values
            editable = written.keys() & {"task.name", *MAY_RISE, *MAY_CHANGE}
            edited = stored._replace(values=stored.values | {k: written[k] for k in editable})
            layers.to_config([edited])
            return edited
        return stored
