"""One step of MAXQ-Q: see where the last action led, learn from it, and choose the next."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmaxq.compute import bitsets
from jaxmaxq.compute.arrays import get
from jaxmaxq.compute.control import once, repeat
from jaxmaxq.maxq.history import History
from jaxmaxq.maxq.learning import (
    Experience,
    Percept,
    cool_ended,
    find_learners,
    learn,
    reward_for_callers,
)
from jaxmaxq.maxq.model import Memory, Model, Rates
from jaxmaxq.maxq.nodes import NOBODY
from jaxmaxq.maxq.options import Wiring, any_leaf, survey, with_descendants
from jaxmaxq.maxq.stack import Stack, chooser, descend, empty_stack, find_endings, straight_to
from jaxmaxq.maxq.surplus import Surplus
from jaxmaxq.maxq.values import evaluate
from jaxmaxq.task.environment import Tree
from jaxmaxq.task.graph import ROOT


class Agent(NamedTuple):
    memory: Memory
    stack: Stack
    history: History | None  # None without all-states updating
    surplus: Surplus | None  # None under the paper's rule


class Decision(NamedTuple):
    action: Array
    acts: Array  # false if the trial is over, nothing can run, or there is a fault
    situation: Array  # see `Usage`
    fault: Array  # see `faults`


def wake(model: Model, memory: Memory, seen: Array) -> Agent:
    """An agent at the start of a trial."""
    history = History.blank(model.history, seen) if model.history else None
    surplus = Surplus.blank(model.nodes.levels) if model.robust else None
    return Agent(memory, empty_stack(model, seen), history, surplus)


def respond(
    model: Model, wiring: Wiring, rates: Rates, agent: Agent, percept: Percept, draws: Array
) -> tuple[Agent, Decision]:
    """`draws` holds a uniform number from [0, 1) for each depth in the graph."""
    (memory, stack, history, surplus), seen = agent, percept.seen
    observation = model.packing.unpack(seen)
    options = survey(model, wiring, observation)
    endings = once(find_endings, model, stack, options, percept.is_last)
    learners = once(find_learners, model, rates, stack, surplus, endings, percept.truncated)
    level = jnp.where(rates.polling, 0, endings.resume)
    can_run = bitsets.contains(options.runnable, ROOT)

    def improvise(_: Array, before: tuple[Stack, Array, Array]) -> tuple[Stack, Array, Array]:
        leaf = jnp.where(rates.improvises & ~can_run, any_leaf(model, options, draws[0]), NOBODY)
        return *straight_to(*before[:2], leaf), leaf

    # A champion that improvises does not learn, so the frames that this drops are of no more use.
    start = stack, level, jnp.int32(NOBODY)
    stack, level, stand_in = repeat(rates.improvises & ~can_run, 1, improvise, start)

    # Values at s′ are computed once, before the updates. They serve the targets and the choices.
    bootstrapping = jnp.where((learners != NOBODY) & ~endings.ended, stack.node, NOBODY)
    asked = bitsets.add(once(bitsets.of, bootstrapping, model.nodes.count), chooser(stack, level))
    memory = memory._replace(beta=cool_ended(model, rates, stack, endings, memory.beta))
    wanted = with_descendants(model, options, asked)
    values = evaluate(model, wiring, rates, memory, seen, options, wanted, draws)

    # A trial's last observation may be out of range, as nobody acts on it. It then has no value.
    fault = once(jnp.max, values.fault)
    ended = endings.ended | (fault > 0)
    surplus = surplus and surplus.after_reward(reward_for_callers(model, stack, percept))
    experience = Experience(wiring.mask, stack, history, percept, ended, learners, values, surplus)
    memory = memory._replace(weights=learn(model, rates, memory.weights, experience))
    stack, leaf = descend(model, rates, stack, level, seen, options, values.choice)
    if surplus is not None:
        surplus = surplus.after_choices(stack, level, values, rates.gamma, memory.scales.trust)

    action = _action(model, get(stack, leaf), observation)
    goes_on = ~percept.terminated & ~percept.truncated
    fault = jnp.where(goes_on, fault, 0)
    acts = (can_run | (stand_in != NOBODY)) & goes_on & (fault == 0)
    stack = stack._replace(node=jnp.where(acts, stack.node, NOBODY))
    decision = Decision(action, acts, options.situation, fault)
    return Agent(memory, stack, history and history.append(seen), surplus), decision


def _action(model: Model, frame: Stack, observation: Tree) -> Array:
    nodes, graph = model.nodes, model.graph
    actions = [
        leaf.act(observation, frame.node - nodes.first[slot], frame.choice)
        for slot, leaf in graph.leaves.items()
    ]
    return get(jnp.stack(actions), get(nodes.slot, frame.node) - len(graph.composites))
