"""Which nodes can run at an observation, and which node each choice would call."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute import bitsets
from jaxmaxq.compute.arrays import get, take
from jaxmaxq.compute.control import once
from jaxmaxq.maxq.model import Model
from jaxmaxq.maxq.nodes import NOBODY
from jaxmaxq.maxq.rules import sample
from jaxmaxq.task.discovery import evaluate_conditions
from jaxmaxq.task.graph import Edge
from jaxmaxq.task.inputs import read


class Adjacency(NamedTuple):
    """One hierarchy."""

    mask: Array
    children: Array  # for each composite, the set of its children that take no argument


class Available(NamedTuple):
    mask: Array  # the hierarchy
    seen: Array  # the packed observation
    runnable: Array  # a set of nodes
    children: Array  # for each composite node, the set of its children that can run
    passed: Array  # 0, then the argument that each pair in `Nodes.bound` would pass
    situation: Array  # all that these rest on, whatever the hierarchy; see `Usage`


def adjacency_of(model: Model, mask: Array) -> Adjacency:
    children = [bitsets.empty(model.nodes.count)] * len(model.graph.composites)
    for edge in model.graph.edges:
        if edge.binding is None:
            child = model.nodes.first[edge.child]
            children[edge.parent] = bitsets.add(children[edge.parent], child, mask[edge.index])
    return Adjacency(mask, jnp.stack(children))


def argument_passed(model: Model, edge: Edge, observation: Tree, own_argument: Array) -> Array:
    if edge.binding is None:
        return jnp.int32(0)
    value = read(edge.binding, observation, own_argument).astype(jnp.int32)
    return jnp.clip(value, 0, model.graph.subtasks[edge.child].arguments - 1)


def find_available(model: Model, adjacency: Adjacency, seen: Array) -> Available:
    """Children first: a composite can run if it is not terminal and one of its children can."""
    graph, nodes, observation = model.graph, model.nodes, model.packing.unpack(seen)
    passed = [jnp.int32(0)]
    for argument, edge in nodes.bound:
        passed.append(argument_passed(model, edge, observation, jnp.int32(argument)))

    def active_nodes() -> Array:
        active = bitsets.empty(nodes.count)
        for slot, subtask in enumerate(graph.subtasks):
            each = jax.vmap(partial(subtask.is_active, observation))(jnp.arange(subtask.arguments))
            for node, flag in zip(nodes.of(slot), each, strict=True):
                active = bitsets.add(active, node, flag)
        return active

    runnable, children = once(active_nodes), []
    situation = [runnable, jnp.stack(passed).astype(jnp.uint32)[1:]]
    if graph.genes.discovered:
        event_flags = once(graph.genes.event_flags, observation)
        runnable = once(_without_idle, model, adjacency, event_flags, runnable)
        situation.append(once(bitsets.of_flags, event_flags))
    for node, slot, _ in reversed(list(nodes.composites())):
        called = adjacency.children[slot]
        for k, edge in enumerate(graph.calls[slot]):
            if edge.binding is not None:
                child = nodes.callee[node, k] + passed[nodes.binding[node, k]]
                called = bitsets.add(called, child, adjacency.mask[edge.index])
        children.append(called & runnable)
        stuck = bitsets.add(bitsets.empty(nodes.count), node, ~children[-1].any())
        runnable = once(jnp.bitwise_and, runnable, ~stuck)
    found = runnable, jnp.stack(children[::-1]), jnp.stack(passed), jnp.concatenate(situation)
    return Available(adjacency.mask, seen, *found)


def _without_idle(model: Model, adjacency: Adjacency, event_flags: Array, active: Array) -> Array:
    genes = model.graph.genes
    may_run, _ = evaluate_conditions(adjacency.mask[genes.conditions], event_flags)
    idle = jnp.where(may_run, NOBODY, model.nodes.first[genes.discovered])
    return active & ~bitsets.of(idle, model.nodes.count)


def callees(model: Model, available: Available, slot: int, argument: Array) -> Array:
    """[K] The node that each of a composite's choices would call."""
    nodes, calls = model.nodes, model.graph.calls[slot]
    first = jnp.asarray(nodes.first[[edge.child for edge in calls]])
    if all(edge.binding is None for edge in calls):
        return first
    bindings = get(nodes.binding[nodes.of(slot), : len(calls)], argument)
    return first + take(available.passed, bindings)


def callee(model: Model, available: Available, node: Array, choice: Array) -> Array:
    """The node that a choice calls; NOBODY for a leaf's."""
    nodes, place = model.nodes, node * model.nodes.width + choice
    passed = get(available.passed, get(nodes.binding.ravel(), place)) if nodes.bound else 0
    return get(nodes.callee.ravel(), place) + passed


def any_leaf(model: Model, available: Available, draw: Array) -> Array:
    """One of the task's leaf nodes that can run, at random, or NOBODY."""
    first = model.nodes.first_leaf
    can_run = bitsets.contains(available.runnable, jnp.arange(first, model.nodes.count))
    leaf = first + sample(can_run.astype(jnp.float32), draw)
    return jnp.where(can_run.any(), leaf, NOBODY)


def with_descendants(model: Model, available: Available, asked: Array) -> Array:
    """The set `asked`, and every node that its members can call, directly or not."""
    for node, _, _ in model.nodes.composites():
        called = jnp.where(bitsets.contains(asked, node), available.children[node], jnp.uint32(0))
        asked = once(jnp.bitwise_or, asked, called)
    return asked
