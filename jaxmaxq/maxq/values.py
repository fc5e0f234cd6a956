"""The value decomposition (Eqs. 8, 9 and 15), and the choice that each node would make by it."""

from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmaxq.approximators.groups import FIRST, SECOND, Encoded
from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute import bitsets
from jaxmaxq.compute.arrays import argmax, get, take, window
from jaxmaxq.compute.control import fill, shortcut
from jaxmaxq.maxq import rules
from jaxmaxq.maxq.availability import Available, callees
from jaxmaxq.model.layout import Learner
from jaxmaxq.model.model import Model, Rates
from jaxmaxq.model.nodes import Band
from jaxmaxq.task.graph import ROOT


class Values(NamedTuple):
    """A node's, at one observation."""

    choice: Array  # the child or action that it takes if it has to choose
    best: Array  # C̃(a*) + V(a*), which it chooses by
    value: Array  # V = C(a*) + V(a*), which its parents see
    novelty: Array  # the best value of the root's curiosity; None if it has none
    explores: Array  # its choice is not among the best; None under the paper's rule
    gap: Array  # see `rules.action_gap`; None unless the task has plain leaves


def evaluate(
    model: Model,
    rates: Rates,
    learner: Learner,
    available: Available,
    encoded: Encoded,
    wanted: Array,
    draws: Array,
) -> Values:
    """[N] Values of the nodes in the set `wanted`, which must hold all that they can call."""
    nodes, is_curious = model.nodes, bool(model.averages[ROOT])
    called_by = partial(callees, model, available.adjacency, available.passed)
    can_call = bitsets.contains(available.runnable, called_by(jnp.int32(0), len(nodes.chooser)))
    is_open = can_call | nodes.exists & (nodes.chooser >= nodes.first_leaf)
    needed = is_open & bitsets.contains(wanted, nodes.chooser)
    stored = model.functions.at(learner.weights, encoded, wanted, needed)
    gap: Tree = jnp.float32(0) if model.is_plain.any() else None
    deepest = jnp.where(rates.greedy, -1, rates.exploring_depth)

    def choose(node: Array, q: Array, value: Array, beta: Array) -> Values:
        depth = get(nodes.depth, node)
        choice = _choice(q, beta, rates.epsilon, get(draws, depth), is_greedy=depth > deepest)
        explores: Tree = get(q, choice) < q.max() if model.robust else None
        novelty: Tree = jnp.float32(0) if is_curious else None
        return Values(choice, jnp.float32(q.max()), jnp.float32(value), novelty, explores, gap)

    def of_leaf(band: Band, _: Values, node: Array) -> Values:
        first = get(nodes.first_choice, node)
        exists = window(nodes.exists, first, band.width)
        q = jnp.where(exists, stored(FIRST, band.choices, first, exists), rules.CLOSED)
        return choose(node, q, q.max(), rates.leaf_beta)

    def of_composite(band: Band, known: Values, node: Array) -> Values:
        first, slot = get(nodes.first_choice, node), get(nodes.slot, node)
        children = called_by(first, band.width)
        allowed = bitsets.contains(available.runnable, children)
        child_value = take(known.value, children) * (learner.scales.trust if model.robust else 1)
        completion = stored(FIRST, band.choices, first, allowed)
        q = jnp.where(allowed, completion + child_value, rules.CLOSED)
        value = q.max()
        if band is nodes.inner and model.has_unshaped.any():
            greedy, has_unshaped = argmax(q), get(model.has_unshaped, slot)
            (unshaped,) = stored(SECOND, band.choices, first + greedy, has_unshaped[None])
            value = jnp.where(has_unshaped, unshaped + get(child_value, greedy), value)
        values = choose(node, q, value, get(learner.beta, slot))
        if band is nodes.root and is_curious:
            novelty = jnp.where(allowed, stored(SECOND, band.choices, first, allowed), rules.CLOSED)
            choice = jnp.where(rates.curious, argmax(novelty), values.choice)
            values = values._replace(choice=jnp.int32(choice), novelty=jnp.float32(novelty.max()))
        if gap is None:
            return values
        is_plain = allowed & window(model.calls_plain, first, band.width)
        return values._replace(gap=rules.action_gap(q, is_plain, values.choice))

    zeros = partial(jnp.zeros, nodes.count)
    optional: Tree = zeros("f") if is_curious else None, zeros(bool) if model.robust else None
    optional += (None if gap is None else zeros("f"),)
    values = Values(zeros(jnp.int32), zeros("f"), zeros("f"), *optional)
    leaves = None if model.functions.are_cheap(nodes.leaves.choices) else wanted
    values = fill(values, nodes.leaves.nodes, leaves, 1, partial(of_leaf, nodes.leaves))
    for band in (nodes.inner, nodes.root):
        values = fill(values, band.nodes, wanted, band.height, partial(of_composite, band))
    return values


def _choice(q: Array, beta: Array, epsilon: Array, draw: Array, is_greedy: Array) -> Array:
    def in_full() -> Array:
        return jnp.where(is_greedy, argmax(q), rules.choose(q, beta, epsilon, draw))

    if len(q) == 1:
        return jnp.int32(0)
    is_best = is_greedy | rules.is_foregone(q, beta, epsilon, draw)
    return shortcut(is_best, partial(argmax, q), in_full)
