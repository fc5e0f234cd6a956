"""Hierarchies as people give them: by name, in a file or inline; as lists or as a nested tree."""

import re
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxmaxq.base.errors import UserError, suggest
from jaxmaxq.base.yaml_files import read_yaml
from jaxmaxq.task.graph import Graph
from jaxmaxq.task.hierarchy import Hierarchy, subtask_of
from jaxmaxq.task.task import Task


def as_hierarchy(task: Task, given: Any, key: str) -> Hierarchy:
    """A legal hierarchy in the task's own order. An error names its file, or else `key`."""
    if isinstance(given, str):
        named = {"flat": task.graph.flat(), **task.hierarchies}
        if (name := _spelled(given, list(named))) in named:
            given = named[name]
        elif Path(given).suffix or Path(given).is_file():
            key, given = given, read_yaml(Path(given))
        else:
            raise UserError(f"{key}: there is no hierarchy '{given}'. {suggest(given, named)}")
    try:
        return task.graph.hierarchy(task.graph.mask(_children(task.graph, given)))
    except UserError as error:
        raise UserError(f"{key}: {error}") from None


def _children(graph: Graph, tree: Any) -> dict[str, list[str]]:
    if not isinstance(tree, Mapping):
        example = f"{graph.names[0]}: [{graph.calls[0][0].name}]"
        raise UserError(f"expected each composite with its children, such as `{example}`.")
    names = [*graph.names, *(edge.name for edge in graph.edges)]
    found: dict[str, list[str]] = {}

    def visit(entry: Any) -> list[str]:
        """The calls that an entry makes. Those with children of their own go into `found`."""
        if entry is None:
            return []
        if isinstance(entry, str):
            return [_spelled(name, names) for name in entry.split(",") if name.strip()]
        if isinstance(entry, list | tuple):
            return [call for part in entry for call in visit(part)]
        if not isinstance(entry, Mapping):
            raise UserError(f"expected a subtask's name, not {reprlib.repr(entry)}.")
        calls = [_spelled(str(name), names) for name in entry]
        for parent, below in zip(map(subtask_of, calls), entry.values(), strict=True):
            children = visit(below)
            if children and set(found.setdefault(parent, children)) != set(children):
                raise UserError(f"'{parent}' is given twice, with different children.")
        return calls

    for call in visit(tree):
        if not graph.genes.is_discovered(call):
            graph.slot(graph.genes.name_in(subtask_of(call)))
    return found


def _spelled(typed: str, names: list[str]) -> str:
    """The one name that differs only in case, spaces, `-` and `_`; or else what was typed."""

    def bare(name: str) -> str:
        return re.sub(r"[\s_-]", "", name).lower()

    matches = {name for name in names if bare(name) == bare(typed)}
    return matches.pop() if len(matches) == 1 else typed.strip()
