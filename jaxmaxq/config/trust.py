"""Whose code runs. A run's files may be a stranger's, so alone they start no code and open no file.

Yet `--resume` takes no other argument. So whenever users name a task themselves, a mark is left in
their cache folder, and stored settings may ask for exactly that task again.
"""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax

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
        also = "".join(f" task.{k}={x}" for k, x in options.items() if _imports(name, x))
        raise UserError(
            f"This run's task is {name}{shown}, which you have not named on this machine. "
            f"If you trust it, add task.name={name}{also}"
        )
    return name


def check_imports(name: str, stored: Layer, given: Sequence[Layer]) -> None:
    """Naming a task does not vouch for a stored option that imports code, as `module:Name` may."""
    options = to_config([stored]).task.model_extra or {}
    for key, value in options.items():
        is_given = any(f"task.{key}" in layer.values for layer in given)
        if _imports(name, value) and not is_given and not _mark(name, options).exists():
            raise UserError(
                f"This run's task.{key} may import code, and you have not named it on this machine."
                f" If you trust it, add task.{key}={value}"
            )


def _imports(name: str, value: Any) -> list[str]:
    """A user's own task is trusted with its options."""
    return [] if registry.is_users(name) else [text for text in _texts(value) if ":" in text]


def _texts(value: Any) -> list[str]:
    return [leaf for leaf in jax.tree.leaves(value) if isinstance(leaf, str)]


def _reaches_out(name: str, options: Mapping[str, Any]) -> bool:
    """Whether making the task would run a user's code, or might read a file."""
    return registry.is_users(name) or any(map(_may_be_path, _texts(options)))


def _may_be_path(text: str) -> bool:
    return any(mark in text for mark in "/\\.~:") or os.path.isfile(text)  # noqa: PTH113


def _mark(name: str, options: Mapping[str, Any]) -> Path:
    # A module's name alone could mean a stranger's file, from another working folder.
    imported = map(registry.module_origin, _imports(name, options))
    task = [name, registry.module_origin(name), options, *imported]
    digest = hashlib.sha256(json.dumps(task, sort_keys=True, default=str).encode())
    return cache_folder() / "named-tasks" / digest.hexdigest()
