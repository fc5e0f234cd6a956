"""The call stack: which frames a step has ended, and the calls that replace them."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmaxq.approximators.groups import Encoded
from jaxmaxq.compute import bitsets
from jaxmaxq.compute.arrays import argmax, get, take
from jaxmaxq.compute.control import loop, select
from jaxmaxq.maxq.availability import Available, callees
from jaxmaxq.model.model import Model, Rates
from jaxmaxq.model.nodes import NOBODY
from jaxmaxq.task.graph import ROOT


class Stack(NamedTuple):
    """[D] frames, from the root down to the leaf that acted."""

    node: Array  # NOBODY below the leaf, and everywhere between trials
    choice: Array  # the child or action that is running
    steps: Array  # N: steps since the choice
    discount: Array  # γᴺ
    encoded: Encoded  # the observation at the choice


class Endings(NamedTuple):
    """What the last step did to the stack."""

    ended: Array  # [D] a composite that is at a terminal state or has no child to run
    child_ended: Array  # [D] a composite whose own child ended, or the leaf
    resume: Array  # the highest level that must choose again


def empty_stack(model: Model) -> Stack:
    zeros = jnp.zeros(model.nodes.levels, jnp.int32)
    shapes = model.reading_shapes.encoded
    encoded = jax.tree.map(lambda x: jnp.zeros((len(zeros), *x.shape), x.dtype), shapes)
    return Stack(zeros + NOBODY, zeros, zeros, jnp.ones(len(zeros), jnp.float32), encoded)


def find_endings(model: Model, stack: Stack, available: Available, is_over: Array) -> Endings:
    """Check every frame, so that an ancestor ends even while its child could go on."""
    leaf = stack.node >= model.nodes.first_leaf
    stuck = ~bitsets.contains(available.runnable, stack.node)
    ended = (stack.node != NOBODY) & ~leaf & (is_over | stuck)
    child_ended = leaf | jnp.append((ended | leaf)[1:], False)
    return Endings(ended, child_ended, argmax(child_ended))


def chooser(stack: Stack, level: Array) -> Array:
    """The node at a level, or the root if the stack is empty."""
    return jnp.maximum(get(stack.node, level), ROOT)


def leaf_level(stack: Stack) -> Array:
    return argmax(stack.node)  # leaves are the last nodes


def running_choices(model: Model, stack: Stack) -> Array:
    """[D] Each frame's, among the choices of all nodes."""
    return take(model.nodes.first_choice, stack.node) + stack.choice


def running_edges(model: Model, stack: Stack) -> Array:
    """[D] The edge by which each frame calls the next, or NOBODY."""
    calls = (stack.node != NOBODY) & (stack.choice != NOBODY)
    return jnp.where(calls, take(model.nodes.edge, running_choices(model, stack)), NOBODY)


def straight_to(stack: Stack, level: Array, leaf: Array) -> tuple[Stack, Array]:
    """Unless `leaf` is NOBODY, the root calls it, by no edge. Also the level that is to choose."""
    levels = jnp.arange(len(stack.node))
    node = jnp.where(leaf == NOBODY, stack.node, jnp.where(levels == 0, ROOT, leaf))
    choice = jnp.where(leaf == NOBODY, stack.choice, NOBODY)
    return stack._replace(node=node, choice=choice), jnp.where(leaf == NOBODY, level, 1)


def descend(
    model: Model,
    rates: Rates,
    stack: Stack,
    level: Array,
    available: Available,
    encoded: Encoded,
    choices: Array,
) -> Stack:
    """Keep the frames above `level`, and follow the nodes' `choices` [N] from there down."""
    nodes, levels = model.nodes, jnp.arange(model.nodes.levels)

    def is_composite(node: Array) -> Array:
        return (node != NOBODY) & (node < nodes.first_leaf)

    def call(state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        level, node, path = state
        choice = get(nodes.first_choice, node) + get(choices, node)
        (child,) = callees(model, available.adjacency, available.passed, choice, 1)
        child = jnp.where(is_composite(node), jnp.maximum(child, NOBODY), NOBODY)
        return level + 1, child, jnp.where(levels == level + 1, child, path)

    first = chooser(stack, level)
    path = jnp.where(levels < level, stack.node, jnp.where(levels == level, first, NOBODY))
    _, _, path = loop(lambda x: is_composite(x[1]), nodes.levels - 1, call, (level, first, path))
    kept = stack._replace(steps=stack.steps + 1, discount=stack.discount * rates.gamma)
    fresh = jax.vmap(lambda x: Stack(x, get(choices, x), jnp.int32(1), rates.gamma, encoded))(path)
    return jax.vmap(select)(levels < level, kept, fresh)
