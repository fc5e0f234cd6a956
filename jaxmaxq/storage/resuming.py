"""Going on with a stored run, unless what is asked for now would make it another."""

import reprlib
from collections.abc import Callable, Mapping
from typing import Any

from jaxmaxq.base.errors import UserError
from jaxmaxq.config import layers, registry
from jaxmaxq.config.layers import Layer
from jaxmaxq.config.request import Request
from jaxmaxq.config.settings import MAY_CHANGE, MAY_RISE
from jaxmaxq.config.setup import Setup, resolve
from jaxmaxq.engine import cluster
from jaxmaxq.storage import checkpoints, identity
from jaxmaxq.storage.checkpoints import Checkpoint
from jaxmaxq.storage.folder import Folder

MOST_CHANGES_SHOWN = 12

_brief = reprlib.Repr()
_brief.maxstring, _brief.maxlist, _brief.maxdict = 200, 12, 8


def reopen(
    folder: Folder, request: Request, tell: Callable[[str], None]
) -> tuple[Setup, Checkpoint | None]:
    """The run's setup, and its newest sound checkpoint. The leader must hold the lock."""
    checkpoint = _newest_checkpoint(folder, tell)
    stored = folder.stored_settings(checkpoint) if checkpoint else folder.written_settings()
    if not stored.values:
        raise UserError(f"{folder.path} has neither a config.yaml nor a sound checkpoint.")
    setup = resolve(request, stored)
    # A task may have gained options since the run began.
    usual = layers.from_mapping({"task": registry.defaults(setup.factory) if setup.factory else {}})
    trained = layers.as_stored(checkpoint.metadata.config) if checkpoint else stored
    before, now = _complete(usual, trained), layers.from_mapping(setup.config.to_dict())
    if checkpoint:
        _check_edits(folder, before)
    refusal = f"Cannot resume {folder.path}, as it would be another run:"
    _refuse(refusal, forbidden_changes(before.values, now.values))
    if checkpoint:
        _refuse(refusal, identity.differences(checkpoint.metadata.task, identity.describe(setup)))
    return setup, checkpoint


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


def _newest_checkpoint(folder: Folder, tell: Callable[[str], None]) -> Checkpoint | None:
    checkpoint = folder.repair(tell) if cluster.is_leader() else None
    exists = cluster.anywhere(checkpoint is not None)  # the others wait for the repair
    if exists and checkpoint is None:
        checkpoint = checkpoints.newest(folder.checkpoints, lambda path, fault: None)
        if checkpoint is None:
            raise UserError(f"To resume, every process must be able to read {folder.path}.")
    return checkpoint


def _check_edits(folder: Folder, before: Layer) -> None:
    """An edit of `config.yaml` that would not count must not be passed over in silence."""
    after = _complete(before, folder.written_settings())
    fix = "Undo that, or delete the file, which is then written anew"
    _refuse(f"{folder.config} was edited. {fix}:", forbidden_changes(before.values, after.values))


def _refuse(reason: str, changes: list[str]) -> None:
    if changes:
        more = ["and more"] * (len(changes) > MOST_CHANGES_SHOWN)
        raise UserError("\n  ".join([reason, *changes[:MOST_CHANGES_SHOWN], *more]))


def _complete(*given: Layer) -> Layer:
    """With the defaults of any settings that are newer than the run."""
    return layers.from_mapping(layers.to_config(given).to_dict())
