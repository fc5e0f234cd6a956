"""The ranges that a subtask's readings must keep to. JAX would clamp them silently."""

from collections.abc import Iterator
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.task.graph import Graph
from jaxmaxq.task.inputs import Continuous, Discrete, Unset, read

ROUNDING = 1e-3
GIVE_BOUNDS = "Give it the `low` and `high` between which it lies."


class Check(NamedTuple):
    subject: str
    complaint: str  # with a field for the value
    fails: Array
    value: Array


def checks(
    graph: Graph, slot: int, observation: Tree, argument: Array, bounds: bool = True
) -> Iterator[Check]:
    """Of a subtask's indices and, with `bounds`, of the bounds that were left out."""
    subtask = graph.subtasks[slot]
    for x in subtask.all_inputs():
        name = f"The input '{x.name}' of '{subtask.name}'"
        if isinstance(x, Discrete):
            yield from _index(name, read(x.reader, observation, argument), x.levels)
        elif bounds:
            yield from _bounds(name, x, x.share(observation, argument, unknown=0.5))
    for edge in () if slot in graph.leaves else graph.calls[slot]:
        if edge.binding is not None:
            name = f"In '{subtask.name}', the argument of '{edge.name}'"
            passed = read(edge.binding, observation, argument)
            yield from _index(name, passed, graph.subtasks[edge.child].arguments)


def _index(name: str, value: Array, count: int) -> Iterator[Check]:
    if value.dtype != bool or count < 2:
        index = value.astype(jnp.result_type(value, jnp.int32))
        complaint = f"was {{:.0f}}, and must be from 0 to {count - 1}."
        yield Check(name, complaint, (index < 0) | (index >= count), index)


def _bounds(name: str, x: Continuous, shares: Array) -> Iterator[Check]:
    complaint = f"reached {{:.4g}}, outside the default bounds of -1 and 1. {GIVE_BOUNDS}"
    least, most = (x.low + share * (x.high - x.low) for share in (shares.min(), shares.max()))
    if isinstance(x.low, Unset):
        yield Check(name, complaint, least < x.low - ROUNDING, least)
    if isinstance(x.high, Unset):
        yield Check(name, complaint, most > x.high + ROUNDING, most)
