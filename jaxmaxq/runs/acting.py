"""One step of a champion that no longer learns. Loaded and exported policies both run it."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmaxq.compute import streams
from jaxmaxq.maxq.agent import Agent, respond
from jaxmaxq.maxq.lifetime import first_percept
from jaxmaxq.maxq.model import Memory, Model, Rates
from jaxmaxq.maxq.nodes import NOBODY
from jaxmaxq.maxq.options import wire
from jaxmaxq.maxq.stack import empty_stack
from jaxmaxq.task.environment import Tree
from jaxmaxq.task.graph import Mask


class Conduct(NamedTuple):
    """All that decides a champion's actions, besides its memory."""

    mask: Mask | Array
    rates: Rates
    key: Array  # [2] key data, for exploration


def act(
    model: Model, conduct: Conduct, memory: Memory, calls: Array, observation: Tree, step: Array
) -> tuple[Array, Array, Array]:
    """The next `calls`, the action, and any fault, as `maxq.faults` has it.

    Args:
        calls: [D] The stack's nodes, counted from 1. They are all 0 at the start of a trial, and
            after an observation that it cannot act on. Only learning reads more of a stack.
        step: Which page of the key's stream drives exploration.
    """
    percept = first_percept(model, observation)
    stack = empty_stack(model, percept.seen)._replace(node=calls + NOBODY)
    (draws,) = streams.uniforms(conduct.key, step, 1, model.nodes.levels)
    wiring, agent = wire(model, jnp.asarray(conduct.mask)), Agent(memory, stack, None, None)
    agent, decision = respond(model, wiring, conduct.rates, agent, percept, draws)
    return agent.stack.node - NOBODY, decision.action, decision.fault
