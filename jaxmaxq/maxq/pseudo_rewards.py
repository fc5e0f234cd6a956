"""What a composite gets for its own ends. It shapes its choices, and its callers never see it."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxmaxq.compute import bitsets
from jaxmaxq.compute.arrays import get
from jaxmaxq.model.model import Model
from jaxmaxq.model.readings import Reading
from jaxmaxq.model.scales import FAILURE_COST, Scales
from jaxmaxq.task.columns import ZERO
from jaxmaxq.task.graph import ROOT
from jaxmaxq.task.inputs import Unset


class Shaping(NamedTuple):
    at_end: ArrayLike  # R̃, given that the composite ends here
    each_step: ArrayLike = 0.0
    reward_weight: ArrayLike = 1.0  # of the task's own rewards


def shaping(
    model: Model, scales: Scales, mask: Array, node: Array, there: Reading, terminated: Array
) -> Shaping:
    """Under the robust rule, the default R̃ outweighs whatever a failure could save. A small cost
    for each step then leads to the goal even where the task gives no reward on the way.
    """
    if not model.pseudo_rewards:
        return Shaping(0.0)
    genes, slot = model.graph.genes, get(model.nodes.slot, node)
    penalty, is_scaled, has_goal = get(_by_slot(model), slot)
    needs_goal = has_goal  # or else the end of the trial is one
    if genes.discovered:
        is_discovered = slot == np.array(genes.discovered)
        aims = (is_discovered & mask[genes.conditions[:, 1]].any(1)).any()
        has_goal, needs_goal = has_goal | aims, needs_goal | aims & is_scaled
    succeeded = bitsets.contains(there.at_goal, node) | terminated & ~needs_goal
    at_end = jnp.where(succeeded, 0, penalty)
    if (model.readers.pseudo_reward != ZERO).any():
        at_end += get(there.numbers, get(model.readers.pseudo_reward, node))
    if not model.robust:
        return Shaping(at_end)
    hurry = scales.hurry(model.task.environment.step_limit)
    return Shaping(
        at_end=jnp.where(is_scaled, at_end * FAILURE_COST * scales.stakes, at_end),
        each_step=jnp.where(is_scaled & (has_goal | (slot == ROOT)), -hurry, 0),
        reward_weight=jnp.where(is_scaled & has_goal & (slot != ROOT), scales.trust, 1),
    )


def _by_slot(model: Model) -> tuple[np.ndarray, ...]:
    """[composites] The pseudo-reward if it is a number, whether it scales, and who has a goal."""
    given = [x.pseudo_reward for x in model.graph.composites]
    penalty = np.array([0 if callable(x) else x for x in given], np.float32)
    is_scaled = np.array([model.robust and isinstance(x, Unset) for x in given])
    # The root's goal is that the trial terminates, but only if few steps are what counts.
    if is_scaled[ROOT] and model.task.fitness != "steps":
        penalty[ROOT], is_scaled[ROOT] = 0, False
    return penalty, is_scaled, np.array([x.goal is not None for x in model.graph.composites])
