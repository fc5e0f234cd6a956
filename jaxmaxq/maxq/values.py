"""The value decomposition (Eqs. 8, 9 and 15), computed only where it is needed."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmaxq.compute import bitsets
from jaxmaxq.compute.arrays import get
from jaxmaxq.compute.control import map_where, once
from jaxmaxq.maxq.model import Memory, Model
from jaxmaxq.maxq.options import Options, Wiring, callees
from jaxmaxq.maxq.rules import CLOSED


class Values(NamedTuple):
    """A node's values at one observation."""

    q: Array  # [K] what it chooses by: C̃ + V of each child, or a leaf's action values
    greedy: Array  # a*
    value: Array  # V, which its parents see: C(a*) + V(a*)


def evaluate(
    model: Model, wiring: Wiring, memory: Memory, seen: Array, options: Options, wanted: Array
) -> Values:
    """[N] Values of the nodes in the set `wanted`, which must hold all that they can call."""
    graph, nodes = model.graph, model.nodes
    by_slot: dict[int, Values] = {}

    def pad(q: Array) -> Array:
        return jnp.pad(q, (0, nodes.width - len(q)), constant_values=CLOSED)

    def of_leaf(slot: int, argument: Array) -> Values:
        observation = model.packing.unpack(seen)
        action_value = model.functions[slot].value(
            memory.weights[slot].inner, observation, argument
        )
        q = once(lambda: jax.vmap(action_value)(jnp.arange(graph.leaves[slot].choices)))
        greedy = jnp.argmax(q)
        return Values(pad(q), greedy, get(q, greedy))

    def of_composite(slot: int, argument: Array) -> Values:
        observation, calls = model.packing.unpack(seen), graph.calls[slot]
        function, (inner, outer) = model.functions[slot], memory.weights[slot]
        children = callees(model, options, nodes.first[slot] + argument)[: len(calls)]
        present = wiring.edges[calls[0].index : calls[-1].index + 1]
        allowed = present & bitsets.contains(options.runnable, children)
        child_value = jnp.stack(
            [
                get(by_slot[edge.child].value, child - nodes.first[edge.child])
                for edge, child in zip(calls, children, strict=True)
            ]
        )
        completion = map_where(allowed, function.value(inner, observation, argument))
        q = once(lambda: jnp.where(allowed, completion + child_value, CLOSED))
        greedy = jnp.argmax(q)
        if outer is None:
            return Values(pad(q), greedy, get(q, greedy))
        value = function.value(outer, observation, argument)(greedy) + get(child_value, greedy)
        return Values(pad(q), greedy, value)

    for slot in reversed(range(len(graph.subtasks))):
        of_node = partial(of_leaf if slot in graph.leaves else of_composite, slot)
        by_slot[slot] = map_where(bitsets.contains(wanted, nodes.of(slot)), of_node)
    in_order = [by_slot[slot] for slot in sorted(by_slot)]
    return once(lambda: jax.tree.map(lambda *parts: jnp.concatenate(parts), *in_order))
