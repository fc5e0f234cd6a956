"""Finding a task's function by name, and calling it with checked arguments."""

import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from functools import lru_cache
from importlib.machinery import PathFinder
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, Optional, get_type_hints

import cloudpickle
from pydantic import ConfigDict, create_model
from pydantic_core import to_jsonable_python

from jaxmaxq.base.errors import UserError, blaming, suggest
from jaxmaxq.base.files import expanded
from jaxmaxq.base.schema import Key, Schema, validate
from jaxmaxq.base.yaml_files import without_doubts
from jaxmaxq.task.task import Task

FROM_PYTHON = "<python>"
"""The name recorded for a task that was passed as an object."""

_PLAIN = bool, int, float, str, list, tuple, dict, Path, type(None)

_helpers: set[str] = set()  # the modules beside the last task's file that it imported
_folders: set[str] = set()  # what was added to `sys.path`


def is_users(name: str) -> bool:
    """Whether it is `module:function` or `file.py:function`, and not an installed task's name."""
    return ":" in name


def file_of(name: str) -> Path | None:
    where = name.rpartition(":")[0]
    return Path(where) if where.endswith(".py") else None


def canonical(name: str) -> str:
    """The name as it is recorded, which means the same from any working folder."""
    if name.endswith(".py"):
        raise UserError(f"task.name: name the function too, as in {name}:make_task.")
    if file := file_of(name):
        return f"{expanded(file).resolve()}:{name.rpartition(':')[2]}"
    return name if is_users(name) else name.lower().replace("-", "_")


def is_same_function(name: str, other: str) -> bool:
    """Whether two names may mean the same, given that a user's file can move or be renamed."""
    return is_users(name) == is_users(other) and name.split(":")[-1] == other.split(":")[-1]


def module_origin(name: str) -> str | None:
    """Where `module:function` would be imported from. Nothing is imported."""
    if not is_users(name) or file_of(name):
        return None
    package = name.partition(":")[0].partition(".")[0]
    spec = PathFinder.find_spec(package, [*sys.path, str(Path.cwd())])
    if spec is None:
        return None
    return spec.origin or min(spec.submodule_search_locations or [""])  # a namespace has no file


def find(name: str) -> Callable[..., Task]:
    if not is_users(name):
        installed = entry_points(group="jaxmaxq.tasks")
        if name not in installed.names:
            hint = suggest(name, sorted(installed.names))
            raise UserError(f"There is no task '{name}'. {hint} Name your own as file.py:function.")
        return installed[name].load()
    where, _, attribute = name.rpartition(":")
    with blaming(f"Importing {where}"):
        if file := file_of(name):
            module = _run_file(file)
        else:
            _import_from(Path.cwd())  # as under `python -m`, for the `jaxmaxq` command too
            module = importlib.import_module(where)
    if not callable(function := getattr(module, attribute, None)):
        functions = inspect.getmembers(module, callable)
        own = [key for key, x in functions if getattr(x, "__module__", "") == module.__name__]
        raise UserError(f"{where} has no function '{attribute}'. {suggest(attribute, own)}")
    return function


def make(
    function: Callable[..., Task], options: Mapping[str, Any], source: Callable[[Key], str]
) -> tuple[Task, dict[str, Any]]:
    """The task, and all of its options as plain data, with their files read in."""
    with blaming("Making the task"):
        checked = validate(_options_schema(function), dict(options), source, prefix=("task",))
        task, plain = function(**without_doubts(dict(checked))), checked.model_dump(mode="json")
    if not isinstance(task, Task):
        raise UserError(f"A task's function must return a Task, not {type(task).__name__}.")
    return task, plain


def defaults(function: Callable[..., Task]) -> dict[str, Any]:
    """Those of its options that have one, as plain data."""
    fields = _options_schema(function).model_fields.items()
    return {name: to_jsonable_python(x.default) for name, x in fields if not x.is_required()}


def _run_file(path: Path) -> ModuleType:
    """Afresh each time, so that an edit counts in a notebook too."""
    if not path.is_file():
        raise UserError(f"The task's file {path} does not exist.")
    spec = spec_from_file_location(f"jaxmaxq_task_{path.stem}", path)
    assert spec is not None
    module = sys.modules[spec.name] = module_from_spec(spec)
    cloudpickle.register_pickle_by_value(module)  # no other process could import it
    _forget_helpers()
    _import_from(path.parent)
    known = set(sys.modules)
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    finally:
        new = (name for name in set(sys.modules) if name.partition(".")[0] not in known)
        _helpers.update(name for name in new if _is_in(path.parent, name))
    return module


def _is_in(folder: Path, module: str) -> bool:
    top = folder / module.partition(".")[0]
    file = Path(getattr(sys.modules[module], "__file__", None) or "")
    return file == top.with_suffix(".py") or file.is_relative_to(top)


def _forget_helpers() -> None:
    """They may have been edited, and another task's folder may hold others of the same names."""
    for name in _helpers:
        sys.modules.pop(name, None)
    sys.path[:] = [folder for folder in sys.path if folder not in _folders]
    _helpers.clear()
    _folders.clear()
    importlib.invalidate_caches()


def _import_from(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
        _folders.add(str(folder))


@lru_cache(maxsize=16)
def _options_schema(function: Callable[..., Task]) -> type[Schema]:
    """A field for each parameter that a file could hold a value for."""
    is_function = inspect.isfunction(inspect.unwrap(function))
    hints = get_type_hints(function, include_extras=True) if is_function else {}
    fields: dict[str, Any] = {}
    config = ConfigDict(arbitrary_types_allowed=True)
    for name, parameter in inspect.signature(function).parameters.items():
        default = parameter.default
        kind = hints.get(name, type(default) if isinstance(default, bool | float | str) else Any)
        if parameter.kind is parameter.VAR_KEYWORD:
            config["extra"] = "allow"
        elif default is parameter.empty and parameter.kind is not parameter.VAR_POSITIONAL:
            fields[name] = kind, ...
        elif isinstance(default, _PLAIN) and name != "name":  # task.name is the task's own
            fields[name] = Optional[kind] if default is None else kind, default  # noqa: UP045
    return create_model("Options", __base__=Schema, __cls_kwargs__=dict(config), **fields)
