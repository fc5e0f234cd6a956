"""The updates of one step. A frame learns when its child is done."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmaxq.approximators.groups import Step, Updates
from jaxmaxq.base.arrays import Tree, pick
from jaxmaxq.compute.arrays import get, take
from jaxmaxq.compute.control import repeat, select
from jaxmaxq.maxq import curiosity, rules
from jaxmaxq.maxq.availability import Adjacency, callees
from jaxmaxq.maxq.history import History
from jaxmaxq.maxq.pseudo_rewards import shaping
from jaxmaxq.maxq.stack import Endings, Stack, leaf_level, running_choices
from jaxmaxq.maxq.surplus import Surplus
from jaxmaxq.maxq.values import Values
from jaxmaxq.model.layout import Learner
from jaxmaxq.model.model import Model, Rates
from jaxmaxq.model.nodes import NOBODY
from jaxmaxq.model.readings import Reading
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

    adjacency: Adjacency
    before: Array  # s, packed; None unless a leaf has a reward of its own
    transition: Transition
    reading: Reading  # of s′
    values: Values  # [N] at s′
    stack: Stack
    ended: Array  # [D]
    rate: Array  # [D] zero for a frame that does not learn
    surplus: Surplus | None  # None under the paper's rule


def learning_rates(
    model: Model, rates: Rates, stack: Stack, surplus: Surplus | None, endings: Endings, cut: Array
) -> Array:
    """[D] With its surplus, a frame can also learn from a child that is `cut` off by a truncation,
    or by the frame's own end."""
    done = endings.child_ended
    if surplus is not None:
        done = (done | endings.ended | cut & (stack.node != NOBODY)) & ~surplus.strayed
    return jnp.where(done, take(rates.alpha, take(model.nodes.slot, stack.node)), 0)


def last_reward(model: Model, stack: Stack, before: Array, transition: Transition) -> Array:
    """As callers see it: the environment's, unless the leaf that acted has its own."""
    if before is None:
        return transition.reward
    before, after = map(model.packing.unpack, (before, transition.seen))
    return model.leaves.reward(stack.node.max(), before, after, transition.reward)


def learn(
    model: Model, rates: Rates, learner: Learner, experience: Experience, history: History | None
) -> Learner:
    learner = _update_leaf(model, learner, experience)
    if history is None:
        return _update_composites(model, rates, learner, experience)

    def at_state(k: Array, learner: Learner) -> Learner:
        earlier = _looking_back(model, rates, experience, history, k)
        return _update_composites(model, rates, learner, earlier)

    states = jnp.where(experience.rate > 0, experience.stack.steps, 0).max()
    return repeat(jnp.minimum(states, 1 + model.history), 1 + model.history, at_state, learner)


def _averaged(rate: Array, visits: Array | None) -> Array:
    return rate if visits is None else rules.averaging_rate(rate, visits)


def _update_leaf(model: Model, learner: Learner, experience: Experience) -> Learner:
    """Eq. 23."""
    stack, transition, leaves = experience.stack, experience.transition, model.leaves
    own = stack.node, running_choices(model, stack), stack.encoded, experience.rate
    node, choice, encoded, rate = get(own, leaf_level(stack))

    def step(_: Array, visits: Array | None) -> Step:
        reward = last_reward(model, stack, experience.before, transition)
        # An aim of its own, such as keeping off walls, does not end with the trial.
        is_over = transition.is_last & ~get(leaves.has_reward, node)
        onward = jnp.where(is_over, 0, get(experience.values.value, node))
        target = rules.primitive_target(reward, get(leaves.discount, node), onward)
        return Step([target], [_averaged(rate, visits)])

    is_wanted = (rate > 0) & (node >= model.nodes.first_leaf)
    alone = pick((choice, is_wanted, encoded), np.s_[None, ...])
    updates = Updates(model.nodes.leaves.choices, 1, step, *alone)
    return learner._replace(weights=model.functions.update(learner.weights, updates))


def _update_composites(
    model: Model, rates: Rates, learner: Learner, experience: Experience
) -> Learner:
    """Eqs. 21 and 22."""
    nodes, stack, terminated = model.nodes, experience.stack, experience.transition.terminated

    def step(level: Array, visits: Array | None) -> Step:
        frame, ended, rate = get((stack, experience.ended, experience.rate), level)
        there, mask = get(experience.values, frame.node), experience.adjacency.sight.mask
        own = shaping(model, learner.scales, mask, frame.node, experience.reading, terminated)
        shaped = rules.completion_target(frame.discount, ended, own.at_end, there.best)
        second = rules.completion_target(frame.discount, ended, 0.0, there.value)
        if experience.surplus is not None:
            surplus, gap = get((experience.surplus.amount, experience.surplus.gap), level)
            shaped += own.reward_weight * surplus + own.each_step * frame.steps
            shaped -= rates.advantage * gap
            second += surplus
        rate = second_rate = _averaged(rate, visits)
        if visits is not None and model.averages[ROOT]:
            novelty: Tree = curiosity.novelty_target(visits, ended, there.novelty), curiosity.RATE
            second, second_rate = select(frame.node == ROOT, novelty, (second, rate))
        return Step([shaped, second], [rate, second_rate])

    is_wanted = (experience.rate > 0) & (stack.node < nodes.first_leaf)
    callers = running_choices(model, stack)[:-1], is_wanted[:-1], stack.encoded
    updates = Updates(range(nodes.leaves.choices.start), 2, step, *callers)
    return learner._replace(weights=model.functions.update(learner.weights, updates))


def _looking_back(
    model: Model, rates: Rates, experience: Experience, history: History, k: Array
) -> Experience:
    """As if each frame had chosen at its k-th latest state. The last is that of its true choice."""
    stack, surplus, (encoded, passed) = experience.stack, experience.surplus, history.before(k + 1)
    states = jnp.minimum(stack.steps, 1 + model.history)
    is_later = k + 1 < states
    # A child's outcome says nothing of states at which it would get another argument.
    called_by = partial(callees, model, experience.adjacency, passed, count=1)
    is_same = jax.vmap(called_by)(running_choices(model, stack))[:, 0] == jnp.roll(stack.node, -1)
    later: Tree = encoded, rates.gamma ** (k + jnp.float32(1))
    own = jax.vmap(select, (0, None, 0))(is_later, later, (stack.encoded, stack.discount))
    return experience._replace(
        stack=stack._replace(encoded=own[0], discount=own[1]),
        rate=jnp.where(jnp.where(is_later, is_same, k < states), experience.rate, 0),
        surplus=surplus and surplus.forgotten(is_later),
    )


def cool_ended(model: Model, rates: Rates, stack: Stack, endings: Endings, beta: Array) -> Array:
    """Raise the β of each composite that has ended."""

    def cooled() -> Array:
        slots = jnp.where(endings.ended, take(model.nodes.slot, stack.node), NOBODY)
        ended = (slots[:, None] == jnp.arange(len(beta))).any(0)
        return jnp.where(ended, rules.cool(beta, rates.beta_growth, rates.beta_max), beta)

    return lax.cond(endings.ended.any(), cooled, lambda: beta)
