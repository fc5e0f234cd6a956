"""Settings from files, the command line and Python, as layers in which the later one wins."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxmaxq.errors import UserError
from jaxmaxq.files import parse_yaml, read_yaml
from jaxmaxq.runs.settings import Config
from jaxmaxq.schema import Key, validate

SECTIONS = {
    name for name, field in Config.model_fields.items() if hasattr(field.default, "model_dump")
}
SWEEPABLE = {
    f"{section}.{name}"
    for section in ("learning", "evolution")
    for name in type(getattr(Config(), section)).model_fields
} - {"learning.algorithm", "learning.all_states", "evolution.initial"}


class Layer(NamedTuple):
    values: dict[str, Any]  # by dotted key, such as `evolution.population`
    source: str = ""  # the file, for messages


def from_mapping(settings: Mapping[str, Any], source: str = "") -> Layer:
    """Keys may be nested or dotted. `task: taxi` is short for `task.name: taxi`."""
    values: dict[str, Any] = {}
    for key, value in _flatten(_plain(settings)):
        if key in values:
            raise UserError(f"{source or 'The settings'}: {key} is given twice.")
        values[key] = value
    return Layer(values, source)


def from_file(path: Path) -> Layer:
    """A file that it names is looked for beside it first, and then in the working folder."""
    data = read_yaml(path) or {}
    if not isinstance(data, dict):
        raise UserError(f"{path}: expected keys with values, such as `runs: 4`.")

    def beside(key: str, value: Any) -> Any:
        if isinstance(value, list):
            return [beside(key, entry) for entry in value]
        if not isinstance(value, str):
            return value
        file = value.rpartition(":")[0] if key == "task.name" else value
        is_path = key in ("reuse.skills", "reuse.weights") or file.endswith(
            (".yaml", ".yml", ".py")
        )
        folder = path.expanduser().parent
        return str(folder / value) if is_path and (folder / file).exists() else value

    values = from_mapping(data, str(path)).values
    return Layer({key: beside(key, value) for key, value in values.items()}, str(path))


def from_words(words: Sequence[str]) -> list[Layer]:
    """A command's arguments: files, and `key=value` pairs whose values are YAML."""
    files, pairs = [], []
    for word in words:
        key, equals, text = word.partition("=")
        if not equals or Path(word).is_file():
            if word.partition(".")[0] in Config.model_fields and not word.endswith(
                (".yaml", ".yml")
            ):
                raise UserError(f"Write '{word}' as {word}=VALUE, without spaces.")
            files.append(from_file(Path(word)))
        elif not text.strip():
            raise UserError(f"{key} has no value. Write {key}=VALUE, without spaces.")
        else:  # a path may hold `#` or `: `, which YAML would take for its own
            is_path = (
                key.startswith(("task", "reuse", "hierarchy")) and text.lstrip()[0] not in "[{"
            )
            is_path &= any(mark in text for mark in ("/", "\\", ".yaml", ".yml", ".py"))
            value = text if is_path else parse_yaml(os.fsencode(text), key)
            pairs.append(from_mapping({key.strip(): value}))
    return files + pairs


def merge(layers: Sequence[Layer]) -> dict[str, Any]:
    """Nested settings. A list in place of a single learning or evolution value is a sweep."""
    values: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.values.items():
            listed = isinstance(value, list) and key in SWEEPABLE - {"evolution.density"}
            if f"sweep.{key}" not in layer.values:
                values.pop(f"sweep.{key}", None)
            values[f"sweep.{key}" if listed else key] = value
    nested: dict[str, Any] = {}
    for key, value in values.items():
        section, dot, name = key.partition(".")
        if section not in {*SECTIONS, "sweep"}:
            nested[section if section not in Config.model_fields else key] = value
        elif dot:
            nested.setdefault(section, {})[name] = value
        else:
            raise UserError(f"{key} is a group of settings. Write {key}.NAME=VALUE.")
    return nested


def to_config(layers: Sequence[Layer]) -> Config:
    return validate(Config, merge(layers), partial(source_of, layers))


def source_of(layers: Sequence[Layer], key: Key) -> str:
    """The file that gave a key its value, if one did."""
    dotted = ".".join(map(str, key[:2]))
    for layer in reversed(layers):
        if any(name == key[0] or f"{name}.".startswith(f"{dotted}.") for name in layer.values):
            return layer.source
    return ""


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        key = f"{prefix}{name}"
        is_group = key in SECTIONS or key in ("sweep", "sweep.learning", "sweep.evolution")
        if is_group and (value is None or isinstance(value, Mapping)):
            yield from _flatten(value or {}, f"{key}.")
        else:
            yield "task.name" if key == "task" else key, value


def _plain(value: Any) -> Any:
    """As it would be read from a file."""
    if isinstance(value, Mapping):
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(entry) for entry in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return str(value) if isinstance(value, Path) else value
