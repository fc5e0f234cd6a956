"""The root's way to what it has tried least. Random steps seldom get far from the start.

It is Q-learning on a cost for each choice that grows with the visits to it, whatever the rewards.
A choice's *novelty* is its value in that: at most 0, which is that of a choice never tried.
"""

import jax.numpy as jnp
from jax import Array

DISCOUNT, RATE = 0.9, 0.5  # the discount is for a whole call


def novelty_target(visits: Array, ended: Array, next_novelty: Array) -> Array:
    """`visits` are those before this one. An end is no way out of the costs."""
    cost = jnp.log1p(jnp.maximum(visits + 1, 0))
    return jnp.where(ended, -cost / (1 - DISCOUNT), DISCOUNT * next_novelty - cost)
