"""A task as plain data, so that stored weights and runs never meet another one."""

from collections.abc import Mapping
from typing import Any

import jax

from jaxmaxq.base.arrays import type_and_shape
from jaxmaxq.base.errors import UserError
from jaxmaxq.config.fingerprint import ARRANGEMENT, CODE
from jaxmaxq.config.setup import Setup
from jaxmaxq.model.model import Model


def layout(model: Model) -> dict[str, Any]:
    """For each subtask in slot order, its choices and the shapes of its weights."""
    graph = model.graph
    choices = [[edge.name for edge in calls] for calls in graph.calls]
    return {
        name: {
            "choices": graph.leaves[slot].choices if slot in graph.leaves else choices[slot],
            "weights": [type_and_shape(x) for x in jax.tree.leaves(weights)],
        }
        for slot, (name, weights) in enumerate(
            zip(graph.names, model.layout.shapes_by_subtask.weights, strict=True)
        )
    }


def layout_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    found = [
        f"subtask '{name}' was {old.get(name, 'absent')}, and is {new.get(name, 'absent')}"
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    ]
    return found or ["the subtasks are in another order"] * (list(old) != list(new))


def describe(setup: Setup) -> dict[str, Any]:
    return {
        "subtasks": layout(setup.model),
        "step_limit": int(setup.task.environment.step_limit),
        "fitness": setup.task.fitness,
        "parts": setup.fingerprint.parts,
        "traces": {jax.__version__: setup.fingerprint.traces},
    }


def differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    found = layout_changes(old["subtasks"], new["subtasks"])
    for key in ("step_limit", "fitness"):
        if old[key] != new[key]:
            found.append(f"the task's {key} was {old[key]}, and is {new[key]}")
    before, after = (x["parts"] | x["traces"].get(jax.__version__, {}) for x in (old, new))
    changed = [k for k in before if after.get(k, before[k]) != before[k]]
    return found + [f"{k} changed" for k in changed if not (k == ARRANGEMENT and CODE in changed)]


def check_fit(setup: Setup, trained: Mapping[str, Any]) -> None:
    """That the task takes weights with the layout `trained`."""
    if changes := layout_changes(trained, layout(setup.model)):
        raise UserError("\n  ".join(["The run's weights do not fit this task:", *changes]))
