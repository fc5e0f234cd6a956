"""How the robust rule plays a trial: practice explores widely, and a test plays the policy."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.maxq.job import Job, Tally, Trial
from jaxmaxq.maxq.model import OWN_GAMMA, Rates
from jaxmaxq.maxq.scales import Scales

GOLDEN = np.uint32(2654435769)
"""2³² over the golden ratio. Its multiples spread evenly."""


def rates_of_trial(job: Job, scales: Scales, tally: Tally, practising: Array) -> Rates:
    """Each trial of practice has an ε of its own. A high one finds what the policy overlooks,
    and a low one gets far, whatever the size of the rewards."""
    rates = job.rates
    turn = (job.policy_key[1] + tally.trials.astype(jnp.uint32) * GOLDEN).astype(jnp.float32)
    wider = jnp.maximum(rates.epsilon_max - rates.epsilon, 0) * (turn / 2.0**32) ** 2
    return rates._replace(
        alpha=jnp.where(practising | (job.practice == 0), rates.alpha, 0),
        gamma=jnp.where(rates.gamma == OWN_GAMMA, scales.gamma, rates.gamma),
        epsilon=rates.epsilon + jnp.where(practising, wider, 0),
        greedy=rates.greedy & ~practising,
        polling=rates.polling & ~practising,
    )


def is_abandoned(job: Job, scales: Scales, trial: Trial, truncated: Array) -> Array:
    """Whether a truncation is an end that the agent could have avoided, such as leaving the map.

    A time limit is not, and the state at which it strikes keeps its value. An environment's own
    time limit shows in that no trial has ever been longer.
    """
    return truncated & (trial.steps < jnp.minimum(scales.longest, job.cutoff))
