"""What leaves do, and what they earn. Each of the users' functions is traced once."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute.arrays import get
from jaxmaxq.model.nodes import Nodes
from jaxmaxq.task.graph import Graph
from jaxmaxq.task.inputs import read
from jaxmaxq.task.subtasks import Controller


class Leaves:
    """Tables over all nodes.

    Attributes:
        discount: [N]
        has_reward: [N] Whether it has one of its own.
    """

    def __init__(self, graph: Graph, nodes: Nodes) -> None:
        self._graph, self._nodes = graph, nodes
        leaves = [graph.leaves.get(slot) for slot in range(len(graph.subtasks))]
        policies = [x.policy if isinstance(x, Controller) else None for x in leaves]
        self._policies, self._policy = self._distinct(policies)
        self._rewards, self._reward = self._distinct([x.reward if x else None for x in leaves])
        self.has_reward = self._reward > 0
        self.discount = nodes.each([float(x.discount) if x else 0.0 for x in leaves])
        self._argument = np.arange(nodes.count, dtype=np.int32) - nodes.first[nodes.slot]

    def _distinct(self, by_slot: list[Callable | None]) -> tuple[list[Callable], np.ndarray]:
        """The functions, and [N] one plus each node's place among them, or 0 for none."""
        functions = {id(x): x for x in by_slot if x is not None}
        places = [0 if x is None else 1 + list(functions).index(id(x)) for x in by_slot]
        return list(functions.values()), self._nodes.each(places)

    def action(self, observation: Tree, node: Array, choice: Array) -> Array:
        """The environment's, for one of a leaf's choices."""
        nodes, argument = self._nodes, get(self._argument, node)
        policies = [
            partial(jax.jit(partial(read, x)), observation, argument) for x in self._policies
        ]
        fixed = {slot: x.options() for slot, x in self._graph.leaves.items() if len(x.options())}
        examples = [*map(jax.eval_shape, policies), *(own[0] for own in fixed.values())]
        table = np.zeros((len(nodes.chooser), *examples[0].shape), jnp.result_type(*examples))
        for slot, options in fixed.items():
            table[nodes.first_choice[nodes.of(slot), None] + np.arange(len(options))] = options
        ways: list = [lambda: get(table, get(nodes.first_choice, node) + choice), *policies]
        return _one_of(ways, get(self._policy, node), table.dtype)

    def reward(self, node: Array, before: Tree, after: Tree, usual: Array) -> Array:
        """A leaf's own for a step, or else the `usual` one."""
        ways: list = [lambda: usual, *(partial(x, before, after) for x in self._rewards)]
        return _one_of(ways, get(self._reward, node), jnp.float32)


def _one_of(ways: list[Callable[[], Tree]], place: Array, dtype: Tree) -> Array:
    return lax.switch(place, [lambda way=way: jnp.asarray(way()).astype(dtype) for way in ways])
