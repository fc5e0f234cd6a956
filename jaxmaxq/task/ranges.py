"""The ranges that a subtask's readings must keep to. JAX would clamp them silently."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.task.graph import Graph
from jaxmaxq.task.inputs import Continuous, Discrete, Reader, Unset, read

ROUNDING = 1e-3
GIVE_BOUNDS = "Give it the `low` and `high` between which it lies."


class Limit(NamedTuple):
    subject: str
    complaint: str  # with a field for the value
    reader: Reader
    least: float
    most: float
    continuous: Continuous | None = None  # None for an index

    def check(self, observation: Tree, argument: Array) -> tuple[Array, Array]:
        """The number that lies furthest out, and whether it breaks the limit."""
        values = read(self.reader, observation, argument).ravel()
        values = values.astype(jnp.float32 if self.continuous else jnp.result_type(values, "int32"))
        value = jnp.where(values.min() < self.least, values.min(), values.max())
        known = self.continuous.known if self.continuous else None
        is_known = True if known is None else read(known, observation, argument).astype(bool)
        return jnp.where(is_known, value, 0), is_known & outside(value, self.least, self.most)


def outside(values: Array, least: Tree, most: Tree) -> Array:
    return (values < least) | (values > most)


def limits(graph: Graph, slot: int, bounds: bool = True) -> Iterator[Limit]:
    """Of a subtask's indices and, with `bounds`, of the bounds that were left out."""
    subtask = graph.subtasks[slot]
    for x in subtask.all_inputs():
        name = f"The input '{x.name}' of '{subtask.name}'"
        if isinstance(x, Discrete):
            yield _index(name, x.reader, x.levels)
        elif bounds and (isinstance(x.low, Unset) or isinstance(x.high, Unset)):
            complaint = f"reached {{:.4g}}, outside the default bounds of -1 and 1. {GIVE_BOUNDS}"
            least = x.low - ROUNDING if isinstance(x.low, Unset) else -math.inf
            most = x.high + ROUNDING if isinstance(x.high, Unset) else math.inf
            yield Limit(name, complaint, x.reader, least, most, x)
    for edge in () if slot in graph.leaves else graph.calls[slot]:
        if edge.binding is not None:
            name = f"In '{subtask.name}', the argument of '{edge.name}'"
            yield _index(name, edge.binding, graph.subtasks[edge.child].arguments)


def _index(name: str, reader: Reader, count: int) -> Limit:
    return Limit(name, f"was {{:.0f}}, and must be from 0 to {count - 1}.", reader, 0, count - 1)
