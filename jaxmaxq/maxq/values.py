"""The value decomposition (Eqs. 8, 9 and 15), and the choice that each node would make by it."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute import bitsets
from jaxmaxq.compute.arrays import get
from jaxmaxq.compute.control import map_where, once
from jaxmaxq.maxq import rules
from jaxmaxq.maxq.availability import Available, callees
from jaxmaxq.maxq.faults import fault_at
from jaxmaxq.maxq.model import LearnerState, Model, Rates
from jaxmaxq.task.graph import ROOT


class Values(NamedTuple):
    """A node's, at one observation."""

    choice: Array  # the child or action that it takes if it has to choose
    best: Array  # C̃(a*) + V(a*), which it chooses by
    value: Array  # V = C(a*) + V(a*), which its parents see
    novelty: Array  # the best value of the root's `Curiosity`; None if it has none
    explores: Array  # its choice is not among the best; None under the paper's rule
    fault: Array  # see `faults`


def evaluate(
    model: Model,
    rates: Rates,
    learner: LearnerState,
    available: Available,
    wanted: Array,
    draws: Array,
) -> Values:
    """[N] Values of the nodes in the set `wanted`, which must hold all that they can call."""
    graph, nodes, mask, seen = model.graph, model.nodes, available.mask, available.seen
    by_slot: dict[int, Values] = {}
    # One array, since each that enters a branch has a cost.
    deepest = jnp.where(rates.greedy, -1, rates.exploring_depth)
    settings = jnp.array([rates.epsilon, rates.leaf_beta, deepest])
    exploration = once(jnp.concatenate, [settings, draws])

    def choose(slot: int, argument: Array, q: Array, value: Array) -> Values:
        epsilon, leaf_beta, deepest, *own_draws = exploration
        beta, depth = leaf_beta if slot in graph.leaves else learner.beta[slot], graph.depth[slot]
        choice = rules.choose(q, beta, epsilon, own_draws[depth])
        choice = jnp.where(depth > deepest, jnp.argmax(q), choice).astype(jnp.int32)
        explores: Tree = get(q, choice) < q.max() if model.robust else None
        novelty: Tree = jnp.float32(0) if model.averages(ROOT) else None
        fault = fault_at(model, slot, seen, argument)
        return Values(choice, jnp.float32(q.max()), jnp.float32(value), novelty, explores, fault)

    def of_leaf(slot: int, argument: Array) -> Values:
        observation, weights = model.packing.unpack(seen), learner.weights[slot].shaped
        action_value = model.functions[slot].value(weights, observation, argument)
        q = once(jax.vmap(action_value), jnp.arange(graph.leaves[slot].choices))
        return choose(slot, argument, q, q.max())

    def of_composite(slot: int, argument: Array) -> Values:
        observation, calls = model.masked(slot, mask, seen), graph.calls[slot]
        function, (shaped, unshaped, _, curiosity) = model.functions[slot], learner.weights[slot]
        children = callees(model, available, slot, argument)
        present = mask[calls[0].index : calls[-1].index + 1]
        allowed = present & bitsets.contains(available.runnable, children)
        called = zip([edge.child for edge in calls], children, strict=True)
        child_value = jnp.stack([get(by_slot[k].value, n - nodes.first[k]) for k, n in called])
        child_value = child_value * learner.scales.trust if model.robust else child_value
        completion = map_where(allowed, function.value(shaped, observation, argument))
        q = once(lambda: jnp.where(allowed, completion + child_value, rules.CLOSED))
        value = q.max()
        if unshaped is not None:
            greedy = jnp.argmax(q)
            value = function.value(unshaped, observation, argument)(greedy)
            value += get(child_value, greedy)
        values = choose(slot, argument, q, value)
        if curiosity is None:
            return values
        novelty_of = model.curiosity.value(curiosity.values, observation, argument)
        novelties = map_where(allowed, novelty_of)
        novelties = once(lambda: jnp.where(allowed, novelties, rules.CLOSED))
        choice = jnp.where(rates.curious, jnp.argmax(novelties), values.choice)
        return values._replace(choice=jnp.int32(choice), novelty=jnp.float32(novelties.max()))

    for slot in reversed(range(len(graph.subtasks))):
        of_node = partial(of_leaf if slot in graph.leaves else of_composite, slot)
        by_slot[slot] = map_where(bitsets.contains(wanted, nodes.of(slot)), of_node)
    in_order = [by_slot[slot] for slot in sorted(by_slot)]
    return once(jax.tree.map, lambda *parts: jnp.concatenate(parts), *in_order)
