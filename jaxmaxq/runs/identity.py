"""What makes a task the same task, so that a run never goes on with another.

Nothing here rests on computed results, which differ a little between machines and versions of JAX.
"""

import ast
import dataclasses
import hashlib
import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxmaxq.runs import registry
from jaxmaxq.runs.layout import layout, layout_changes
from jaxmaxq.runs.setup import Setup
from jaxmaxq.task.check import step_arguments
from jaxmaxq.task.environment import Tree
from jaxmaxq.task.inputs import read
from jaxmaxq.task.task import Task

Description = dict[str, Any]


def describe(setup: Setup) -> Description:
    """A task that has passed `check_description`, as plain data."""
    task, name = setup.task, setup.config.task.name
    parts = {"the environment's params": _digest_of_numbers(task.environment.params)}
    traces: dict[str, str] = {}
    if registry.is_users(name) or name == registry.FROM_PYTHON:  # installed tasks are not edited
        numbers, traces = _subtask_digests(task)
        parts, traces = parts | numbers, _environment_traces(task) | traces
        with suppress(OSError, TypeError):  # an object, or a notebook's cell, has no file
            parts["the task's code"] = _digest_of_code(setup.factory)
    return {
        "subtasks": layout(setup.model),
        "step_limit": int(task.environment.step_limit),
        "fitness": task.fitness,
        "parts": parts,
        "traces": {jax.__version__: traces},  # they compare only within one version
    }


def differences(old: Description, new: Description) -> list[str]:
    found = layout_changes(old["subtasks"], new["subtasks"])
    for key in ("step_limit", "fitness"):
        if old[key] != new[key]:
            found.append(f"the task's {key} was {old[key]}, and is {new[key]}")
    before, after = (x["parts"] | x["traces"].get(jax.__version__, {}) for x in (old, new))
    return found + [f"{k} changed" for k in before if after.get(k, before[k]) != before[k]]


def _subtask_digests(task: Task) -> tuple[dict[str, str], dict[str, str]]:
    """Of the subtasks' numbers, and of their functions, by names such as `capture.goal`."""
    numbers, traces, observation = {}, {}, task.environment.shapes()[1]
    for subtask in task.graph.subtasks:
        for name, value in _parts(subtask.name, subtask):
            if value is None or _is_numbers(value):
                numbers[name] = _digest_of_numbers(value)
            elif name == f"{subtask.name}.reward":
                traces[name] = _trace(value, observation, observation)
            elif callable(value) and not name.startswith(f"{subtask.name}.approximator"):
                traces[name] = _trace(partial(read, value), observation, np.int32(0))
    return numbers, traces


def _parts(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """All that a dataclass holds, at any depth, by dotted name."""
    if dataclasses.is_dataclass(value) and not callable(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif isinstance(value, list | tuple) and any(map(dataclasses.is_dataclass, value)):
        value = dict(enumerate(value))
    if isinstance(value, Mapping):
        for key, part in value.items():
            yield from _parts(f"{name}.{key}", part)
    else:
        yield name, value


def _is_numbers(value: Any) -> bool:
    leaves = [] if callable(value) else jax.tree.leaves(value)
    return bool(leaves) and all(np.asarray(x).dtype.kind in "biuf" for x in leaves)


def _environment_traces(task: Task) -> dict[str, str]:
    environment, key = task.environment, jax.random.key(0)
    params, noise, state, action = step_arguments(task)
    traces = {
        "the environment's reset": _trace(environment.reset, params, key),
        "the environment's step": _trace(environment.step, params, noise, state, action),
    }
    if environment.restart is not None:
        traces["the environment's restart"] = _trace(environment.restart, params, key, state)
    return traces


def _trace(function: Callable[..., Any], *arguments: Tree) -> str:
    """A digest of what a function computes, whichever files, globals or closures it draws on."""
    jaxpr = jax.make_jaxpr(partial(function))(*arguments)  # a new object, or JAX would reuse it
    without_places = re.sub(r" at (0x[0-9a-f]+|.*?:\d+)", "", str(jaxpr))
    return _digest(without_places + _digest_of_numbers(jaxpr.consts))


def _digest_of_numbers(tree: Tree) -> str:
    """To 14 bits, since the last bits of a computed constant depend on the machine."""
    digest = hashlib.sha256()
    for leaf in jax.tree.leaves(tree):
        is_key = jax.dtypes.issubdtype(getattr(leaf, "dtype", float), jax.dtypes.prng_key)
        numbers = np.asarray(jax.random.key_data(leaf) if is_key else leaf)
        if numbers.dtype.kind == "f":
            fraction, exponent = np.frexp(numbers.astype(np.float64))
            numbers = np.ldexp(np.round(fraction * 2**14), exponent - 14)
        digest.update(numbers.astype("<f8").tobytes())
    return digest.hexdigest()[:16]


def _digest_of_code(function: Any) -> str:
    """Of the function's whole file, blind to comments, docstrings and layout."""
    tree = ast.parse(Path(inspect.getfile(inspect.unwrap(function))).read_bytes())
    return _digest(_essence(tree))


def _essence(node: ast.AST) -> str:
    """Unlike `ast.dump`, the same in every version of Python."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return ""
    values = [repr(x) for _, x in ast.iter_fields(node) if isinstance(x, str | int | float)]
    children = map(_essence, ast.iter_child_nodes(node))
    return f"{type(node).__name__}({' '.join(filter(None, [*values, *children]))})"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
