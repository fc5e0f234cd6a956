"""One step of MAXQ-Q: see where the last action led, learn from it, and choose the next."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmaxq.compute import bitsets
from jaxmaxq.compute.arrays import get
from jaxmaxq.compute.control import once
from jaxmaxq.maxq.history import History
from jaxmaxq.maxq.learning import Experience, Percept, cool_ended, find_learners, learn
from jaxmaxq.maxq.model import Memory, Model, Rates
from jaxmaxq.maxq.nodes import NOBODY
from jaxmaxq.maxq.options import Wiring, survey, with_descendants
from jaxmaxq.maxq.stack import Stack, chooser, descend, empty_stack, find_endings
from jaxmaxq.maxq.values import evaluate
from jaxmaxq.task.environment import Tree
from jaxmaxq.task.graph import ROOT


class Agent(NamedTuple):
    memory: Memory
    stack: Stack
    history: History | None  # None without all-states updating


class Decision(NamedTuple):
    action: Array
    acts: Array  # false if the trial is over or the root has no child to run
    situation: Array  # see `Usage`


def wake(model: Model, memory: Memory, seen: Array) -> Agent:
    """An agent at the start of a trial."""
    history = History.blank(model.history, seen) if model.history else None
    return Agent(memory, empty_stack(model, seen), history)


def respond(
    model: Model, wiring: Wiring, rates: Rates, agent: Agent, percept: Percept, draws: Array
) -> tuple[Agent, Decision]:
    """`draws` holds a uniform number from [0, 1) for each depth in the graph."""
    (memory, stack, history), seen = agent, percept.seen
    observation = model.packing.unpack(seen)
    options = survey(model, wiring, observation)
    endings = once(find_endings, model, stack, options, percept.terminated)
    learners = once(find_learners, model, rates, stack, endings)
    level = jnp.where(rates.polling, 0, endings.resume)

    # Values at s′ are computed once, before the updates. They serve the targets and the choices.
    bootstrapping = jnp.where((learners != NOBODY) & ~endings.ended, stack.node, NOBODY)
    asked = bitsets.add(once(bitsets.of, bootstrapping, model.nodes.count), chooser(stack, level))
    memory = memory._replace(beta=cool_ended(model, rates, stack, endings, memory.beta))
    wanted = with_descendants(model, options, asked)
    values = evaluate(model, wiring, rates, memory, seen, options, wanted, draws)

    experience = Experience(wiring.mask, stack, history, percept, endings.ended, learners, values)
    memory = memory._replace(weights=learn(model, rates, memory.weights, experience))
    stack, leaf = descend(model, rates, stack, level, seen, options, values.choice)

    action = _action(model, get(stack, leaf), observation)
    acts = bitsets.contains(options.runnable, ROOT) & ~percept.terminated & ~percept.truncated
    stack = stack._replace(node=jnp.where(acts, stack.node, NOBODY))
    decision = Decision(action, acts, options.situation)
    return Agent(memory, stack, history and history.append(seen)), decision


def _action(model: Model, frame: Stack, observation: Tree) -> Array:
    nodes, graph = model.nodes, model.graph
    actions = [
        leaf.act(observation, frame.node - nodes.first[slot], frame.choice)
        for slot, leaf in graph.leaves.items()
    ]
    return get(jnp.stack(actions), get(nodes.slot, frame.node) - len(graph.composites))
