"""What makes a task the same task, so that a run never goes on with another.

Nothing here rests on computed results, which differ a little between machines and versions of JAX.
"""

import ast
import inspect
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax

from jaxmaxq.runs import registry
from jaxmaxq.runs.layout import layout, layout_changes
from jaxmaxq.runs.setup import Setup
from jaxmaxq.task.digests import digest, digest_of_numbers

Description = dict[str, Any]

CODE, FIELDS = "the task's code", "the arrangement of the task's code"


def describe(setup: Setup) -> Description:
    """A task that has passed `check_description`, as plain data."""
    task = setup.task
    parts = {"the environment's params": digest_of_numbers(task.environment.params)}
    if setup.factory and registry.is_users(setup.config.task.name):
        with suppress(OSError, TypeError):  # a notebook's cell has no file
            parts |= digests_of_code(
                Path(inspect.getfile(inspect.unwrap(setup.factory))).read_bytes()
            )
    return {
        "subtasks": layout(setup.model),
        "step_limit": int(task.environment.step_limit),
        "fitness": task.fitness,
        "parts": parts | setup.digests.numbers,
        "traces": {jax.__version__: setup.digests.traces},
    }


def differences(old: Description, new: Description) -> list[str]:
    found = layout_changes(old["subtasks"], new["subtasks"])
    for key in ("step_limit", "fitness"):
        if old[key] != new[key]:
            found.append(f"the task's {key} was {old[key]}, and is {new[key]}")
    before, after = (x["parts"] | x["traces"].get(jax.__version__, {}) for x in (old, new))
    changed = [k for k in before if after.get(k, before[k]) != before[k]]
    return found + [f"{k} changed" for k in changed if not (k == FIELDS and CODE in changed)]


def digests_of_code(source: bytes) -> dict[str, str]:
    """Blind to comments, docstrings and layout. The second tells `x[1:]` from `x[:1]`."""
    tree = ast.parse(source)
    return {CODE: digest(_essence(tree)), FIELDS: digest(" ".join(_fields(tree)))}


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _own_fields(node: ast.AST) -> list[tuple[str, Any]]:
    """Without the flag that Python 3.15 adds to every import."""
    return [(name, x) for name, x in ast.iter_fields(node) if name != "is_lazy" or x]


def _essence(node: ast.AST) -> str:
    """Unlike `ast.dump`, the same in every version of Python."""
    if _is_docstring(node):
        return ""
    values = [repr(x) for _, x in _own_fields(node) if isinstance(x, str | int | float)]
    children = map(_essence, ast.iter_child_nodes(node))
    return f"{type(node).__name__}({' '.join(filter(None, [*values, *children]))})"


def _fields(node: ast.AST) -> Iterator[str]:
    """The field that holds each part, and the values that `_essence` passes over."""
    for name, value in _own_fields(node):
        for part in value if isinstance(value, list) else [value]:
            if not isinstance(part, ast.AST):
                yield from [f"{name}={part!r}"] * (part is not None or isinstance(value, list))
            elif not _is_docstring(part):
                yield from (name, *_fields(part))
