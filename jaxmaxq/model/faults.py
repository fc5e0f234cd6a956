"""Readings that are out of range. The compiled program only flags them, as that costs least.

A *fault* is one more than the node that would have read one, or else 0.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.base.errors import UserError
from jaxmaxq.compute import bitsets
from jaxmaxq.compute.arrays import take
from jaxmaxq.model.nodes import Nodes
from jaxmaxq.task.columns import ONE, Columns, Vectors
from jaxmaxq.task.graph import Graph
from jaxmaxq.task.ranges import limits, outside


class _Checks:
    """The distinct limits on one vector, and the nodes that each concerns."""

    def __init__(self, words: int) -> None:
        self._places: dict[tuple[int, int, float, float], int] = {}
        self._nodes = bitsets.Conditional(words)

    def add(self, node: int, column: int, known: int, least: float, most: float) -> None:
        place = self._places.setdefault((column, known, least, most), len(self._places))
        self._nodes.add([node], [place])

    def faulty(self, values: Array, flags: Array) -> Array:
        column, known, least, most = np.reshape(list(self._places), (-1, 4)).T
        own = (
            take(values, column.astype(int)),
            least.astype(values.dtype),
            most.astype(values.dtype),
        )
        is_known = True if (known == ONE).all() else take(flags, known.astype(int))
        return self._nodes.given(outside(*own) & is_known)


class Ranges:
    def __init__(self, graph: Graph, nodes: Nodes, columns: Vectors[Columns], bounds: bool) -> None:
        self._graph, self._nodes, self._bounds = graph, nodes, bounds
        self._levels, self._numbers = _Checks(nodes.words), _Checks(nodes.words)
        for slot, subtask in enumerate(graph.subtasks):
            for _, _, reader, least, most, x in limits(graph, slot, bounds):
                checks, own = (
                    (self._numbers, columns.numbers) if x else (self._levels, columns.levels)
                )
                read = own.add(reader, subtask.arguments, x.size if x else 1)
                known = columns.flags.of(x.known if x else None, subtask.arguments, otherwise=ONE)
                for node, row, flag in zip(nodes.of(slot), read, known.tolist(), strict=True):
                    for column in row:
                        checks.add(node, column, flag, least, most)

    def faulty(self, read: Vectors[Array]) -> Array:
        """The set of nodes that would read something out of range."""
        levels = self._levels.faulty(read.levels, read.flags)
        return levels | self._numbers.faulty(read.numbers, read.flags)

    def explain(self, fault: int, observation: Tree) -> UserError:
        slot = int(self._nodes.slot[fault - 1])
        argument = jnp.int32(fault - 1 - self._nodes.first[slot])
        own = limits(self._graph, slot, self._bounds)
        limit = next(x for x in own if x.check(observation, argument)[1])
        value = limit.check(observation, argument)[0].item()
        return UserError(f"{limit.subject} {limit.complaint.format(value)}")
