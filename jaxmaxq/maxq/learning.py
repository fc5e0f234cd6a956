"""The updates of one step. A frame learns when its child is done."""

from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxmaxq.compute import bitsets
from jaxmaxq.compute.arrays import get, take
from jaxmaxq.compute.control import once, repeat
from jaxmaxq.maxq import rules
from jaxmaxq.maxq.history import History
from jaxmaxq.maxq.model import Model, Rates, Weights
from jaxmaxq.maxq.nodes import NOBODY
from jaxmaxq.maxq.options import argument_passed
from jaxmaxq.maxq.pseudo_rewards import shaping
from jaxmaxq.maxq.scales import Scales
from jaxmaxq.maxq.stack import Endings, Stack
from jaxmaxq.maxq.surplus import Surplus
from jaxmaxq.maxq.values import Values
from jaxmaxq.task.environment import Tree
from jaxmaxq.task.graph import ROOT


class Percept(NamedTuple):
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

    mask: Array  # the hierarchy
    stack: Stack
    history: History | None
    percept: Percept
    ended: Array  # [D]
    learners: Array  # [D] the slot of each frame that learns, or NOBODY
    values: Values  # [N] at s′
    surplus: Surplus | None  # None under the paper's rule


def find_learners(
    model: Model, rates: Rates, stack: Stack, surplus: Surplus | None, endings: Endings, cut: Array
) -> Array:
    """With its surplus, a frame can also learn from a child that is `cut` off by a truncation, or
    by the frame's own end."""
    done = endings.child_ended
    if surplus is not None:
        done = (done | endings.ended | cut & (stack.node != NOBODY)) & ~surplus.strayed
    slots = take(model.nodes.slot, stack.node)
    return jnp.where(done & (take(rates.alpha, slots) > 0), slots, NOBODY)


def reward_for_callers(model: Model, stack: Stack, percept: Percept) -> Array:
    """The last step's: the environment's, unless the leaf that took it has its own."""
    reward, frame = percept.reward, get(stack, jnp.argmax(stack.node))  # leaves are the last nodes
    for slot, leaf in model.graph.leaves.items():
        if leaf.reward is not None:
            own = leaf.reward(*map(model.packing.unpack, (frame.seen, percept.seen)))
            acted = get(model.nodes.slot, frame.node) == slot
            reward = jnp.where(acted, jnp.asarray(own, jnp.float32), reward)
    return reward


def learn(
    model: Model, rates: Rates, weights: tuple[Weights, ...], experience: Experience
) -> tuple[Weights, ...]:
    composites, own_scales = len(model.graph.composites), weights[ROOT].scales
    learning = once(bitsets.of, experience.learners, len(weights))

    def teach(slot: int, weights: Weights) -> Weights:
        learns = bitsets.contains(learning, slot)
        if slot >= composites:
            return repeat(learns, 1, partial(_teach_leaf, model, rates, experience, slot), weights)
        states = learns * _states_to_update(model, experience, slot) if model.history else learns
        update = partial(_teach_composite, model, rates, experience, own_scales, slot)
        return repeat(states, 1 + model.history, update, weights)

    def teach_leaves(_: Array, weights: tuple[Weights, ...]) -> tuple[Weights, ...]:
        return tuple(map(teach, model.graph.leaves, weights))

    # Leaves are often all frozen, and then one test passes over them.
    some_leaf = (experience.learners >= composites).any()
    taught = tuple(map(teach, range(composites), weights))
    return taught + repeat(some_leaf, 1, teach_leaves, weights[composites:])


def _frame_of(model: Model, rates: Rates, experience: Experience, slot: int) -> tuple[Array, ...]:
    """A slot's level on the stack, its argument, and its rate, which is 0 unless it learns."""
    level = jnp.argmax(experience.learners == slot)
    argument = get(experience.stack.node, level) - model.nodes.first[slot]
    learns = get(experience.learners, level) == slot
    return level, jnp.where(learns, argument, 0), jnp.where(learns, rates.alpha[slot], 0.0)


def _teach_leaf(
    model: Model, rates: Rates, experience: Experience, slot: int, _: Array, weights: Weights
) -> Weights:
    """Eq. 23."""
    leaf, percept = model.graph.leaves[slot], experience.percept
    level, argument, rate = _frame_of(model, rates, experience, slot)
    frame = get(experience.stack, level)
    before, after = model.packing.unpack(frame.seen), model.packing.unpack(percept.seen)
    onward = get(experience.values.value, frame.node)
    if leaf.reward is None:
        reward, onward = percept.reward, jnp.where(percept.is_last, 0.0, onward)
    else:  # its own aim, such as keeping off walls, does not end with the trial
        reward = jnp.asarray(leaf.reward(before, after), jnp.float32)
    target = rules.primitive_target(reward, leaf.discount, onward)
    update = model.functions[slot].update
    return Weights(update(weights.inner, before, argument, frame.choice, target, rate), None)


def _teach_composite(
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
    before = model.sight(slot, experience.mask, seen)

    def update(weights: Tree, pseudo_reward: Tree, next_value: Array, extra: Tree) -> Tree:
        target = rules.completion_target(discount, ended, pseudo_reward, next_value)
        target = target if extra is None else target + extra
        return model.functions[slot].update(weights, before, argument, frame.choice, target, rate)

    percept, there = experience.percept, get(experience.values, frame.node)
    arrival = model.packing.unpack(percept.seen), argument, percept.terminated
    at_end, each_step, heed = shaping(model, own_scales, experience.mask, slot, *arrival)
    own_surplus = None if surplus is None else heed * surplus + each_step * frame.steps
    if weights.curiosity is not None:
        place = before, argument, frame.choice
        curiosity = weights.curiosity.updated(
            model.curiosity, place, there.novelty, ended, rate > 0
        )
        weights = weights._replace(curiosity=curiosity)
    return weights._replace(
        inner=update(weights.inner, at_end, there.best, own_surplus),
        outer=None if weights.outer is None else update(weights.outer, 0.0, there.value, surplus),
    )


def _states_to_update(model: Model, experience: Experience, slot: int) -> Array:
    steps = get(experience.stack.steps, jnp.argmax(experience.learners == slot))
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
