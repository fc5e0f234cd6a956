"""Keeps a run's folder up to date: when to save, and what goes with a checkpoint."""

import importlib
import time
from contextlib import suppress
from dataclasses import replace

from jaxmaxq.errors import UserError
from jaxmaxq.runs import checkpoints
from jaxmaxq.runs.checkpoints import Facts
from jaxmaxq.runs.folder import Folder
from jaxmaxq.runs.generations_csv import write_csv
from jaxmaxq.runs.results import Result
from jaxmaxq.runs.setup import Setup
from jaxmaxq.runs.snapshot import Snapshot

USUAL_SECONDS, SAVING_SHARE = 60.0, 0.05
"""By default, checkpoints are this far apart, or further if they took more of the time."""


class Recorder:
    """Without a folder it writes nothing, as in every process but the leader."""

    def __init__(self, setup: Setup, folder: Folder | None) -> None:
        self._setup, self._folder = setup, folder
        self._saved_round: int | None = None
        self._wait(0.0)

    def go_back_to(self, facts: Facts, snapshot: Snapshot) -> None:
        """Make the records agree with the checkpoint that a run resumes from."""
        self._saved_round = facts.rounds
        self._write_records(snapshot)

    def begin(self) -> None:
        """More generations are to come, so any earlier conclusions no longer hold."""
        if folder := self._folder:
            importlib.import_module("orbax.checkpoint")  # slow, and no part of training's time
            with folder.writing():
                for path in folder.conclusions:
                    path.unlink(missing_ok=True)
        self._wait(0.0)

    def is_due(self) -> bool:
        return self._folder is not None and time.perf_counter() >= self._next_save

    def save(self, facts: Facts, snapshot: Snapshot) -> None:
        """The checkpoint comes first, as the records can be written again from it."""
        if (folder := self._folder) and facts.rounds != self._saved_round:
            began, keep = time.perf_counter(), self._setup.config.checkpoint.keep
            with folder.writing():
                checkpoints.save(folder.checkpoints, facts, snapshot, keep)
            self._saved_round = facts.rounds
            self._write_records(snapshot)
            self._wait(time.perf_counter() - began)

    def conclude(self, result: Result) -> Result:
        """A run that was finished already keeps its times, so that its files stay as they were."""
        if folder := self._folder:
            with suppress(UserError):
                old = Result.load(folder.path)
                times = old.train_seconds, old.compile_seconds
                result = replace(result, train_seconds=times[0], compile_seconds=times[1])
            with folder.writing():
                result.write(folder.summary, folder.sweep)
        return result

    def _write_records(self, snapshot: Snapshot) -> None:
        if folder := self._folder:
            with folder.writing():
                write_csv(self._setup, snapshot.records, folder.records)

    def _wait(self, last_took: float) -> None:
        chosen = self._setup.config.checkpoint.every_seconds
        seconds = max(USUAL_SECONDS, last_took / SAVING_SHARE) if chosen is None else chosen
        self._next_save = time.perf_counter() + seconds
