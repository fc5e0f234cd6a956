"""What makes a task the same task, so that a run never goes on with another."""

import ast
import hashlib
import inspect
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxmaxq.maxq.model import Model
from jaxmaxq.runs.setup import Setup
from jaxmaxq.task.check import check_description, probe
from jaxmaxq.task.task import Task


def check_task(task: Task) -> None:
    """Raise a `UserError` that explains the task's first fault, if it has one.

    It finds wrong shapes and types, impure functions, indices out of range, cycles, unreachable
    subtasks, and grids too large to fit. Training makes the same checks first.
    """
    check_description(task)
    Model(task)
    probe(task)


def layout(model: Model) -> dict[str, Any]:
    """For each subtask in slot order, its choices and the shapes of its weights."""
    graph = model.graph
    return {
        name: {
            "choices": [e.name for e in graph.calls[slot]]
            if slot not in graph.leaves
            else graph.leaves[slot].choices,
            "weights": [
                f"{x.dtype}{list(x.shape)}" for x in jax.tree.leaves(model.shapes.weights[slot])
            ],
        }
        for slot, name in enumerate(graph.names)
    }


def identify(setup: Setup) -> dict[str, Any]:
    """Check the task, and describe it as plain data."""
    task = setup.task
    check_description(task)
    subtasks = layout(setup.model)
    return {
        "subtasks": subtasks,
        "step_limit": task.environment.step_limit,
        "fitness": task.fitness,
        "params": _digest(
            b"".join(np.asarray(x).tobytes() for x in jax.tree.leaves(task.environment.params))
        ),
        "code": _code(setup),
        "behaviour": {name: float(np.abs(values).mean()) for name, values in probe(task).items()},
    }


def differences(stored: dict[str, Any], current: dict[str, Any]) -> list[str]:
    found = [
        f"subtask '{name}' was {old}, and is {new}"
        for name in {**stored["subtasks"], **current["subtasks"]}
        if (old := stored["subtasks"].get(name, "absent"))
        != (new := current["subtasks"].get(name, "absent"))
    ]
    if not found and list(stored["subtasks"]) != list(current["subtasks"]):
        found.append("the subtasks are in another order")
    for key in ("step_limit", "fitness"):
        if stored[key] != current[key]:
            found.append(f"the task's {key} was {stored[key]}, and is {current[key]}")
    for key in ("params", "code"):
        if stored[key] != current[key]:
            found.append(f"the task's {key} changed")
    for name, old in stored["behaviour"].items():
        # Loosely, as floats differ a little between machines and versions of JAX.
        if not np.isclose(old, new := current["behaviour"].get(name, old), rtol=0.01, atol=1e-6):
            found.append(
                f"in random play, the mean size of {name.lower()} was {old:.4g}, and is {new:.4g}"
            )
    return found


def _code(setup: Setup) -> str:
    """A digest of the file that holds a user's task, blind to comments and layout."""
    if setup.factory is not None and ":" in setup.config.task.name:
        with suppress(OSError, TypeError):  # a notebook's cell has no file
            tree = ast.parse(Path(inspect.getfile(setup.factory)).read_bytes())
            return _digest(" ".join(map(_essence, ast.walk(tree))).encode())
    return ""


def _essence(node: ast.AST) -> str:
    """Unlike `ast.dump`, the same in every version of Python."""
    fields = (value for _, value in ast.iter_fields(node) if isinstance(value, str | int | float))
    return " ".join([type(node).__name__, *map(repr, fields)])


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
