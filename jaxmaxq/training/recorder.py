"""Keeps a run's folder up to date: when to save, and what goes with a checkpoint."""

import importlib
import time

from jaxmaxq.base.files import write_json, write_table
from jaxmaxq.config.setup import Setup
from jaxmaxq.search.records import Snapshot
from jaxmaxq.storage import checkpoints
from jaxmaxq.storage.checkpoints import Checkpoint, Metadata
from jaxmaxq.storage.folder import Folder
from jaxmaxq.storage.generations_csv import write_csv
from jaxmaxq.training.summary import Summary, stored_summary

USUAL_SECONDS, SAVING_SHARE = 60.0, 0.05
"""By default, checkpoints are this far apart, or further if they took more of the time."""


class Recorder:
    """At once, it makes the records agree with any `checkpoint` that the run resumes from."""

    def __init__(self, setup: Setup, folder: Folder, checkpoint: Checkpoint | None) -> None:
        self._setup, self._folder = setup, folder
        self._saved_round = checkpoint and checkpoint.metadata.rounds
        if checkpoint:
            with folder.writing():
                write_csv(setup, checkpoint.stored.records, folder.records)

    def begin(self) -> None:
        """More generations are to come, so any earlier conclusions no longer hold."""
        importlib.import_module("orbax.checkpoint")  # slow, and no part of training's time
        with self._folder.writing():
            for path in self._folder.conclusions:
                path.unlink(missing_ok=True)
        self._wait(0.0)

    def is_due(self) -> bool:
        return time.perf_counter() >= self._next_save

    def save(self, metadata: Metadata, snapshot: Snapshot) -> None:
        """The checkpoint comes first, as the records can be written again from it."""
        if metadata.rounds != self._saved_round:
            began, keep = time.perf_counter(), self._setup.config.checkpoint.keep
            with self._folder.writing():
                checkpoints.save(self._folder.checkpoints, metadata, snapshot, keep)
                self._saved_round = metadata.rounds
                write_csv(self._setup, snapshot.records, self._folder.records)
            self._wait(time.perf_counter() - began)

    def conclude(self, summary: Summary) -> Summary:
        """A run that was finished already keeps its times, so that its files stay as they were."""
        summary = summary.timed(stored_summary(self._folder.path) or summary)
        with self._folder.writing():
            if summary.runs[0].sweep:
                write_table(self._folder.sweep, summary.sweep_table())
            write_json(self._folder.summary, summary.to_dict(), indent=1, allow_nan=True)
        return summary

    def _wait(self, last_took: float) -> None:
        chosen = self._setup.config.checkpoint.every_seconds
        seconds = max(USUAL_SECONDS, last_took / SAVING_SHARE) if chosen is None else chosen
        self._next_save = time.perf_counter() + seconds
