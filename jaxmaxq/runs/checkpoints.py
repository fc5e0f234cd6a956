"""Checkpoints: orbax holds the arrays, and a manifest holds the rest and vouches for every byte.

Orbax restores damaged files as wrong numbers, without complaint. So it reads nothing until each
file's digest has matched. This module alone knows orbax and the stored format.
"""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxmaxq.errors import UserError
from jaxmaxq.maxq.model import Memory, Model
from jaxmaxq.runs.population import Snapshot
from jaxmaxq.runs.records import Records

FORMAT = 1
"""Later formats must keep the manifest's `digest` and `content.format`."""

MANIFEST, ARRAYS = "manifest.json", "arrays"
LIBRARIES = "jaxmaxq", "jax", "jaxlib", "numpy", "flax", "optax", "orbax-checkpoint"


class Facts(NamedTuple):
    """What a checkpoint holds besides arrays."""

    config: dict[str, Any]
    task: dict[str, Any]  # see `identity`
    rounds: int  # generations of the loop; it names the checkpoint
    train_seconds: float
    compile_seconds: float


class Checkpoint(NamedTuple):
    facts: Facts
    stored: Snapshot  # each slot's weights are a flat list, as the task is needed to lay them out

    def snapshot(self, model: Model) -> Snapshot:
        """For a model whose layout is that in `facts.task`."""
        leaves = jax.tree.leaves(self.stored.memory)
        return self.stored._replace(
            memory=jax.tree.unflatten(jax.tree.structure(model.shapes), leaves)
        )


class Damaged(Exception):
    pass


def save(folder: Path, facts: Facts, snapshot: Snapshot, keep: int) -> None:
    """Add a checkpoint to `folder`, whole or not at all, and then drop the oldest."""
    arrays = {"beta": snapshot.memory.beta, "generations": snapshot.generations}
    arrays |= {f"records_{name}": field for name, field in snapshot.records._asdict().items()}
    for slot, weights in enumerate(snapshot.memory.weights):
        arrays |= {f"weights_{slot}_{k}": x for k, x in enumerate(jax.tree.leaves(weights))}
    partial = folder.resolve() / ".partial"
    shutil.rmtree(partial, ignore_errors=True)
    try:
        partial.mkdir(parents=True)
        _write_arrays(partial / ARRAYS, arrays)
        content = facts._asdict() | {
            "format": FORMAT,
            "versions": {name: version(name) for name in LIBRARIES},
            "files": {
                path.relative_to(partial).as_posix(): _file_digest(path) for path in _files(partial)
            },
        }
        manifest = {"digest": _content_digest(content), "content": content}
        (partial / MANIFEST).write_text(json.dumps(manifest, indent=1))
        for path in _files(partial):
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        partial.rename(folder / str(facts.rounds))
        for old in _numbered(folder)[keep:]:
            shutil.rmtree(old.rename(partial))  # so that none is ever seen half deleted
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def newest(folder: Path, on_damage: Callable[[Path, str], None]) -> Checkpoint | None:
    """The newest sound checkpoint. Each newer one is passed to `on_damage`, with its fault."""
    for path in _numbered(folder):
        try:
            return _load(path)
        except Damaged as fault:
            on_damage(path, str(fault))
    return None


def move_aside(path: Path) -> Path:
    names = (path.with_name(f"damaged-{path.name}-{k}") for k in count(1))
    return path.rename(next(name for name in names if not name.exists()))


def _numbered(folder: Path) -> list[Path]:
    """Newest first."""
    paths = [path for path in folder.glob("*") if path.name.isdecimal()]
    return sorted(paths, key=lambda path: -int(path.name))


def _load(path: Path) -> Checkpoint:
    content = _verified_manifest(path)
    facts = Facts(**{name: content[name] for name in Facts._fields})
    with _orbax() as checkpointer:
        arrays = checkpointer.restore((path / ARRAYS).resolve())
    weights: Any = tuple(
        [arrays[f"weights_{slot}_{k}"] for k in range(len(subtask["weights"]))]
        for slot, subtask in enumerate(facts.task["subtasks"].values())
    )
    records = Records(*(arrays[f"records_{name}"] for name in Records._fields))
    return Checkpoint(
        facts, Snapshot(Memory(weights, arrays["beta"]), arrays["generations"], records)
    )


def _verified_manifest(path: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        content, matches = (
            manifest["content"],
            manifest["digest"] == _content_digest(manifest["content"]),
        )
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        raise Damaged(f"{MANIFEST} is missing or unreadable") from None
    if not matches:
        raise Damaged(f"{MANIFEST} does not match its digest")
    if content["format"] > FORMAT:
        raise UserError(
            f"{path} has format {content['format']}, and this jaxmaxq reads up to {FORMAT}. "
            "Upgrade it."
        )
    present = {file.relative_to(path).as_posix(): file for file in _files(path)}
    for name, digest in content["files"].items():
        if name not in present:
            raise Damaged(f"{name} is missing")
        if _file_digest(present[name]) != digest:
            raise Damaged(f"{name} does not match its digest")
    return content


def _write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    try:
        with _orbax() as checkpointer:
            checkpointer.save(path, {name: np.ascontiguousarray(x) for name, x in arrays.items()})
    except ValueError as error:  # how its storage layer reports a full disk
        raise OSError(str(error).partition(" [source locations")[0]) from error


@contextmanager
def _orbax() -> Iterator[Any]:
    """A synchronous checkpointer that logs nothing, and waits for no other process."""
    import orbax.checkpoint as ocp

    logger, process = logging.getLogger("absl"), jax.process_index()
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        alone = ocp.options.MultiprocessingOptions(primary_host=process, active_processes={process})
        handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone)
        with ocp.Checkpointer(handler, multiprocessing_options=alone) as checkpointer:
            yield checkpointer
    finally:
        logger.setLevel(level)


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _content_digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
