"""Readings that are out of range, carried out of the compiled program as two numbers."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.errors import UserError
from jaxmaxq.task.environment import Tree
from jaxmaxq.task.graph import Graph
from jaxmaxq.task.ranges import checks


class Faults:
    """A fault is [2]: the number of the check that failed, from 1, and the value. Else it is 0."""

    def __init__(self, graph: Graph, observation: Tree, bounds: bool) -> None:
        self._graph, self._bounds = graph, bounds
        self._messages: list[tuple[str, str]] = []
        self._first: list[int] = []

        def collect(observation: Tree) -> None:
            for slot in range(len(graph.subtasks)):
                self._first.append(len(self._messages) + 1)
                found = checks(graph, slot, observation, jnp.int32(0), bounds)
                self._messages += [(check.subject, check.complaint) for check in found]

        jax.eval_shape(collect, observation)
        self.are_possible = bool(self._messages)

    def find(self, slot: int, observation: Tree, argument: Array) -> Array | None:
        if not self.are_possible:
            return None
        fault, own = no_fault(), checks(self._graph, slot, observation, argument, self._bounds)
        for number, check in enumerate(own, self._first[slot]):
            fault = jnp.where(check.fails, jnp.array([number, check.value], jnp.float32), fault)
        return fault

    def raise_any(self, faults: np.ndarray) -> None:
        """`faults` is [..., 2]."""
        for number, value in faults[faults[..., 0] > 0].tolist():
            subject, complaint = self._messages[int(number) - 1]
            raise UserError(f"{subject} {complaint.format(value)}")


def no_fault() -> Array:
    return jnp.zeros(2, jnp.float32)
