"""The layout of a task's weights as plain data, by which stored weights are matched to a task."""

from collections.abc import Mapping
from typing import Any

import jax

from jaxmaxq.maxq.model import Model
from jaxmaxq.task.tracing import type_and_shape


def layout(model: Model) -> dict[str, Any]:
    """For each subtask in slot order, its choices and the shapes of its weights."""
    graph = model.graph
    choices = [[edge.name for edge in calls] for calls in graph.calls]
    return {
        name: {
            "choices": graph.leaves[slot].choices if slot in graph.leaves else choices[slot],
            "weights": [type_and_shape(x) for x in jax.tree.leaves(weights)],
        }
        for slot, (name, weights) in enumerate(zip(graph.names, model.shapes.weights, strict=True))
    }


def layout_changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    found = [
        f"subtask '{name}' was {old.get(name, 'absent')}, and is {new.get(name, 'absent')}"
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    ]
    return found or ["the subtasks are in another order"] * (list(old) != list(new))
