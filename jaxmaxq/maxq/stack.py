"""The call stack: which frames a step has ended, and the calls that replace them."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmaxq.compute import bitsets
from jaxmaxq.compute.arrays import get, put, take
from jaxmaxq.compute.control import loop
from jaxmaxq.maxq.availability import Available, callee
from jaxmaxq.maxq.model import Model, Rates
from jaxmaxq.maxq.nodes import NOBODY
from jaxmaxq.task.graph import ROOT


class Stack(NamedTuple):
    """[D] frames, from the root down to the leaf that acted."""

    node: Array  # NOBODY below the leaf, and everywhere between trials
    choice: Array  # the child or action that is running
    steps: Array  # N: steps since the choice
    discount: Array  # γᴺ
    seen: Array  # the packed observation at the choice


class Endings(NamedTuple):
    """What the last step did to the stack."""

    ended: Array  # [D] a composite that is at a terminal state or has no child to run
    child_ended: Array  # [D] a composite whose own child ended, or the leaf
    resume: Array  # the highest level that must choose again


def empty_stack(model: Model, seen: Array) -> Stack:
    zeros = jnp.zeros(model.nodes.levels, jnp.int32)
    discounts = jnp.ones(len(zeros), jnp.float32)
    return Stack(zeros + NOBODY, zeros, zeros, discounts, jnp.tile(seen, (len(zeros), 1)))


def find_endings(model: Model, stack: Stack, available: Available, is_over: Array) -> Endings:
    """Check every frame, so that an ancestor ends even while its child could go on."""
    leaf = stack.node >= model.nodes.first_leaf
    stuck = ~bitsets.contains(available.runnable, stack.node)
    ended = (stack.node != NOBODY) & ~leaf & (is_over | stuck)
    child_ended = leaf | jnp.append((ended | leaf)[1:], False)
    return Endings(ended, child_ended, jnp.argmax(child_ended).astype(jnp.int32))


def chooser(stack: Stack, level: Array) -> Array:
    """The node at a level, or the root if the stack is empty."""
    return jnp.maximum(get(stack.node, level), ROOT)


def running_edges(model: Model, stack: Stack) -> Array:
    """[D] The edge by which each frame calls the next, or NOBODY."""
    calls = (stack.node != NOBODY) & (stack.node < model.nodes.first_leaf)
    return jnp.where(calls, take(model.nodes.first_edge, stack.node) + stack.choice, NOBODY)


def straight_to(stack: Stack, level: Array, leaf: Array) -> tuple[Stack, Array]:
    """Unless `leaf` is NOBODY, the root calls it, by no edge. Also the level that is to choose."""
    node = jnp.where(leaf == NOBODY, stack.node, stack.node.at[0].set(ROOT).at[1].set(leaf))
    choice = jnp.where(leaf == NOBODY, stack.choice, NOBODY)
    return stack._replace(node=node, choice=choice), jnp.where(leaf == NOBODY, level, 1)


def descend(
    model: Model, rates: Rates, stack: Stack, level: Array, available: Available, choices: Array
) -> tuple[Stack, Array]:
    """Keep the frames above `level`, and follow the nodes' `choices` [N] from there down.

    Also returns the leaf's level.
    """
    nodes, seen = model.nodes, available.seen

    def call(state: tuple[Array, Array, Stack]) -> tuple[Array, Array, Stack]:
        level, node, stack = state
        choice = get(choices, node)
        stack = put(stack, level, Stack(node, choice, jnp.int32(1), rates.gamma, seen))
        return level + 1, callee(model, available, node, choice), stack

    kept = stack._replace(
        node=jnp.where(jnp.arange(nodes.levels) < level, stack.node, NOBODY),
        steps=stack.steps + 1,
        discount=stack.discount * rates.gamma,
    )
    start = level, chooser(stack, level), kept
    depth, _, stack = loop(lambda state: state[1] != NOBODY, nodes.levels, call, start)
    return stack, depth - 1
