"""One step of MAXQ-Q: see where the last action led, learn from it, and choose the next."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute import bitsets
from jaxmaxq.compute.arrays import get
from jaxmaxq.compute.control import once, repeat
from jaxmaxq.maxq import learning
from jaxmaxq.maxq.availability import Adjacency, any_leaf, find_available, with_descendants
from jaxmaxq.maxq.history import History
from jaxmaxq.maxq.learning import Experience, Transition, cool_ended, find_updating
from jaxmaxq.maxq.model import LearnerState, Model, Rates
from jaxmaxq.maxq.nodes import NOBODY
from jaxmaxq.maxq.stack import Stack, chooser, descend, empty_stack, find_endings, straight_to
from jaxmaxq.maxq.surplus import Surplus
from jaxmaxq.maxq.values import evaluate
from jaxmaxq.task.graph import ROOT


class Agent(NamedTuple):
    learner: LearnerState
    stack: Stack
    history: History | None  # None without all-states updating
    surplus: Surplus | None  # None under the paper's rule


class Decision(NamedTuple):
    action: Array
    acts: Array  # false if the trial is over, nothing can run, or there is a fault
    situation: Array  # see `Usage`
    fault: Array  # see `faults`


def init_agent(model: Model, learner: LearnerState, seen: Array) -> Agent:
    """An agent at the start of a trial."""
    history = History.start(model.history, seen) if model.history else None
    surplus = Surplus.start(model.nodes.levels) if model.robust else None
    return Agent(learner, empty_stack(model, seen), history, surplus)


def learn_and_act(
    model: Model,
    adjacency: Adjacency,
    rates: Rates,
    agent: Agent,
    transition: Transition,
    draws: Array,
) -> tuple[Agent, Decision]:
    """`draws` holds a uniform number from [0, 1) for each depth in the graph."""
    (learner, stack, history, surplus), seen = agent, transition.seen
    available = find_available(model, adjacency, seen)
    endings = once(find_endings, model, stack, available, transition.is_last)
    updating = once(find_updating, model, rates, stack, surplus, endings, transition.truncated)
    level = jnp.where(rates.polling, 0, endings.resume)
    can_run = bitsets.contains(available.runnable, ROOT)

    def fall_back(_: Array, before: tuple[Stack, Array, Array]) -> tuple[Stack, Array, Array]:
        leaf = jnp.where(rates.falls_back & ~can_run, any_leaf(model, available, draws[0]), NOBODY)
        return *straight_to(*before[:2], leaf), leaf

    # A champion that falls back does not learn, so the frames that this drops are of no more use.
    start = stack, level, jnp.int32(NOBODY)
    stack, level, stand_in = repeat(rates.falls_back & ~can_run, 1, fall_back, start)

    # Values at s′ are computed once, before the updates. They serve the targets and the choices.
    bootstrapping = jnp.where((updating != NOBODY) & ~endings.ended, stack.node, NOBODY)
    asked = bitsets.add(once(bitsets.of, bootstrapping, model.nodes.count), chooser(stack, level))
    learner = learner._replace(beta=cool_ended(model, rates, stack, endings, learner.beta))
    wanted = with_descendants(model, available, asked)
    values = evaluate(model, rates, learner, available, wanted, draws)

    # A trial's last observation may be out of range, as nobody acts on it. It then has no value.
    fault = once(jnp.max, values.fault)
    ended = endings.ended | (fault > 0)
    surplus = surplus and surplus.after_reward(learning.last_reward(model, stack, transition))
    experience = Experience(available, stack, history, transition, ended, updating, values, surplus)
    learner = learner._replace(weights=learning.learn(model, rates, learner.weights, experience))
    stack, leaf = descend(model, rates, stack, level, available, values.choice)
    if surplus is not None:
        surplus = surplus.after_choices(stack, level, values, rates.gamma, learner.scales.trust)

    action = _action(model, get(stack, leaf), model.packing.unpack(seen))
    goes_on = ~transition.terminated & ~transition.truncated
    fault = jnp.where(goes_on, fault, 0)
    acts = (can_run | (stand_in != NOBODY)) & goes_on & (fault == 0)
    stack = stack._replace(node=jnp.where(acts, stack.node, NOBODY))
    decision = Decision(action, acts, available.situation, fault)
    return Agent(learner, stack, history and history.append(seen), surplus), decision


def _action(model: Model, frame: Stack, observation: Tree) -> Array:
    nodes, graph = model.nodes, model.graph
    actions = [
        leaf.act(observation, frame.node - nodes.first[slot], frame.choice)
        for slot, leaf in graph.leaves.items()
    ]
    return get(jnp.stack(actions), get(nodes.slot, frame.node) - len(graph.composites))
