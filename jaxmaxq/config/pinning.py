"""Keeps settings pointing at the same files, though a task's code may change the working folder."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from jaxmaxq.base.files import expanded
from jaxmaxq.config.layers import FILE_ENDINGS, FOLDER_KEYS, Layer

_TAKING_FILES = "task.", "hierarchy", "evolution.initial", *FOLDER_KEYS


def pin_paths(layers: Sequence[Layer]) -> Callable[[], Layer]:
    """A function that gives, as full paths, the settings that have since come to mean other files.

    The rest stay as they were typed, so that a run resumes after its project has moved.
    """
    typed = {
        key: value
        for layer in layers
        for key, value in layer.values.items()
        if key.startswith(_TAKING_FILES) and key != "task.name"
    }
    full = {key: _in_full(key, value) for key, value in typed.items()}
    return lambda: Layer({key: x for key, x in full.items() if _in_full(key, typed[key]) != x})


def _in_full(key: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_in_full(key, entry) for entry in value]
    if isinstance(value, dict) and key.startswith("task."):
        return {name: _in_full(key, entry) for name, entry in value.items()}
    return str(expanded(value)) if isinstance(value, str) and _is_path(key, value) else value


def _is_path(key: str, text: str) -> bool:
    """A task's option may be any text, and a hierarchy may be a name."""
    if key in FOLDER_KEYS or (not key.startswith("task.") and text.lower().endswith(FILE_ENDINGS)):
        return bool(text)
    exists = os.path.exists if os.sep in text else os.path.isfile  # they take any text
    return exists(text)
