"""Training from start to finish: the one call behind `python -m jaxmaxq.train`."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from jaxmaxq.errors import UserError
from jaxmaxq.runs import cluster, layers
from jaxmaxq.runs.evaluation import summarize
from jaxmaxq.runs.folder import Folder
from jaxmaxq.runs.interrupts import Stopped, reclaiming_sigterm
from jaxmaxq.runs.layers import Layer
from jaxmaxq.runs.loop import Loop
from jaxmaxq.runs.progress import Display, Standing
from jaxmaxq.runs.results import Result
from jaxmaxq.runs.setup import split_task
from jaxmaxq.runs.starting import Start, new_run, resumed_run
from jaxmaxq.task.task import Task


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
        out: A folder for the records, checkpoints and report. Without one, nothing is written.
        resume: Go on with the run in `out`.
        progress: Show progress on standard error.
        on_generation: Called after each generation, as `TensorBoard(folder)` may be.
        **settings: As in the file, over which they win: `runs=4, evolution={"generations": 10}`.
    """
    task_object, given = split_task(task, settings)
    from_file = [] if config is None else [layers.from_file(Path(config))]
    result = train([*from_file, given], task_object, out, resume, progress, on_generation)
    if progress and result.warning and cluster.is_leader():
        Display(False).tell(result.warning)
    return result


def train(
    given: Sequence[Layer],
    task: Task | None,
    out: str | Path | None,
    resume: bool,
    progress: bool = True,
    on_generation: Callable[[Standing], None] | None = None,
) -> Result:
    """`evolve`, with its settings as layers."""
    folder = None if out is None else Folder(out)
    display = Display(progress and cluster.is_leader())
    with reclaiming_sigterm(), display, _starting(folder, resume, given, task, display) as start:

        def announce(standing: Standing) -> None:
            display.update(standing, start.setup.task.fitness)
            if on_generation is not None:
                on_generation(standing)

        loop = Loop(start)
        try:
            snapshot = loop.run(announce)
        except Stopped as stop:
            again = "To go on: jaxmaxq train --resume --out"
            how = f" {again} {shlex.quote(str(folder.path))}" if folder else ""
            raise Stopped(stop.number, f"{stop}{how}") from None
        display.stage("Scoring on held-out trials")
        result = replace(
            summarize(start.setup, start.engine, snapshot),
            train_seconds=loop.facts.train_seconds,
            compile_seconds=loop.facts.compile_seconds,
            folder=folder.path if folder else None,
        )
        result = start.recorder.conclude(result)
        if folder and cluster.is_leader():
            display.stage("Writing the report")
            _write_report(result, folder, display)
        return result


def _write_report(result: Result, folder: Folder, display: Display) -> None:
    try:
        replace(result, write_records=None).report().save(folder.report)  # they are on the disk
    except Exception as error:  # the run is saved, and must not be lost for its report
        again = f"To try again: jaxmaxq report {shlex.quote(str(folder.path))}"
        display.tell(f"The run is saved, but its report failed ({error!r}). {again}")


def _starting(
    folder: Folder | None, resume: bool, given: Sequence[Layer], task: Task | None, display: Display
) -> AbstractContextManager[Start]:
    if resume:
        if folder is None:
            raise UserError("To resume, name the run's folder with --out.")
        if cluster.anywhere([folder.holds_run()])[0]:  # all agree before the leader writes
            return resumed_run(folder, given, task, display)
        if task is None and not any(layer.values for layer in given):
            raise UserError(f"{folder.path} holds no run to resume. Give settings to start one.")
    return new_run(folder, given, task, display)
