"""The one generation loop: populations, with a clock, checkpoints and signals."""

import signal
import time
from collections.abc import Callable
from contextlib import nullcontext
from typing import NamedTuple

import jax
import numpy as np

from jaxmaxq.engine import cluster
from jaxmaxq.search.records import Snapshot
from jaxmaxq.search.selection import fittest
from jaxmaxq.storage.checkpoints import Metadata
from jaxmaxq.task.task import SIGNS
from jaxmaxq.training.heldout import summarize
from jaxmaxq.training.interrupts import Interrupts, Stopped
from jaxmaxq.training.populations import Generation, Populations
from jaxmaxq.training.recorder import Recorder
from jaxmaxq.training.summary import Summary


class Standing(NamedTuple):
    """Where training stands after a generation."""

    generation: int
    generations_left: int  # at most
    runs_left: int
    best_fitness: float  # mean steps or return of the best individual in any run's last generation
    env_steps: int
    train_seconds: float
    seconds_left: float  # at most, at the last generation's pace


class Loop:
    """Every process of a cluster goes through it in step. Only the leader has a `recorder`."""

    def __init__(self, populations: Populations, metadata: Metadata, recorder: Recorder | None):
        self.setup, self.populations, self.recorder = populations.setup, populations, recorder
        self._metadata = metadata
        self._snapshot: Snapshot | None = None
        self.listeners: list[Callable[[Standing], None]] = []  # called after every generation
        self.examiner: Callable[[Generation], None] | None = None  # before each is told; not timed
        self.standing = self._standing(0.0)
        if recorder and self.standing.runs_left:
            recorder.begin()
        self._clock = time.perf_counter()

    def run(self) -> None:
        """To the end. After a signal, the last whole generation is saved and `Stopped` raised."""
        populations, interrupts, is_alone = self.populations, Interrupts(), jax.process_count() == 1
        with interrupts.deferred():
            try:
                while self.standing.runs_left and not _signalled(interrupts):
                    generation = None  # in a cluster, this process's own runs may have stopped
                    with interrupts.allowed() if is_alone else nullcontext():
                        if populations.left().any():
                            generation = populations.evaluate(populations.ask())
                    if generation or not is_alone:
                        self.tell(generation)
            except Exception:
                if is_alone:  # the others would not join in
                    self.save()
                raise
            if _signalled(interrupts):
                self.save()
                number = interrupts.received or signal.SIGTERM
                raise Stopped(number, f"Stopped after generation {self.standing.generation}.")

    def tell(self, generation: Generation | None) -> None:
        """Finish a generation, and save if it is the last, or a checkpoint is due."""
        if generation and self.examiner:
            began = time.perf_counter()
            self.examiner(generation)
            self._clock += time.perf_counter() - began
        if generation:
            self.populations.tell(generation)
        self._metadata.rounds += 1
        self._snapshot, self.standing = None, self._standing(self._tick())
        for listener in self.listeners:
            listener(self.standing)
        is_due = cluster.anywhere(self.recorder is not None and self.recorder.is_due())
        if is_due or not self.standing.runs_left:
            self.save()
            self._tick()

    def save(self) -> Snapshot:
        """The state of all runs, which is in the folder by now if there is one."""
        if self._snapshot is None:
            own = self.populations.snapshot(self.standing.generation)
            self._snapshot = cluster.gather(own, len(self.setup.runs))
        if self.recorder:
            self.recorder.save(self._metadata, self._snapshot)
        return self._snapshot

    def summary(self) -> Summary:
        """Save, and score the champions so far. That of a finished run goes into its folder."""
        summary = summarize(self.setup, self.populations.engine, self.save()).timed(self._metadata)
        is_finished = not self.standing.runs_left
        return self.recorder.conclude(summary) if self.recorder and is_finished else summary

    def _tick(self) -> float:
        """Count the seconds since the last tick as training's, and return them."""
        last, self._clock = self._clock, time.perf_counter()
        self._metadata.train_seconds += self._clock - last
        return self._clock - last

    def _standing(self, last_seconds: float) -> Standing:
        populations, latest = self.populations, self.populations.latest
        best = np.where(np.isfinite(latest.merit), latest.estimate, np.nan)[fittest(latest.merit)]
        own = populations.generations, populations.left(), populations.env_steps, best
        generations, left, steps, best = cluster.gather(own, len(self.setup.runs))
        going = int(np.count_nonzero(left))
        return Standing(
            generation=int(generations.max()),
            generations_left=int(left.max()),
            runs_left=going,
            best_fitness=float(np.fmax.reduce(best)) * SIGNS[self.setup.task.fitness],
            env_steps=int(steps.sum()),
            train_seconds=self._metadata.train_seconds,
            seconds_left=last_seconds * float(left.sum()) / max(going, 1),
        )


def _signalled(interrupts: Interrupts) -> bool:
    return cluster.anywhere(interrupts.received is not None)
