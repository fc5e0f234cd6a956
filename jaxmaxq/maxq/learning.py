"""The updates of one step. A frame learns when its child is done."""

from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute import bitsets
from jaxmaxq.compute.arrays import get, take
from jaxmaxq.compute.control import once, repeat
from jaxmaxq.maxq import rules
from jaxmaxq.maxq.availability import Available, argument_passed
from jaxmaxq.maxq.history import History
from jaxmaxq.maxq.model import Model, Rates, Weights
from jaxmaxq.maxq.nodes import NOBODY
from jaxmaxq.maxq.pseudo_rewards import shaping
from jaxmaxq.maxq.scales import Scales
from jaxmaxq.maxq.stack import Endings, Stack
from jaxmaxq.maxq.surplus import Surplus
from jaxmaxq.maxq.values import Values
from jaxmaxq.task.graph import ROOT


class Transition(NamedTuple):
    """Where the last action led."""

    seen: Array  # s′, packed
    reward: Array
    terminated: Array
    truncated: Array
    abandoned: Array | None = None  # truncated, and not for lack of time; see `practice`

    @property
    def is_last(self) -> Array:
        """Whether nothing could have followed."""
        return self.terminated if self.abandoned is None else self.terminated | self.abandoned


class Experience(NamedTuple):
    """All that one step offers to learn from."""

    available: Available  # at s′
    stack: Stack
    history: History | None
    transition: Transition
    ended: Array  # [D]
    updating: Array  # [D] the slot of each frame that learns, or NOBODY
    values: Values  # [N] at s′
    surplus: Surplus | None  # None under the paper's rule


def find_updating(
    model: Model, rates: Rates, stack: Stack, surplus: Surplus | None, endings: Endings, cut: Array
) -> Array:
    """With its surplus, a frame can also learn from a child that is `cut` off by a truncation, or
    by the frame's own end."""
    done = endings.child_ended
    if surplus is not None:
        done = (done | endings.ended | cut & (stack.node != NOBODY)) & ~surplus.strayed
    slots = take(model.nodes.slot, stack.node)
    return jnp.where(done & (take(rates.alpha, slots) > 0), slots, NOBODY)


def last_reward(model: Model, stack: Stack, transition: Transition) -> Array:
    """As callers see it: the environment's, unless the leaf that acted has its own."""
    reward = transition.reward
    frame = get(stack, jnp.argmax(stack.node))  # leaves are the last nodes
    for slot, leaf in model.graph.leaves.items():
        if leaf.reward is not None:
            own = leaf.reward(*map(model.packing.unpack, (frame.seen, transition.seen)))
            acted = get(model.nodes.slot, frame.node) == slot
            reward = jnp.where(acted, jnp.asarray(own, jnp.float32), reward)
    return reward


def learn(
    model: Model, rates: Rates, weights: tuple[Weights, ...], experience: Experience
) -> tuple[Weights, ...]:
    composites, own_scales = len(model.graph.composites), weights[ROOT].scales
    learning = once(bitsets.of, experience.updating, len(weights))

    def update_slot(slot: int, weights: Weights) -> Weights:
        learns = bitsets.contains(learning, slot)
        if slot >= composites:
            return repeat(learns, 1, partial(_update_leaf, model, rates, experience, slot), weights)
        states = learns * _states_to_update(model, experience, slot) if model.history else learns
        update = partial(_update_composite, model, rates, experience, own_scales, slot)
        return repeat(states, 1 + model.history, update, weights)

    def update_leaves(_: Array, weights: tuple[Weights, ...]) -> tuple[Weights, ...]:
        return tuple(map(update_slot, model.graph.leaves, weights))

    # Leaves are often all frozen, and then one test passes over them.
    some_leaf = (experience.updating >= composites).any()
    updated = tuple(map(update_slot, range(composites), weights))
    return updated + repeat(some_leaf, 1, update_leaves, weights[composites:])


def _frame_of(model: Model, rates: Rates, experience: Experience, slot: int) -> tuple[Array, ...]:
    """A slot's level on the stack, its argument, and its rate, which is 0 unless it learns."""
    level = jnp.argmax(experience.updating == slot)
    argument = get(experience.stack.node, level) - model.nodes.first[slot]
    learns = get(experience.updating, level) == slot
    return level, jnp.where(learns, argument, 0), jnp.where(learns, rates.alpha[slot], 0.0)


def _update_leaf(
    model: Model, rates: Rates, experience: Experience, slot: int, _: Array, weights: Weights
) -> Weights:
    """Eq. 23."""
    leaf, transition = model.graph.leaves[slot], experience.transition
    level, argument, rate = _frame_of(model, rates, experience, slot)
    frame = get(experience.stack, level)
    before, after = model.packing.unpack(frame.seen), model.packing.unpack(transition.seen)
    onward = get(experience.values.value, frame.node)
    if leaf.reward is None:
        reward, onward = transition.reward, jnp.where(transition.is_last, 0.0, onward)
    else:  # its own aim, such as keeping off walls, does not end with the trial
        reward = jnp.asarray(leaf.reward(before, after), jnp.float32)
    target = rules.primitive_target(reward, leaf.discount, onward)
    update = model.functions[slot].update
    return Weights(update(weights.shaped, before, argument, frame.choice, target, rate), None)


def _update_composite(
    model: Model,
    rates: Rates,
    experience: Experience,
    own_scales: Scales | None,
    slot: int,
    k: Array,
    weights: Weights,
) -> Weights:
    """Eqs. 21 and 22, at the k-th state to update."""
    level, argument, rate = _frame_of(model, rates, experience, slot)
    frame, ended = get(experience.stack, level), get(experience.ended, level)
    seen, discount = frame.seen, frame.discount
    surplus = experience.surplus and get(experience.surplus.amount, level)
    if experience.history is not None:  # newest first, and last the state of the choice
        states = _states_to_update(model, experience, slot)
        seen = jnp.where(k + 1 < states, experience.history.before(k + 1), seen)
        discount = jnp.where(k + 1 < states, rates.gamma ** (k + jnp.float32(1)), discount)
        surplus = None if surplus is None else jnp.where(k + 1 < states, 0, surplus)
        rate *= (k < states) & _would_call_the_same(model, experience, slot, level, argument, seen)
    before = model.masked(slot, experience.available.mask, seen)

    def update(weights: Tree, pseudo_reward: Tree, next_value: Array, extra: Tree) -> Tree:
        target = rules.completion_target(discount, ended, pseudo_reward, next_value)
        target = target if extra is None else target + extra
        return model.functions[slot].update(weights, before, argument, frame.choice, target, rate)

    transition, there = experience.transition, get(experience.values, frame.node)
    arrival = experience.available, argument, transition.terminated
    at_end, each_step, reward_weight = shaping(model, own_scales, slot, *arrival)
    own_surplus = None if surplus is None else reward_weight * surplus + each_step * frame.steps
    if weights.curiosity is not None:
        call = (before, argument, frame.choice), there.novelty, ended, rate > 0
        weights = weights._replace(curiosity=weights.curiosity.updated(model.curiosity, *call))
    weights = weights._replace(shaped=update(weights.shaped, at_end, there.best, own_surplus))
    if weights.unshaped is None:
        return weights
    return weights._replace(unshaped=update(weights.unshaped, 0.0, there.value, surplus))


def _states_to_update(model: Model, experience: Experience, slot: int) -> Array:
    steps = get(experience.stack.steps, jnp.argmax(experience.updating == slot))
    return jnp.minimum(steps, 1 + model.history)


def _would_call_the_same(
    model: Model, experience: Experience, slot: int, level: Array, argument: Array, seen: Array
) -> Array:
    """A child's outcome says nothing of states at which it would get another argument."""
    observation, stack = model.packing.unpack(seen), experience.stack
    children = [
        model.nodes.first[edge.child] + argument_passed(model, edge, observation, argument)
        for edge in model.graph.calls[slot]
    ]
    return get(jnp.stack(children), get(stack.choice, level)) == get(stack.node, level + 1)


def cool_ended(model: Model, rates: Rates, stack: Stack, endings: Endings, beta: Array) -> Array:
    """Raise the β of each composite that has ended."""

    def cooled() -> Array:
        slots = jnp.where(endings.ended, take(model.nodes.slot, stack.node), NOBODY)
        ended = (slots[:, None] == jnp.arange(len(beta))).any(0)
        return jnp.where(ended, rules.cool(beta, rates.beta_growth, rates.beta_max), beta)

    return lax.cond(endings.ended.any(), cooled, lambda: beta)
