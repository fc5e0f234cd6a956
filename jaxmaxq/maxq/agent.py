"""One step of MAXQ-Q: see where the last action led, learn from it, and choose the next."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute import bitsets
from jaxmaxq.compute.arrays import get
from jaxmaxq.compute.control import when
from jaxmaxq.maxq.availability import Adjacency, any_leaf, find_available, with_descendants
from jaxmaxq.maxq.history import History
from jaxmaxq.maxq.learning import (
    Experience,
    Transition,
    cool_ended,
    last_reward,
    learn,
    learning_rates,
)
from jaxmaxq.maxq.stack import (
    Stack,
    chooser,
    descend,
    empty_stack,
    find_endings,
    leaf_level,
    straight_to,
)
from jaxmaxq.maxq.surplus import Surplus
from jaxmaxq.maxq.values import evaluate
from jaxmaxq.model.layout import Learner
from jaxmaxq.model.model import Model, Rates
from jaxmaxq.model.nodes import NOBODY
from jaxmaxq.task.graph import ROOT


class Agent(NamedTuple):
    learner: Learner
    stack: Stack
    seen: Array  # the last observation, packed; None unless a leaf has a reward of its own
    history: History | None  # None without all-states updating
    surplus: Surplus | None  # None under the paper's rule


class Decision(NamedTuple):
    action: Array
    acts: Array  # false if the trial is over, nothing can run, or there is a fault
    situation: Array  # see `Usage`
    fault: Array  # see `faults`


def init_agent(model: Model, learner: Learner) -> Agent:
    """An agent at the start of a trial."""
    seen: Tree = model.packing.zeros() if model.leaves.has_reward.any() else None
    history = History.start(model.history, model.reading_shapes) if model.history else None
    surplus = Surplus.start(model.nodes.levels) if model.robust else None
    return Agent(learner, empty_stack(model), seen, history, surplus)


def learn_and_act(
    model: Model,
    adjacency: Adjacency,
    rates: Rates,
    agent: Agent,
    transition: Transition,
    draws: Array,
) -> tuple[Agent, Decision]:
    """`draws` holds a uniform number from [0, 1) for each depth in the graph."""
    learner, stack, before, history, surplus = agent
    reading = model.read(transition.seen, adjacency.sight)
    available = find_available(model, adjacency, reading)
    endings = find_endings(model, stack, available, transition.is_last)
    rate = learning_rates(model, rates, stack, surplus, endings, transition.truncated)
    level = jnp.where(rates.polling, 0, endings.resume)
    can_run = bitsets.contains(available.runnable, ROOT)

    def fall_back(usual: tuple[Stack, Array, Array]) -> tuple[Stack, Array, Array]:
        leaf = jnp.where(rates.falls_back & ~can_run, any_leaf(model, available, draws[0]), NOBODY)
        return *straight_to(*usual[:2], leaf), can_run | (leaf != NOBODY)

    # A champion that falls back does not learn, so the frames that this drops are of no more use.
    stack, level, can_act = when(rates.falls_back & ~can_run, fall_back, (stack, level, can_run))

    # Values at s′ are computed once, before the updates. They serve the targets and the choices.
    bootstrapping = jnp.where((rate > 0) & ~endings.ended, stack.node, NOBODY)
    asked = bitsets.of(jnp.append(bootstrapping, chooser(stack, level)), model.nodes.words)
    wanted = with_descendants(model, available, asked)
    learner = learner._replace(beta=cool_ended(model, rates, stack, endings, learner.beta))
    values = evaluate(model, rates, learner, available, reading.encoded, wanted, draws)

    # A trial's last observation may be out of range, as nobody acts on it. It then has no value.
    fault = bitsets.highest(reading.faulty & wanted) + 1
    ended = endings.ended | (fault > 0)
    surplus = surplus and surplus.after_reward(last_reward(model, stack, before, transition))
    arrival = adjacency, before, transition, reading, values
    experience = Experience(*arrival, stack, ended, rate, surplus)
    learner = learn(model, rates, learner, experience, history)
    stack = descend(model, rates, stack, level, available, reading.encoded, values.choice)
    if surplus is not None:
        surplus = surplus.after_choices(stack, level, values, rates.gamma, learner.scales.trust)

    leaf = get(stack, leaf_level(stack))
    action = model.leaves.action(model.packing.unpack(transition.seen), leaf.node, leaf.choice)
    goes_on = ~transition.terminated & ~transition.truncated
    fault = jnp.where(goes_on, fault, 0)
    acts = can_act & goes_on & (fault == 0)
    stack = stack._replace(node=jnp.where(acts, stack.node, NOBODY))
    seen: Tree = None if before is None else transition.seen
    agent = Agent(learner, stack, seen, history and history.append(reading), surplus)
    return agent, Decision(action, acts, reading.situation, fault)
