"""Which settings may differ when a run is resumed."""

import reprlib
from collections.abc import Mapping
from typing import Any

from jaxmaxq.runs import registry

MAY_RISE = "evolution.generations", "evolution.max_env_steps"
MAY_CHANGE = "checkpoint.every_seconds", "checkpoint.keep", "compute.threads"

_brief = reprlib.Repr()
_brief.maxstring, _brief.maxlist, _brief.maxdict = 200, 12, 8


def forbidden_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """A line for each difference that would make another run. Both are by dotted key."""
    pairs = {key: (old.get(key), new.get(key)) for key in {**old, **new}}
    refused = {key: pair for key, pair in pairs.items() if not _is_harmless(key, *pair)}
    return [line for key, pair in refused.items() for line in _differences(key, *pair)]


def _is_harmless(key: str, old: Any, new: Any) -> bool:
    if key in MAY_RISE:  # None is no limit
        return new is None or (old is not None and new >= old)
    if key == "task.name":  # the task itself is compared too
        return registry.is_same_function(str(old), str(new))
    return key in MAY_CHANGE


def _differences(key: str, old: Any, new: Any) -> list[str]:
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        parts = {f"[{k}]": pair for k, pair in enumerate(zip(old, new, strict=True))}
    elif isinstance(old, dict) and isinstance(new, dict):
        parts = {f".{name}": (old.get(name), new.get(name)) for name in {**old, **new}}
    else:
        return [] if old == new else [f"{key} was {_shown(old)}, and is {_shown(new)}"]
    return [line for part, pair in parts.items() for line in _differences(key + part, *pair)]


def _shown(value: object) -> str:
    return "not set" if value is None else _brief.repr(value)
