"""Opening a stored run to use its champions, perhaps with another arena or other settings."""

from fnmatch import fnmatch
from pathlib import Path

from jaxmaxq.base.errors import UserError
from jaxmaxq.config.layers import Layer, to_config
from jaxmaxq.config.request import Request
from jaxmaxq.config.settings import SWEEPABLE
from jaxmaxq.config.setup import Setup, resolve
from jaxmaxq.search.records import Snapshot
from jaxmaxq.storage.folder import Folder
from jaxmaxq.storage.identity import check_fit

OPEN_AFTER_TRAINING = (
    "task.*",
    "evaluation.*",
    "learning.*",
    "compute.*",
    "reuse.frozen",
    "evolution.trials",
    "evolution.counted_trials",
)


def open_run(folder: str | Path, request: Request) -> tuple[Setup, Snapshot]:
    """A run's newest sound state, with the request's settings over its own."""
    to_config(request.layers)  # so that a misspelt key is called that
    source = Folder(folder)
    checkpoint = source.read()
    stored = source.stored_settings(checkpoint)
    stored = stored._replace(values=stored.values | {"compute.device": "auto"})  # it may have moved
    for layer in request.layers:
        for key, value in layer.values.items():
            _check_change(key, value, stored)
    setup = resolve(request, stored)
    check_fit(setup, checkpoint.metadata.task["subtasks"])
    return setup, checkpoint.snapshot(setup.model)


def _check_change(key: str, value: object, stored: Layer) -> None:
    if not any(fnmatch(key, pattern) for pattern in OPEN_AFTER_TRAINING):
        others = ", ".join(OPEN_AFTER_TRAINING)
        raise UserError(f"{key} is fixed in a trained run. These are not: {others}.")
    if f"sweep.{key}" in stored.values:
        raise UserError(f"{key} was swept, so it is fixed in the trained run.")
    if key in SWEEPABLE and isinstance(value, list):
        raise UserError(f"{key}: a trained run takes one value, not a list.")
