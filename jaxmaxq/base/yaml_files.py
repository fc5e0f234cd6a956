"""YAML, as people write it."""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent, ScalarEvent
from ruamel.yaml.nodes import ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.representer import SafeRepresenter

from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import expanded, replacing

MAX_BYTES, MAX_DEPTH, MAX_VALUES = 2**20, 20, 20_000
"""Limits of one YAML document. An alias counts as all the values that it stands for."""

# Text copied from a web page has no-break spaces where YAML needs plain ones.
_PASTED_SPACES = re.compile(rb"(?m)(?:^|[:,-])(?: |\xc2\xa0)+")
_DECIMAL_COMMA = re.compile(rb"(?<![\d.])\d+,\d+(?![\d.])")

THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+")
"""A number as it is written where dots set thousands apart."""


class Empty:
    """A value that was left out, where plain YAML would give the same as for `null`."""

    def __repr__(self) -> str:
        return "(empty)"


class Dotted(float):
    """A number such as `1.000`, which may have been meant for a thousand."""


class _KeepingDoubts(SafeConstructor):
    def null(self, node: ScalarNode) -> Empty | None:
        return None if node.value else Empty()

    def number(self, node: ScalarNode) -> float:
        value = self.construct_yaml_float(node)
        return Dotted(value) if THOUSANDS.fullmatch(node.value) else value


_KeepingDoubts.add_constructor("tag:yaml.org,2002:null", _KeepingDoubts.null)
_KeepingDoubts.add_constructor("tag:yaml.org,2002:float", _KeepingDoubts.number)


def without_doubts(value: Any, kinds: tuple[type, ...] = (Empty, Dotted)) -> Any:
    """As plain YAML reads it, for these `kinds`."""
    if type(value) is dict:
        return {key: without_doubts(entry, kinds) for key, entry in value.items()}
    if type(value) in (list, tuple):
        return type(value)(without_doubts(entry, kinds) for entry in value)
    if isinstance(value, kinds):
        return float(value) if isinstance(value, Dotted) else None
    return value


def read_yaml(path: Path, keep_doubts: bool = False) -> Any:
    try:
        with expanded(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError:  # a null byte
        raise UserError(f"Cannot read {str(path)!r}: it is not a valid path.") from None
    return parse_yaml(content, str(path), keep_doubts)


def parse_yaml(content: bytes, source: str, keep_doubts: bool = False) -> Any:
    """YAML 1.2, in which `1e-3` is a number and a key may not come twice.

    With `keep_doubts`, values may be `Empty` or `Dotted`, for a caller that knows their types.
    """
    if len(content) > MAX_BYTES:
        raise UserError(f"{source} is larger than the limit of {MAX_BYTES:,} bytes.")
    content = _PASTED_SPACES.sub(lambda found: found[0].replace(b"\xc2\xa0", b" "), content)
    try:
        _check_limits(content, source)
        yaml = YAML(typ="safe", pure=True)
        yaml.Constructor = _KeepingDoubts if keep_doubts else SafeConstructor
        return yaml.load(content)
    except MarkedYAMLError as error:
        raise UserError(_syntax_fault(error, source)) from None
    except ReaderError as error:
        raise UserError(f"{source} is not UTF-8 text, at byte {error.position}.") from None
    except UserError:
        raise
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError) as error:
        # Beside its own errors, the reader raises these for odd tags, keys and directives.
        raise UserError(f"{source} is not valid YAML: {error}.") from None


def _syntax_fault(error: MarkedYAMLError, source: str) -> str:
    line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
    problem = str(error.problem).partition(" with value ")[0]  # a duplicate's may be very long
    if "'\\t'" in problem:
        problem = "YAML takes spaces here, not tabs"
    elif error.context and error.context_mark and "duplicate" not in problem:
        problem += f" ({error.context}, from line {error.context_mark.line + 1})"
    return f"{source}{line}: {problem}."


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
    lines = expanded(path).read_bytes().splitlines() if expanded(path).is_file() else []
    for number, line in enumerate(lines, 1):
        if found := _DECIMAL_COMMA.search(line.partition(b"#")[0]):
            typed = found[0].decode()
            meant = typed.replace(",", ".")
            return f" If {typed} on line {number} has a decimal comma, write {meant}."
    return ""


class _AsTyped(SafeRepresenter):
    """Writes as a person would: a key on each line, in order, and a plain list on one line."""

    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_list(self, data: list[object]) -> SequenceNode:
        is_plain = not any(isinstance(entry, list | dict) for entry in data)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=is_plain)


_AsTyped.add_representer(list, _AsTyped.represent_list)


def write_yaml(path: Path, data: object, header: str = "") -> None:
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer, yaml.default_flow_style, yaml.width = _AsTyped, False, 100
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.indent(mapping=2, sequence=4, offset=2)
    with replacing(path) as file:
        file.write(header)
        yaml.dump(data, file)
