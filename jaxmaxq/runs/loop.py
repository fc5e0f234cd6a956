"""One generation after another, until every run has stopped or a signal comes."""

import signal
import time
from collections.abc import Callable
from contextlib import nullcontext

import jax
import numpy as np

from jaxmaxq.evolution.selection import at, ranking
from jaxmaxq.runs import cluster
from jaxmaxq.runs.interrupts import Interrupts, Stopped
from jaxmaxq.runs.progress import Standing
from jaxmaxq.runs.snapshot import Snapshot
from jaxmaxq.runs.starting import Start


class Loop:
    """Every process of a cluster goes through it in step.

    Attributes:
        facts: With the generations and the time so far.
    """

    def __init__(self, start: Start) -> None:
        self.facts, self._setup = start.facts, start.setup
        self._populations, self._recorder = start.populations, start.recorder
        self._interrupts, self._is_alone = Interrupts(), jax.process_count() == 1

    def run(self, on_generation: Callable[[Standing], None]) -> Snapshot:
        """The last state, which is saved. After a signal it is saved too, and `Stopped` raised."""
        standing = self._standing(0.0)
        if standing.runs_left:
            self._recorder.begin()
        self._clock = time.perf_counter()
        with self._interrupts.deferred():
            while standing.runs_left and not self._signalled():
                try:
                    standing = self._generation() or standing
                    if self._interrupts.received is None:
                        on_generation(standing)
                except Exception:
                    if self._is_alone:  # the others would not join in
                        self._save()
                    raise
                if standing.runs_left and cluster.anywhere([self._recorder.is_due()])[0]:
                    self._save()
            snapshot = self._save()
            if self._signalled():
                number = self._interrupts.received or signal.SIGTERM
                raise Stopped(number, f"Stopped after generation {standing.generation}.")
        return snapshot

    def _signalled(self) -> bool:
        return cluster.anywhere([self._interrupts.received is not None])[0]

    def _generation(self) -> Standing | None:
        """None if a signal broke it off. A cluster stops only between generations."""
        before, began = self._populations.generations, time.perf_counter()
        with self._interrupts.allowed() if self._is_alone else nullcontext():
            self._populations.advance()
        if self._is_alone and np.array_equal(before, self._populations.generations):
            return None
        self._tick(rounds=1)
        return self._standing(time.perf_counter() - began)

    def _tick(self, rounds: int = 0) -> None:
        facts, last, self._clock = self.facts, self._clock, time.perf_counter()
        seconds = facts.train_seconds + self._clock - last
        self.facts = facts._replace(rounds=facts.rounds + rounds, train_seconds=seconds)

    def _standing(self, last_seconds: float) -> Standing:
        populations, measure = self._populations, self._setup.task.fitness
        latest = populations.latest()
        estimates = np.where(np.isfinite(latest.merit), latest.estimate, np.nan)
        best = at(estimates, ranking(latest.merit)[:, :1])[:, 0]
        own = populations.generations, populations.left(), populations.env_steps, best
        generations, left, steps, best = cluster.gather(own, len(self._setup.runs))
        going = int(np.count_nonzero(left))
        return Standing(
            generation=int(generations.max()),
            generations_left=int(left.max()),
            runs_left=going,
            best_fitness=float(np.fmax.reduce(best)) * (-1 if measure == "steps" else 1),
            env_steps=int(steps.sum()),
            train_seconds=self.facts.train_seconds,
            seconds_left=last_seconds * float(left.sum()) / max(going, 1),
        )

    def _save(self) -> Snapshot:
        runs = len(self._setup.runs)
        longest = cluster.gather(self._populations.generations, runs).max()
        snapshot = cluster.gather(self._populations.snapshot(longest), runs)
        self._recorder.save(self.facts, snapshot)
        self._tick()
        return snapshot
