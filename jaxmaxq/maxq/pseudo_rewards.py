"""What a composite gets for its own ends. It shapes its choices, and its callers never see it."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxmaxq.maxq.availability import Available
from jaxmaxq.maxq.model import Model
from jaxmaxq.maxq.scales import FAILURE_COST, Scales
from jaxmaxq.task.discovery import Discovered, evaluate_conditions
from jaxmaxq.task.graph import ROOT
from jaxmaxq.task.inputs import Unset


class Shaping(NamedTuple):
    at_end: ArrayLike  # R̃, given that the composite ends here
    each_step: ArrayLike = 0.0
    reward_weight: ArrayLike = 1.0  # of the task's own rewards


def shaping(
    model: Model,
    scales: Scales | None,
    slot: int,
    there: Available,
    argument: Array,
    terminated: Array,
) -> Shaping:
    """With `scales`, the default R̃ outweighs whatever a failure could save. A small cost for each
    step then leads to the goal even where the task gives no reward on the way.
    """
    composite, genes = model.graph.composites[slot], model.graph.genes
    is_scaled = scales is not None and isinstance(composite.pseudo_reward, Unset)
    # The root's goal is that the trial terminates, but only if few steps are what counts.
    is_bound_to_end = slot != ROOT or model.task.fitness == "steps"
    if not model.pseudo_rewards or (is_scaled and not is_bound_to_end):
        return Shaping(0.0)
    has_goal = jnp.bool_(composite.goal is not None or slot == ROOT)
    observation, succeeded = model.packing.unpack(there.seen), terminated
    if isinstance(composite, Discovered):
        conditions = there.mask[genes.conditions[genes.discovered.index(slot)]]
        has_goal = conditions[1].any()
        succeeded = terminated & ~(has_goal & is_scaled)
        succeeded |= evaluate_conditions(conditions, genes.event_flags(observation))[1]
    at_end = composite.reward_for_ending(observation, argument, succeeded)
    if scales is None or not is_scaled:
        return Shaping(at_end)
    hurry = scales.hurry(model.task.environment.step_limit)
    return Shaping(
        at_end=at_end * FAILURE_COST * scales.stakes,
        each_step=jnp.where(has_goal, -hurry, 0),
        reward_weight=jnp.where(has_goal & (slot != ROOT), scales.trust, 1),
    )
