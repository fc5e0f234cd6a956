"""Finding a task's function by name, and calling it with checked arguments."""

import hashlib
import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, get_type_hints

from pydantic import create_model

from jaxmaxq.errors import UserError, suggest
from jaxmaxq.files import cache_folder
from jaxmaxq.schema import Key, Schema, validate
from jaxmaxq.task.task import Task

FROM_PYTHON = "<python>"
"""The name recorded for a task that was passed as an object."""


def canonical(name: str) -> str:
    """The name as it is recorded, which means the same from any working folder."""
    where, colon, function = name.rpartition(":")
    if not colon:
        return name.lower() if not name.endswith(".py") else name
    return f"{Path(where).expanduser().resolve()}:{function}" if where.endswith(".py") else name


def is_trusted(name: str) -> bool:
    """Whether this user has named that code before. A run's files alone never start any code."""
    return ":" not in name or _trust_mark(name).exists()


def trust(name: str) -> None:
    if ":" in name:
        with suppress(OSError):  # then the user names the code again next time
            _trust_mark(name).parent.mkdir(parents=True, exist_ok=True)
            _trust_mark(name).touch()


def _trust_mark(name: str) -> Path:
    return cache_folder() / "named-tasks" / hashlib.sha256(name.encode()).hexdigest()


def find(name: str) -> Callable[..., Task]:
    where, colon, attribute = name.rpartition(":")
    if not colon:
        installed = entry_points(group="jaxmaxq.tasks")
        if name not in installed.names:
            hint = suggest(name, sorted(installed.names))
            raise UserError(f"There is no task '{name}'. {hint} Name your own as file.py:function.")
        return installed[name].load()
    module = _run_file(Path(where)) if where.endswith(".py") else _import(where)
    if not callable(function := getattr(module, attribute, None)):
        own = [
            k for k, x in vars(module).items() if getattr(x, "__module__", "") == module.__name__
        ]
        raise UserError(f"{where} has no function '{attribute}'. {suggest(attribute, own)}")
    return function


def _import(name: str) -> ModuleType:
    if str(Path.cwd()) not in sys.path:  # as under `python -m`, for the `jaxmaxq` command too
        sys.path.append(str(Path.cwd()))
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise UserError(f"Cannot import the task's module '{name}': {error}.") from None


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise UserError(f"The task's file {path} does not exist.")
    module = ModuleType(f"jaxmaxq_task_{path.stem}")
    module.__file__, sys.modules[module.__name__] = str(path), module
    if str(path.parent) not in sys.path:  # so that it can import the files beside it
        sys.path.append(str(path.parent))
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def make(
    function: Callable[..., Task], options: Mapping[str, Any], source: Callable[[Key], str]
) -> tuple[Task, dict[str, Any]]:
    """The task, and all of its options as plain data, with their files read in."""
    schema = _options_schema(function)
    checked = validate(schema, dict(options), source, prefix=("task",))
    task = function(**dict(checked))
    if not isinstance(task, Task):
        raise UserError(
            f"{function.__name__} must return a jaxmaxq.Task, not {type(task).__name__}."
        )
    return task, checked.model_dump(mode="json")


@lru_cache(maxsize=16)
def _options_schema(function: Callable[..., Task]) -> type[Schema]:
    hints = get_type_hints(function, include_extras=True)
    fields: dict[str, Any] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        default = ... if parameter.default is parameter.empty else parameter.default
        implied = type(default) if type(default) in (bool, str) else Any
        fields[name] = hints.get(name, implied), default
    return create_model("Options", __base__=Schema, **fields)
