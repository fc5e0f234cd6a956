"""Settings from files, the command line and Python, as layers in which the later one wins."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from jaxmaxq.base.errors import UserError, nearest, suggest
from jaxmaxq.base.files import with_home
from jaxmaxq.base.schema import Key, doubt_about_count, validate
from jaxmaxq.base.yaml_files import Empty, decimal_comma_hint, parse_yaml, read_yaml, without_doubts
from jaxmaxq.config.settings import FIELDS, SECTIONS, SWEEPABLE, Config

FILE_ENDINGS = ".yaml", ".yml", ".json", ".py"
FOLDER_KEYS = "reuse.skills", "reuse.weights"


class Layer(NamedTuple):
    values: dict[str, Any]  # by dotted key, such as `evolution.population`
    source: str = ""  # the file, for messages


def from_mapping(settings: Mapping[str, Any], source: str = "") -> Layer:
    """Keys may be nested or dotted. `task: taxi` is short for `task.name: taxi`."""
    values: dict[str, Any] = {}
    for key, value in _flatten(_plain(settings)):
        if key in values:
            raise UserError(f"{source or 'The settings'}: {key} is given twice.")
        values[key] = _as_meant(key, value, source)
    return Layer(values, source)


def from_file(path: Path, is_stored: bool = False) -> Layer:
    """A file that it names is looked for beside it first, and then in the working folder.

    A run's own file `is_stored`: its task's options are as the task got them, and stay so.
    """
    data = read_yaml(path, keep_doubts=True)
    data = None if isinstance(data, Empty) else data
    if not isinstance(data, dict | None):
        raise UserError(f"{path}: expected keys with values, such as `runs: 4`.")
    if not data:
        warnings.warn(f"{path} holds no settings.", stacklevel=2)
    values, folder = as_stored(data or {}, str(path)).values, with_home(path).parent
    keys = values.keys() & {"task.name"} if is_stored else values
    return Layer(values | {key: _beside(folder, key, values[key]) for key in keys}, str(path))


def as_stored(settings: Mapping[str, Any], source: str = "") -> Layer:
    """A run stores every setting. Without `learning.rule` it is from before checkpoint format 3,
    and learned by the paper's rule. Its `evaluation.greedy=false` left exploring to the task.
    Without `ranges`, it measured none, and kept its tables whatever their size."""
    values = from_mapping(settings, source).values
    is_stored = {"learning.algorithm", "reuse.frozen", "checkpoint.keep"} <= values.keys()
    if is_stored and "learning.rule" not in values:
        values["learning.rule"] = "paper"
        values["evaluation.greedy"] = values.get("evaluation.greedy") or None
    if is_stored and "ranges" not in values:
        values = {"ranges": "declared", "learning.most_weights": None} | values
    return Layer(values, source)


def from_words(words: Sequence[str]) -> list[Layer]:
    """A command's arguments: files, and then `key=value` pairs, wherever they stand."""
    files, pairs = [], []
    for word in words:
        key, equals, text = (part.strip() for part in word.partition("="))
        if (equals and not text) or word in FIELDS or word.startswith("="):
            raise UserError(f"'{word}' is incomplete. Write KEY=VALUE, without spaces.")
        if equals and not os.path.isfile(word):  # noqa: PTH113, a long word would raise
            pairs.append(from_mapping({key: _typed_value(key, text)}))
        else:
            files.append(from_file(Path(word)))
    return files + pairs


def merge(layers: Sequence[Layer]) -> dict[str, Any]:
    """Nested settings. A list in place of a single learning or evolution value is a sweep."""
    values: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.values.items():
            _check_key(key, layer.source)
            if isinstance(value, list) and key in SWEEPABLE - {"evolution.density"}:
                key = f"sweep.{key}"
            elif f"sweep.{key}" not in layer.values:  # a single value ends an earlier sweep
                values.pop(f"sweep.{key}", None)
            values[key] = value
    nested: dict[str, Any] = {}
    for key, value in values.items():
        section, dot, name = key.partition(".")
        if dot:
            nested.setdefault(section, {})[name] = value
        else:
            nested[key] = value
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


def _as_meant(key: str, value: Any, source: str) -> Any:
    """Refuses what could be read in two ways. A task's options wait until their types are known."""
    field = FIELDS.get(key.removeprefix("sweep."))
    if any(isinstance(entry, Empty) for entry in (value if isinstance(value, list) else [value])):
        _check_key(key, source)
        fault: str | None = "a value is left empty. Write one, or remove the line for the default."
        if field is None or field.annotation is Any or type(None) in get_args(field.annotation):
            fault = f"{fault} For none, write null."
    else:
        fault = doubt_about_count(field, value) if field else None
    if fault:
        raise UserError(": ".join(filter(None, [source, key, fault])))
    is_option = key.removeprefix("sweep.").startswith("task.")
    return without_doubts(value, (Empty,)) if is_option else without_doubts(value)


def _check_key(key: str, source: str) -> None:
    section, _, name = key.partition(".")
    if key in SECTIONS or key == "sweep":
        fault = f"expected a group of settings. Write {key}.NAME=VALUE."
    elif section == "sweep" and name not in SWEEPABLE and not name.startswith("task."):
        fault = f"it cannot be swept. {suggest(name, sorted(SWEEPABLE))}"
    elif section not in ("task", "sweep") and key not in FIELDS:
        fault = f"unknown key. {_spelling_hint(key)}"
        if source and key[-1:].isdigit():  # `{alpha: 0,1}` has the keys `alpha` and `1`
            fault += decimal_comma_hint(Path(source))
    else:
        return
    raise UserError(": ".join(filter(None, [source, key, fault])))


def _spelling_hint(key: str) -> str:
    """A right name in the wrong section is as common as a misspelt one."""
    section, _, name = key.lower().rpartition(".")
    by_name = {dotted.rpartition(".")[2]: dotted for dotted in FIELDS}
    own = [dotted for dotted in by_name if f"{section}.{dotted}" in FIELDS]
    if meant := (name if name in by_name else nearest(name, own) or nearest(name, by_name)):
        return f"Did you mean '{by_name[meant]}'?"
    if own:
        return suggest(name, own)
    if section:
        return suggest(section, SECTIONS)
    return f"{suggest(name, Config.model_fields)} A task's option is written task.{name}."


def _typed_value(key: str, text: str) -> Any:
    """YAML, unless it is a path: that may hold `#` or `: `, which YAML would take for its own."""
    if key in FOLDER_KEYS:
        is_path = text != "null"
    else:
        takes_path = key.startswith(("task", "hierarchy", "evolution.initial"))
        is_path = takes_path and any(mark in text for mark in ("/", "\\", *FILE_ENDINGS))
    if is_path and text[0] not in "[{'\"":
        return text
    value = parse_yaml(os.fsencode(text), key, keep_doubts=True)
    return Empty() if value is None and text.startswith("#") else value


def _beside(folder: Path, key: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_beside(folder, key, entry) for entry in value]
    if not isinstance(value, str):
        return value
    file = value.rpartition(":")[0] if key.removeprefix("sweep.") == "task.name" else value
    is_path = key in FOLDER_KEYS or file.lower().endswith(FILE_ENDINGS)
    return str(folder / value) if is_path and (folder / file).exists() else value


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        key = f"{prefix}{name}"
        is_group = key in SECTIONS or key in ("sweep", "sweep.learning", "sweep.evolution")
        is_group |= key == "sweep.task"
        if is_group and isinstance(value, Mapping | Empty | None):
            yield from _flatten(value if isinstance(value, Mapping) else {}, f"{key}.")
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
