"""Paths, and writing files that are never seen half done."""

import csv
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, TextIO

import platformdirs

FORMULA_MARKS = "=", "+", "-", "@", "\t", "\r"


def cache_folder() -> Path:
    return platformdirs.user_cache_path("jaxmaxq").absolute()


def expanded(path: str | Path) -> Path:
    """The full path, which a later change of the working folder leaves as it is.

    Take it when a call begins, before any code of the user's can run.
    """
    return with_home(path).absolute()


def with_home(path: str | Path) -> Path:
    """With `~` as a shell takes it. `Path.expanduser` would raise on an unknown `~name`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def file_name(text: str) -> str:
    """Something like it that every system takes, and that needs no quotes in a shell."""
    return re.sub(r"^[.-]|[^\w.=,+-]|\.$|^$", "_", text[:60])


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """A text file that takes the place of `path` once it is complete and on the disk."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_file(path: str | Path, content: str | bytes) -> None:
    """Whole or not at all, with any folders that it needs."""
    path = expanded(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.buffer.write(content.encode() if isinstance(content, str) else content)


def write_json(
    path: Path, data: object, indent: int | None = None, allow_nan: bool = False
) -> None:
    text = json.dumps(data, indent=indent, ensure_ascii=False, allow_nan=allow_nan)
    write_file(path, text + "\n")


def remove_partial_copies(path: Path) -> None:
    """Those that a process left behind when it was killed while `replacing` the path."""
    for partial in path.parent.glob(f".{path.name}.*.partial"):
        partial.unlink()


def move_aside(path: Path, label: str) -> Path:
    """Rename it to `label-1-name`, or with the next number that is free."""
    names = (path.with_name(f"{label}-{k}-{path.name}") for k in count(1))
    return path.rename(next(name for name in names if not name.exists()))


def write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""

    def cell(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_MARKS) else value

    columns = list(dict.fromkeys(name for row in rows for name in row))
    lines = [columns, *(map(row.get, columns) for row in rows)]
    with replacing(path) as file:
        csv.writer(file, lineterminator="\n").writerows(map(cell, line) for line in lines)
