"""Reading the YAML that people write, and writing files that are never seen half done."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import platformdirs
from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.events import (
    AliasEvent,
    CollectionEndEvent,
    CollectionStartEvent,
    ScalarEvent,
)

from jaxmaxq.errors import UserError

MAX_BYTES, MAX_DEPTH, MAX_VALUES = 2**20, 20, 20_000
"""Limits of one YAML document. An alias counts as all the values that it stands for."""

_DECIMAL_COMMA = re.compile(rb"(?<![\d.])\d+,\d+(?![\d.])")


def cache_folder() -> Path:
    return platformdirs.user_cache_path("jaxmaxq")


def read_yaml(path: Path) -> Any:
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    return parse_yaml(content, str(path))


def parse_yaml(content: bytes, source: str) -> Any:
    """YAML 1.2, in which `1e-3` is a number and a key may not come twice."""
    if len(content) > MAX_BYTES:
        raise UserError(f"{source} is larger than the limit of {MAX_BYTES:,} bytes.")
    try:
        _check_limits(content, source)
        return YAML(typ="safe", pure=True).load(content)
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{source}{line}: {error.problem}.") from None
    except UserError:
        raise
    except (YAMLError, ValueError, TypeError) as error:  # the latter from tags and odd keys
        raise UserError(f"{source} is not YAML text: {str(error).splitlines()[0]}.") from None


def _check_limits(content: bytes, source: str) -> None:
    values, sizes = 0, dict[str, int]()
    opened: list[tuple[str, int]] = []
    for event in YAML(typ="safe", pure=True).parse(content):
        if isinstance(event, CollectionStartEvent):
            opened.append((event.anchor, values))
            sizes[event.anchor], values = MAX_VALUES, values + 1  # as if endless, until it ends
        elif isinstance(event, CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = values - before
        elif isinstance(event, ScalarEvent | AliasEvent):
            values += sizes.get(event.anchor, 1) if isinstance(event, AliasEvent) else 1
        if len(opened) > MAX_DEPTH:
            raise UserError(f"{source} nests deeper than the limit of {MAX_DEPTH} levels.")
        if values > MAX_VALUES:
            raise UserError(f"{source} holds over {MAX_VALUES:,} values, with aliases expanded.")


def decimal_comma_hint(path: Path) -> str:
    """For an error about a file's values: YAML reads `[0,5]` as two numbers, without complaint."""
    for number, line in enumerate(path.expanduser().read_bytes().splitlines(), 1):
        if found := _DECIMAL_COMMA.search(line.partition(b"#")[0]):
            text = found[0].decode()
            return (
                f" If {text} on line {number} has a decimal comma, write {text.replace(',', '.')}."
            )
    return ""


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


def write_yaml(path: Path, data: object) -> None:
    yaml = YAML(typ="safe", pure=True)
    yaml.representer.sort_base_mapping_type_on_output = False
    with replacing(path) as file:
        yaml.dump(data, file)
