"""One step of a champion that no longer learns. Loaded and exported policies both run it."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmaxq.base.arrays import Mask, Tree
from jaxmaxq.compute import streams
from jaxmaxq.lifetime.trials import first_transition
from jaxmaxq.maxq.agent import init_agent, learn_and_act
from jaxmaxq.maxq.availability import adjacency_of
from jaxmaxq.model.model import Model, Rates
from jaxmaxq.model.nodes import NOBODY


class PolicyParams(NamedTuple):
    """All that decides a champion's actions."""

    mask: Mask | Array
    rates: Rates
    key: Array  # [2] key data, for exploration
    learner: Tree = None  # its `Learner`


def act(
    model: Model, params: PolicyParams, calls: Array, observation: Tree, step: Array
) -> tuple[Array, Array, Array]:
    """The next `calls`, the action, and any fault, as `model.faults` has it.

    Args:
        calls: [D] The stack's nodes, counted from 1. They are all 0 at the start of a trial, and
            after an observation that it cannot act on. Only learning reads more of a stack.
        step: Which page of the key's stream drives exploration.
    """
    transition = first_transition(model, observation)
    agent = init_agent(model, params.learner)
    stack = agent.stack._replace(node=calls + NOBODY)
    agent = agent._replace(stack=stack, history=None, surplus=None)
    draws = streams.as_uniforms(streams.words(params.key, step, model.nodes.levels))
    adjacency = adjacency_of(model, jnp.asarray(params.mask))
    agent, decision = learn_and_act(model, adjacency, params.rates, agent, transition, draws)
    return agent.stack.node - NOBODY, decision.action, decision.fault
