"""Which nodes can run at an observation, and which node each choice would call."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.approximators.encoding import Sight
from jaxmaxq.approximators.groups import ABSENT
from jaxmaxq.base.arrays import ragged
from jaxmaxq.compute import bitsets
from jaxmaxq.compute.arrays import take, window
from jaxmaxq.compute.control import reachable, settle
from jaxmaxq.maxq.rules import sample
from jaxmaxq.model.model import Model
from jaxmaxq.model.nodes import NOBODY
from jaxmaxq.model.readings import Reading


class Adjacency(NamedTuple):
    """One hierarchy."""

    sight: Sight
    callee: Array  # [C] as in `Nodes`, and negative for an edge that the hierarchy lacks
    children: Array  # for each composite node, the set of its children that take no argument
    childless: Array  # the set of composite nodes that have none at all


class Available(NamedTuple):
    adjacency: Adjacency
    passed: Array  # see `Reading`
    runnable: Array  # a set of nodes
    children: Array  # for each composite node, the set of those that its choices would call
    situation: Array  # see `Reading`


def adjacency_of(model: Model, mask: Array) -> Adjacency:
    callee = jnp.where(take(mask, model.nodes.edge), model.nodes.callee, ABSENT)
    children = take(callee, _choices(model, bound=False))
    calls = take(callee, _choices(model, bound=True)), children
    childless = bitsets.of_flags((jnp.hstack(calls) < 0).all(1), model.nodes.words)
    return Adjacency(model.sight(mask), callee, bitsets.of(children, model.nodes.words), childless)


def _choices(model: Model, bound: bool) -> np.ndarray:
    """For each composite node, its choices that pass an argument, or those that do not."""
    nodes = model.nodes
    is_meant = nodes.exists & ((nodes.binding > 0) == bound)
    rows = [[k for k in nodes.choices_of(x) if is_meant[k]] for x in range(nodes.first_leaf)]
    return ragged(rows, filler=nodes.leaves.choices.start)  # a leaf's choice calls nobody


def find_available(model: Model, adjacency: Adjacency, reading: Reading) -> Available:
    """A composite can run if it is not terminal and one of its children can."""
    nodes, children = model.nodes, adjacency.children
    if nodes.bound:
        choices = _choices(model, bound=True)
        called = take(adjacency.callee, choices) + take(reading.passed, nodes.binding[choices])
        children |= bitsets.of(called, nodes.words)

    def without_stuck(runnable: Array) -> Array:
        return runnable & ~bitsets.of_flags(~(children & runnable).any(1), nodes.words)

    runnable = settle(nodes.levels - 1, without_stuck, reading.active & ~adjacency.childless)
    return Available(adjacency, reading.passed, runnable, children, reading.situation)


def callees(model: Model, adjacency: Adjacency, passed: Array, first: Array, count: int) -> Array:
    """[count] The node that each choice from the `first` on would call, or a negative number."""
    called = window(adjacency.callee, first, count)
    if not model.nodes.bound:
        return called
    return called + take(passed, window(model.nodes.binding, first, count))


def any_leaf(model: Model, available: Available, draw: Array) -> Array:
    """One of the task's leaf nodes that can run, at random, or NOBODY."""
    can_run = bitsets.contains(available.runnable, np.array(model.nodes.leaves.nodes))
    leaf = model.nodes.first_leaf + sample(can_run.astype(jnp.float32), draw)
    return jnp.where(can_run.any(), leaf, NOBODY)


def with_descendants(model: Model, available: Available, asked: Array) -> Array:
    """The set `asked`, and every node that its members can call, directly or not."""
    return reachable(asked, available.children & available.runnable, model.nodes.levels - 1)
