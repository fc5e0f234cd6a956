"""Checkpoints: orbax holds the arrays, and a manifest holds the rest and vouches for every byte.

Orbax restores damaged files as wrong numbers, without complaint. So it reads nothing until each
file's digest has matched. This module alone knows the stored format.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import jax

from jaxmaxq.base.errors import UserError
from jaxmaxq.model.layout import LearnerState
from jaxmaxq.model.model import Model
from jaxmaxq.search.records import Notes, Records, Snapshot
from jaxmaxq.storage import migrations

FORMAT = 3
"""Later formats must keep the manifest's `digest` and `content.format`."""

MANIFEST, ARRAYS = "manifest.json", "arrays"
LIBRARIES = "jaxmaxq", "jax", "jaxlib", "numpy", "flax", "optax", "orbax-checkpoint"


@dataclass
class Metadata:
    """What a checkpoint holds besides arrays."""

    config: dict[str, Any]
    task: dict[str, Any]  # see `identity`
    rounds: int = 0  # generations of the loop; it names the checkpoint
    train_seconds: float = 0.0
    compile_seconds: float = 0.0


class Checkpoint(NamedTuple):
    metadata: Metadata
    stored: Snapshot  # each slot's weights are a flat list, as the task is needed to lay them out

    def snapshot(self, model: Model) -> Snapshot:
        """For a model whose layout is that in `metadata.task`."""
        structure, leaves = (
            jax.tree.structure(model.layout.shapes_by_subtask),
            jax.tree.leaves(self.stored.learners),
        )
        return self.stored._replace(learners=jax.tree.unflatten(structure, leaves))


class Damaged(Exception):
    """A checkpoint is not as it was written."""


def save(folder: Path, metadata: Metadata, snapshot: Snapshot, keep: int) -> None:
    """Add a checkpoint to `folder`, whole or not at all, and then drop the oldest."""
    from jaxmaxq.storage import stored_arrays  # orbax takes a second to import

    draft = folder.resolve() / ".partial"
    shutil.rmtree(draft, ignore_errors=True)
    try:
        draft.mkdir(parents=True)
        stored_arrays.write(draft / ARRAYS, _by_name(snapshot))
        _write_manifest(draft, metadata)
        for path in _files(draft).values():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        draft.rename(folder / str(metadata.rounds))
        for old in _numbered(folder)[keep:]:
            shutil.rmtree(old.rename(draft))  # so that none is ever seen half deleted
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def newest(folder: Path, on_damage: Callable[[Path, str], None]) -> Checkpoint | None:
    """The newest sound checkpoint. Each newer one is passed to `on_damage`, with its fault."""
    for path in _numbered(folder):
        try:
            return _load(path)
        except Damaged as fault:
            on_damage(path, str(fault))
    return None


def any_in(folder: Path) -> bool:
    """Whether it holds a checkpoint of ours, sound or not."""
    return any((path / MANIFEST).exists() for path in _numbered(folder))


def _numbered(folder: Path) -> list[Path]:
    """Newest first."""
    paths = [path for path in folder.glob("*") if path.name.isdecimal()]
    return sorted(paths, key=lambda path: -int(path.name))


def _load(path: Path) -> Checkpoint:
    from jaxmaxq.storage import stored_arrays

    content = _verified_manifest(path)
    metadata = Metadata(**{field.name: content[field.name] for field in fields(Metadata)})
    arrays = stored_arrays.read(path / ARRAYS)
    arrays = migrations.upgraded(arrays, content["format"], metadata.task)
    weights: Any = tuple(
        [arrays[f"weights_{slot}_{k}"] for k in range(len(subtask["weights"]))]
        for slot, subtask in enumerate(metadata.task["subtasks"].values())
    )
    learners = LearnerState(weights, arrays["beta"])
    records = Records(*(arrays[f"records_{name}"] for name in Records._fields))
    notes = Notes(*(arrays[f"notes_{name}"] for name in Notes._fields))
    snapshot = Snapshot(learners, arrays["generations"], records, notes, arrays["crowned"])
    return Checkpoint(metadata, snapshot)


def _verified_manifest(path: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((path / MANIFEST).read_bytes())
        content, digest = manifest["content"], manifest["digest"]
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        raise Damaged(f"{MANIFEST} is missing or unreadable") from None
    if digest != _content_digest(content):
        raise Damaged(f"{MANIFEST} does not match its digest")
    if content["format"] > FORMAT:
        found = f"{path} has format {content['format']}"
        raise UserError(f"{found}, and this jaxmaxq reads up to format {FORMAT}. Upgrade it.")
    present = _files(path)
    for name, digest in content["files"].items():
        if name not in present:
            raise Damaged(f"{name} is missing")
        if _file_digest(present[name]) != digest:
            raise Damaged(f"{name} does not match its digest")
    return content


def _by_name(snapshot: Snapshot) -> dict[str, Any]:
    arrays = {"beta": snapshot.learners.beta, "generations": snapshot.generations}
    arrays["crowned"] = snapshot.champion_masks
    arrays |= {f"records_{name}": field for name, field in snapshot.records._asdict().items()}
    arrays |= {f"notes_{name}": field for name, field in snapshot.notes._asdict().items()}
    for slot, weights in enumerate(snapshot.learners.weights):
        arrays |= {f"weights_{slot}_{k}": x for k, x in enumerate(jax.tree.leaves(weights))}
    return arrays


def _write_manifest(folder: Path, metadata: Metadata) -> None:
    content = {
        "format": FORMAT,
        "versions": {name: version(name) for name in LIBRARIES},
        **vars(metadata),
        "files": {name: _file_digest(path) for name, path in _files(folder).items()},
    }
    manifest = {"digest": _content_digest(content), "content": content}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))


def _files(folder: Path) -> dict[str, Path]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path for path in files}


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _content_digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()
