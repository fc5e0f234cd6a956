"""Whose code runs. A run's files may be a stranger's, so alone they start no code and open no file.

Yet `--resume` takes no other argument. So whenever users name a task themselves, a mark is left in
their cache folder, and stored settings may ask for exactly that task again.
"""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import cache_folder, write_file
from jaxmaxq.config import registry
from jaxmaxq.config.layers import Layer, to_config


def remember(name: str, options: Mapping[str, Any]) -> None:
    if _reaches_out(name, options):
        with suppress(OSError):  # then the user names the task again next time
            write_file(_mark(name, options), "")


def stored_task(stored: Layer) -> str:
    """The name of a stored run's task, if it may be made without the user's naming it."""
    config = to_config([stored])
    name, options = config.task.name, config.task.model_extra or {}
    if any(isinstance(given, str) for given in (config.hierarchy, *config.evolution.initial)):
        raise UserError(f"{stored.source}: a run holds its hierarchies, not their names or files.")
    if (file := registry.file_of(name)) and not file.is_file():
        fix = f"Say where it is now, with task.name=FILE.py:{name.rpartition(':')[2]}"
        raise UserError(f"This run's task was in {file}, which does not exist. {fix}")
    if _reaches_out(name, options) and not _mark(name, options).exists():
        shown = "".join(f", {key}={value!r}" for key, value in options.items())
        raise UserError(
            f"This run's task is {name}{shown}, which you have not named on this machine. "
            f"If you trust it, add task.name={name}"
        )
    return name


def _reaches_out(name: str, options: Mapping[str, Any]) -> bool:
    """Whether making the task would run a user's code, or might read a file."""
    texts = (value for value in options.values() if isinstance(value, str))
    return registry.is_users(name) or any(map(_may_be_path, texts))


def _may_be_path(text: str) -> bool:
    return any(mark in text for mark in "/\\.~") or Path(text).is_file()


def _mark(name: str, options: Mapping[str, Any]) -> Path:
    # A module's name alone could mean a stranger's file, from another working folder.
    task = json.dumps([name, registry.module_origin(name), options], sort_keys=True, default=str)
    return cache_folder() / "named-tasks" / hashlib.sha256(task.encode()).hexdigest()
