"""Opening a stored run to use its champions, perhaps with another arena or other settings."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from jaxmaxq.errors import UserError
from jaxmaxq.runs.folder import Folder
from jaxmaxq.runs.layers import Layer, to_config
from jaxmaxq.runs.layout import layout, layout_changes
from jaxmaxq.runs.settings import SWEEPABLE
from jaxmaxq.runs.setup import Setup, resolve, split_task
from jaxmaxq.runs.snapshot import Snapshot
from jaxmaxq.task.check import check_description
from jaxmaxq.task.task import Task

OPEN_AFTER_TRAINING = (
    "task.*",
    "evaluation.*",
    "learning.*",
    "compute.*",
    "reuse.frozen",
    "evolution.trials",
    "evolution.counted_trials",
)


def open_run(
    folder: str | Path,
    task: Task | str | Mapping[str, Any] | None,
    settings: Mapping[str, Any],
    more: Sequence[Layer] = (),
) -> tuple[Setup, Snapshot]:
    """A run's newest sound state, with `more` and then `settings` over its own settings."""
    task_object, given = split_task(task, settings)
    layers = [*more, given]
    to_config(layers)  # so that a misspelt key is called that
    source = Folder(folder)
    checkpoint = source.read()
    stored = source.stored_settings(checkpoint)
    for layer in layers:
        for key, value in layer.values.items():
            _check_change(key, value, stored)
    setup = resolve(layers, task_object, stored)
    check_fit(setup, checkpoint.facts.task["subtasks"])
    return setup, checkpoint.snapshot(setup.model)


def check_fit(setup: Setup, trained: Mapping[str, Any]) -> None:
    """That the task is sound, and takes weights with the layout `trained`."""
    check_description(setup.task)
    if changes := layout_changes(trained, layout(setup.model)):
        raise UserError("\n  ".join(["The run's weights do not fit this task:", *changes]))


def _check_change(key: str, value: object, stored: Layer) -> None:
    if not any(fnmatch(key, pattern) for pattern in OPEN_AFTER_TRAINING):
        others = ", ".join(OPEN_AFTER_TRAINING)
        raise UserError(f"{key} is fixed in a trained run. These are not: {others}.")
    if f"sweep.{key}" in stored.values:
        raise UserError(f"{key} was swept, so it is fixed in the trained run.")
    if key in SWEEPABLE and isinstance(value, list):
        raise UserError(f"{key}: a trained run takes one value, not a list.")
