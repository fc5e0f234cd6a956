"""Opening a stored run to use its champions, perhaps with another arena or other settings."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxmaxq.errors import UserError
from jaxmaxq.runs import layers
from jaxmaxq.runs.folder import Folder
from jaxmaxq.runs.identity import layout
from jaxmaxq.runs.layers import Layer
from jaxmaxq.runs.population import Snapshot
from jaxmaxq.runs.setup import Setup, resolve, split_task
from jaxmaxq.task.check import check_description
from jaxmaxq.task.task import Task

MAY_CHANGE = (
    *("task.", "evaluation.", "learning.", "compute.", "reuse.frozen"),
    *("evolution.trials", "evolution.counted_trials"),
)


def open_run(
    folder: str | Path,
    task: Task | str | Mapping[str, Any] | None,
    settings: Mapping[str, Any],
    more: Sequence[Layer] = (),
) -> tuple[Setup, Snapshot]:
    task_object, given = split_task(task, settings)
    for layer in (*more, given):
        for key, value in layer.values.items():
            is_sweep = key in layers.SWEEPABLE and isinstance(value, list)
            if is_sweep or not key.startswith(MAY_CHANGE):
                allowed = ", ".join(name + "*" * name.endswith(".") for name in MAY_CHANGE)
                raise UserError(
                    f"{key} cannot be changed or swept in a trained run. "
                    f"These can change: {allowed}."
                )
    checkpoint = Folder(folder).read()
    stored = layers.from_mapping(checkpoint.facts.config, str(folder))
    setup = resolve([*more, given], task_object, stored)
    if len(setup.runs) != len(checkpoint.stored.generations):
        raise UserError("A setting that was swept cannot be changed in a trained run.")
    check_description(setup.task)
    theirs, ours = checkpoint.facts.task["subtasks"], layout(setup.model)
    if list(theirs.items()) != list(ours.items()):
        changed = [name for name in {**theirs, **ours} if theirs.get(name) != ours.get(name)]
        raise UserError(
            f"The run's weights do not fit this task, in: "
            f"{', '.join(changed) or 'the order of subtasks'}."
        )
    return setup, checkpoint.snapshot(setup.model)
