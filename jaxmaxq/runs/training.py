"""Training from start to finish: the one call behind `python -m jaxmaxq.train`."""

import importlib
import signal
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
import psutil

from jaxmaxq.errors import UserError
from jaxmaxq.files import write_yaml
from jaxmaxq.runs import checkpoints, cluster, identity, layers
from jaxmaxq.runs.checkpoints import Checkpoint, Facts
from jaxmaxq.runs.engine import Engine
from jaxmaxq.runs.evaluation import summarize
from jaxmaxq.runs.folder import Folder, forbidden_changes
from jaxmaxq.runs.interrupts import Interrupts, Stopped
from jaxmaxq.runs.jobs import pick
from jaxmaxq.runs.layers import Layer
from jaxmaxq.runs.population import Populations, Snapshot, first_snapshot
from jaxmaxq.runs.progress import Display, Standing
from jaxmaxq.runs.records import write_csv
from jaxmaxq.runs.results import Result
from jaxmaxq.runs.reuse import starting_memories
from jaxmaxq.runs.setup import Setup, resolve, split_task
from jaxmaxq.task.task import Task

HOST_COPIES = 3
"""Of all weights: this generation's, the next's, and a checkpoint's."""

SAVING_SHARE = 0.05
"""By default, large checkpoints are spaced out to take at most this share of the time."""


def evolve(
    task: Task | str | Mapping[str, Any] | None = None,
    *,
    config: str | Path | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    progress: bool = True,
    on_generation: Callable[[Standing], None] | None = None,
    **settings: Any,
) -> Result:
    """Evolve hierarchies for a task, and score each run's champion on held-out trials.

    Args:
        task: A `Task`, a task's name, or its settings, such as `{"name": "taxi", "rainy": True}`.
        config: A YAML file of settings.
        out: A folder for the records and checkpoints. Without one, nothing is written.
        resume: Go on with the run in `out`.
        progress: Show progress on standard error.
        on_generation: Called after each generation.
        **settings: As in the file, over which they win: `runs=4, evolution={"generations": 10}`.
    """
    task_object, given = split_task(task, settings)
    from_file = [] if config is None else [layers.from_file(Path(config))]
    return train([*from_file, given], task_object, out, resume, progress, on_generation)


def train(
    given: Sequence[Layer],
    task: Task | None,
    out: str | Path | None,
    resume: bool,
    progress: bool = True,
    on_generation: Callable[[Standing], None] | None = None,
) -> Result:
    folder = None if out is None else Folder(out)
    resuming = resume and folder is not None and folder.holds_run()
    if resume and folder is None:
        raise UserError("To resume, name the run's folder with --out.")
    if resume and not resuming and task is None and not any(layer.values for layer in given):
        raise UserError(f"{out} holds no run to resume. Give settings to start one there.")
    with ExitStack() as held:
        display = Display(progress and cluster.is_leader())
        if folder is not None and resuming:
            setup, description, checkpoint = _reopen(folder, given, task, display, held)
        else:
            setup, checkpoint = resolve(given, task), None
            description = identity.identify(setup)
            _check_memory(setup)
            if folder is not None and cluster.is_leader():
                held.enter_context(folder.locked())
                if folder.holds_run():
                    raise UserError(
                        f"{out} holds a run already. Add --resume, or choose another folder."
                    )
        held.enter_context(display)
        training = _Training(setup, description, checkpoint, folder, display)
        return training.run(on_generation or (lambda standing: None))


def _reopen(
    folder: Folder, given: Sequence[Layer], task: Task | None, display: Display, held: ExitStack
) -> tuple[Setup, dict[str, Any], Checkpoint | None]:
    if cluster.is_leader():
        held.enter_context(folder.locked())
        checkpoint = folder.recover(display.tell)
    else:
        checkpoint = checkpoints.newest(folder.checkpoints, lambda path, fault: None)
    stored = folder.stored_settings(checkpoint)
    setup = resolve(given, task, stored)
    description = identity.identify(setup)
    before = layers.merge([stored]) if checkpoint is None else checkpoint.facts.config
    changes = forbidden_changes(before, setup.config.to_dict())
    if checkpoint is not None:
        changes = changes or identity.differences(checkpoint.facts.task, description)
    if changes:
        raise UserError(
            f"Cannot resume {folder.path}, as it would be another run:\n  " + "\n  ".join(changes)
        )
    _check_memory(setup)
    if checkpoint is None and cluster.is_leader():
        display.tell(f"{folder.path} has no sound checkpoint, so its run starts over.")
    return setup, description, checkpoint


def _check_memory(setup: Setup) -> None:
    needed = HOST_COPIES * (setup.individuals + len(setup.runs)) * setup.model.bytes_each
    if needed > (present := psutil.virtual_memory().total):
        raise UserError(
            f"{setup.individuals:,} individuals need about {needed / 2**30:,.0f} GiB, "
            f"and this machine has {present / 2**30:.0f}. "
            "Lower `runs` or evolution.population."
        )


class _Training:
    """The loop over generations, with its clock and its checkpoints."""

    def __init__(
        self,
        setup: Setup,
        description: dict[str, Any],
        checkpoint: Checkpoint | None,
        folder: Folder | None,
        display: Display,
    ) -> None:
        self._setup, self._folder, self._display = setup, folder, display
        self._writes = folder is not None and cluster.is_leader()
        own = cluster.own_share(len(setup.runs))
        runs = setup.runs[own]
        display.stage("Compiling")
        self._engine = Engine(
            setup.model, setup.config.compute, setup.individuals // jax.process_count()
        )
        past = Facts({}, {}, 0, 0.0, 0.0) if checkpoint is None else checkpoint.facts
        self._facts = past._replace(
            config=setup.config.to_dict(),
            task=description,
            compile_seconds=past.compile_seconds + self._engine.compile_seconds,
        )
        self._saved_round = None if checkpoint is None else past.rounds
        if checkpoint is None:
            display.stage("Pretraining skills" if setup.task.pretraining else "Starting")
            start = first_snapshot(setup, runs, *starting_memories(setup, runs, self._engine))
        else:
            start = pick(checkpoint.snapshot(setup.model), own)
        self._populations = Populations(setup, runs, self._engine, start)

    def run(self, on_generation: Callable[[Standing], None]) -> Result:
        folder, every = self._folder, self._setup.config.checkpoint.every_seconds
        standing = self._standing(0.0)
        if folder is not None and self._writes:
            importlib.import_module("orbax.checkpoint")  # slow, and no part of training's time
            with folder.writing():
                write_yaml(folder.config, self._facts.config)
                if standing.runs_left:
                    folder.summary.unlink(missing_ok=True)
        self._clock = time.perf_counter()
        next_save = self._clock + every
        with Interrupts() as interrupts:
            stop = False
            while standing.runs_left and not stop:
                before, began = self._populations.generations, time.perf_counter()
                if jax.process_count() > 1:  # processes stop together, between generations
                    self._populations.advance()
                elif interrupts.received is None:
                    with interrupts.allowed():
                        self._populations.advance()
                advanced = self._populations.generations is not before
                advanced, stop, due = cluster.anywhere(
                    [advanced, interrupts.received is not None, time.perf_counter() >= next_save]
                )
                if advanced:
                    self._tick(rounds=1)
                    standing = self._standing(time.perf_counter() - began)
                    self._display.update(standing, self._setup.task.fitness)
                    on_generation(standing)
                if due and standing.runs_left and folder is not None:
                    began = time.perf_counter()
                    self._save()
                    took = time.perf_counter() - began
                    next_save = (
                        began + took + (max(every, took / SAVING_SHARE) if every >= 60 else every)
                    )
            snapshot = self._save()
            if stop or interrupts.received is not None:
                resume = f" Go on with --resume --out {folder.path}" if folder else ""
                message = f"Stopped after generation {standing.generation}.{resume}"
                raise Stopped(interrupts.received or signal.SIGTERM, message)
        return self._finish(snapshot)

    def _tick(self, rounds: int = 0) -> None:
        facts, last, self._clock = self._facts, self._clock, time.perf_counter()
        seconds = facts.train_seconds + self._clock - last
        self._facts = facts._replace(rounds=facts.rounds + rounds, train_seconds=seconds)

    def _standing(self, last_seconds: float) -> Standing:
        populations, measure = self._populations, self._setup.task.fitness
        best = np.fmax.reduce(populations.latest().fitness(measure), axis=1)
        own = populations.generations, populations.left(), populations.env_steps, best
        generations, left, steps, best = cluster.gather(own, len(self._setup.runs))
        going = int(np.count_nonzero(left))
        return Standing(
            generation=int(generations.max()),
            generations_left=int(left.max()),
            runs_left=going,
            best_fitness=float(np.fmax.reduce(best)) * (-1 if measure == "steps" else 1),
            env_steps=int(steps.sum()),
            train_seconds=self._facts.train_seconds,
            seconds_left=last_seconds * float(left.sum()) / max(going, 1),
        )

    def _save(self) -> Snapshot:
        setup, folder, runs = self._setup, self._folder, len(self._setup.runs)
        longest = cluster.gather(self._populations.generations, runs).max()
        snapshot = cluster.gather(self._populations.snapshot(longest), runs)
        if folder is not None and self._writes:
            is_new = self._facts.rounds != self._saved_round
            with folder.writing():
                if is_new:
                    checkpoints.save(
                        folder.checkpoints, self._facts, snapshot, setup.config.checkpoint.keep
                    )
                seeds = [run.seed for run in setup.runs]
                write_csv(
                    folder.records, snapshot.records, seeds, setup.task.graph, setup.task.fitness
                )
            self._saved_round = self._facts.rounds
            self._tick()
        return snapshot

    def _finish(self, snapshot: Snapshot) -> Result:
        folder = self._folder
        result = replace(
            summarize(self._setup, self._engine, snapshot),
            train_seconds=self._facts.train_seconds,
            compile_seconds=self._facts.compile_seconds,
            folder=folder.path if folder else None,
        )
        if folder is not None and self._writes:
            with folder.writing():
                result.write(folder.summary, folder.sweep)
        return result
