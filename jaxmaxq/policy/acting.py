"""One step of a champion that no longer learns. Loaded and exported policies both run it."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmaxq.base.arrays import Mask, Tree
from jaxmaxq.compute import streams
from jaxmaxq.compute.control import select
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


def state_size(model: Model) -> int:
    return model.nodes.levels + (len(model.packing.zeros()) if model.task.features else 0)


def act(
    model: Model, params: PolicyParams, state: Array, observation: Tree, step: Array
) -> tuple[Array, Array, Array]:
    """The next `state`, the action, and any fault, as `model.faults` has it.

    Args:
        state: The stack's nodes [D], counted from 1, and then any features, packed. The nodes are
            all 0 at the start of a trial, and after an observation that it cannot act on. Only
            learning reads more of a stack.
        step: Which page of the key's stream drives exploration.
    """
    calls, last = jnp.split(state, [model.nodes.levels])
    if (features := model.task.features) is None:
        transition = first_transition(model, observation)
    else:
        first, later = (features(observation, x) for x in (None, model.packing.unpack(last)))
        transition = first_transition(model, select(calls[0] == 0, first, later))
        last = transition.seen
    agent = init_agent(model, params.learner)
    stack = agent.stack._replace(node=calls + NOBODY)
    agent = agent._replace(stack=stack, history=None, surplus=None)
    draws = streams.as_uniforms(streams.words(params.key, step, model.nodes.levels))
    adjacency = adjacency_of(model, jnp.asarray(params.mask))
    agent, decision = learn_and_act(model, adjacency, params.rates, agent, transition, draws)
    return jnp.append(agent.stack.node - NOBODY, last), decision.action, decision.fault
