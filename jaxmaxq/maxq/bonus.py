"""A reward for each event's first time in a trial. It is learned from, and never scored."""

import jax.numpy as jnp
from jax import Array

from jaxmaxq.maxq.learning import Transition
from jaxmaxq.model.model import Model, Rates
from jaxmaxq.model.scales import Scales
from jaxmaxq.task.discovery import events_of
from jaxmaxq.task.graph import ROOT
from jaxmaxq.task.inputs import read


def none_reached(model: Model) -> Array | None:
    """[events], or None unless the root is `EventSeeking`."""
    events = events_of(model.graph.subtasks[ROOT])
    return jnp.zeros(len(events), bool) if events else None


def with_bonus(
    model: Model,
    rates: Rates,
    scales: Scales,
    reached: Array,
    transition: Transition,
    is_first: Array,
) -> tuple[Transition, Array]:
    """Also what has been `reached` now. An event that holds as the trial starts pays nothing."""
    observation, root = model.packing.unpack(transition.seen), model.graph.subtasks[ROOT]
    holds = jnp.array([read(x, observation, 0) for x in events_of(root).values()], bool)
    reached = jnp.where(is_first, holds, reached)
    bonus = (holds & ~reached).sum() * rates.bonus * (scales.stakes if model.robust else 1)
    return transition._replace(reward=transition.reward + bonus), reached | holds
