"""Training from start to finish: of one task, or of each in a sweep."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import jax

from jaxmaxq.api.evolution import Evolution, requested, resumable, write_report
from jaxmaxq.api.progress import Display
from jaxmaxq.api.results import JoinedResult, Result
from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import write_json, write_table
from jaxmaxq.config.layers import Layer
from jaxmaxq.config.request import Request, TaskLike
from jaxmaxq.config.setup import resolve
from jaxmaxq.config.task_sweeps import SweptTask, swept_tasks
from jaxmaxq.engine import cluster
from jaxmaxq.storage.folder import Folder
from jaxmaxq.storage.groups import Group
from jaxmaxq.training.loop import Standing

Train = Callable[[SweptTask, Path | None, bool], Result]
"""`(task, its folder, whether to resume)`"""


def evolve(
    task: TaskLike = None,
    *layers: Layer,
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
        layers: Settings, as a command gives them.
        config: A YAML file of settings.
        out: A folder for the records, checkpoints and report. Without one, nothing is written.
        resume: Go on with the run in `out`.
        progress: Show progress on standard error.
        on_generation: Called after each generation, as `TensorBoard(folder)` may be.
        **settings: As in the file, over which they win: `runs=4, evolution={"generations": 10}`.
    """

    def train(own: SweptTask, path: Path | None, resumes: bool) -> Result:
        options: dict[str, Any] = {"progress": progress, "on_generation": on_generation}
        task, layers = own.request.task, own.request.layers
        return Evolution(task, *layers, out=path, resume=resumes, **options).run()

    folder = None if out is None else Folder(out)
    tasks = tasks_of(requested(task, config, *layers, **settings), folder, resume)
    result = train_each(tasks, train, out, resume, progress)
    if progress and result.warning and cluster.is_leader():
        Display(False).tell(result.warning)
    return result


def tasks_of(request: Request, folder: Folder | None, resume: bool) -> list[SweptTask]:
    """Those that it asks for, or those of the sweep that it resumes."""
    tasks = swept_tasks(request)
    if not (resume and folder and folder.holds_run()):
        return tasks
    stored = Group(folder, "train").read() or {}
    if not tasks[0].point:
        return [SweptTask(name, point, request) for name, point in stored.items()] or tasks
    if [x.point for x in tasks] != list(stored.values()):
        raise UserError(f"Cannot resume {folder.path}, as it swept other tasks than these.")
    return tasks


def train_each(
    tasks: Sequence[SweptTask], train: Train, out: str | Path | None, resume: bool, progress: bool
) -> Result:
    """A swept task has a folder of its own, and `out` gets the results of all."""
    if not tasks[0].point:
        return train(tasks[0], None if out is None else Path(out), resume)
    if jax.process_count() > 1:
        raise UserError("A task's options can be swept only in one process.")
    if resume and out is None:
        raise UserError("To resume, name the run's folder with --out.")
    folder, results = None if out is None else Folder(out), []
    path = folder.path if folder else None
    with folder.locked() if folder else nullcontext(), resumable("train", folder):
        if not (resume and folder and folder.holds_run()):
            _begin(tasks, folder)
        for own in tasks:
            Display(progress).note(", ".join(f"{key}={x}" for key, x in own.point.items()))
            results.append(train(own, path and path / own.folder, folder is not None))
        result = JoinedResult.from_parts(results, [x.point for x in tasks], path)
        if folder:
            with folder.writing():
                write_table(folder.sweep, result.sweep_table())
                write_json(folder.summary, result.to_dict(), indent=1, allow_nan=True)
            write_report(result, folder, Display(False))
    return result


def _begin(tasks: Sequence[SweptTask], folder: Folder | None) -> None:
    """All are checked before any trains. Then their settings are stored, so that all resume."""
    setups = [resolve(own.request) for own in tasks]
    if len({setup.task.fitness for setup in setups}) > 1:
        raise UserError(
            "Some of these tasks are judged by steps and some by return. Sweep one kind."
        )
    if folder:
        inner = [Folder(folder.path / own.folder) for own in tasks]
        for each in (folder, *inner):
            each.check_vacant()
        Group(folder, "train").write({own.folder: own.point for own in tasks})
        for each, setup in zip(inner, setups, strict=True):
            with each.locked():
                each.write_config(setup.config.to_dict())
