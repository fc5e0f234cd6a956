"""How the robust rule plays a trial: practice explores widely, and a test plays the policy."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.lifetime.job import Job, Tally, Trial
from jaxmaxq.model.model import OWN_GAMMA, Model, Rates
from jaxmaxq.model.scales import Scales

SPREADING = np.array([3242174889, 2447445414], np.uint32)
"""2³² over the plastic number and its square. Their multiples cover a square evenly."""

CURIOUS_SHARE = 0.15  # of the trials of practice: those that would be the most random


def rates_of_trial(
    model: Model, job: Job, scales: Scales, tally: Tally, practising: Array
) -> Rates:
    """Each trial of practice has an ε of its own. A high one finds what the policy overlooks, and
    a low one gets far, whatever the size of the rewards.

    In half of the trials that learn, subtasks below some depth do not explore, so that their
    callers see what they are worth.
    """
    rates, turns = job.rates, job.policy_key + tally.trials.astype(jnp.uint32) * SPREADING
    width, depth = turns.astype(jnp.float32) / 2.0**32
    wider = jnp.maximum(rates.epsilon_max - rates.epsilon, 0) * width**2
    alpha = jnp.where(practising | (job.practice == 0), rates.alpha, 0)
    deepest = jnp.floor(2 * depth * _deepest_choice(model))
    return rates._replace(
        alpha=alpha,
        gamma=jnp.where(rates.gamma == OWN_GAMMA, scales.gamma, rates.gamma),
        epsilon=rates.epsilon + jnp.where(practising, wider, 0),
        exploring_depth=jnp.where((alpha > 0).any(), deepest, rates.exploring_depth),
        curious=practising & (width > 1 - CURIOUS_SHARE) & (rates.epsilon_max > rates.epsilon),
        greedy=rates.greedy & ~practising,
        polling=rates.polling & ~practising,
    )


def _deepest_choice(model: Model) -> int:
    graph = model.graph
    skills = [slot for slot, leaf in graph.leaves.items() if leaf.choices > 1]
    return int(graph.depth[[*range(len(graph.composites)), *skills]].max())


def is_abandoned(job: Job, scales: Scales, trial: Trial, truncated: Array) -> Array:
    """Whether a truncation is an end that the agent could have avoided, such as leaving the map.

    A time limit is not, and the state at which it strikes keeps its value. An environment's own
    time limit shows in that no trial has ever been longer.
    """
    return truncated & (trial.steps < jnp.minimum(scales.longest, job.cutoff))
