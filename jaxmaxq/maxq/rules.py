"""The equations of MAXQ-Q, each on plain numbers."""

from itertools import accumulate

import chex
import jax
import jax.numpy as jnp
from jax import Array

from jaxmaxq.compute.arrays import exp
from jaxmaxq.compute.control import once

CLOSED = -jnp.inf
"""The value of a choice that cannot be made."""


@jax.jit
def choose(q: Array, beta: Array, epsilon: Array, draw: Array) -> Array:
    """Boltzmann selection (Eq. 5), or ε-greedy once the best choice would pass 1 − ε.

    `draw` is uniform in [0, 1).
    """
    chex.assert_rank([q, beta, epsilon, draw], [1, 0, 0, 0])
    if len(q) == 1:
        return jnp.int32(0)
    weights = once(lambda: exp(beta * (q - q.max())))
    capped = list(accumulate(weights))[-1] * (1 - epsilon) < 1
    at_random = sample((q > CLOSED).astype(jnp.float32), draw / epsilon)
    nearly_greedy = jnp.where(draw < epsilon, at_random, jnp.argmax(q))
    return jnp.where(capped, nearly_greedy, sample(weights, draw))


def sample(weights: Array, draw: Array) -> Array:
    """A choice in proportion to its weight, for a uniform draw from [0, 1)."""
    chex.assert_rank([weights, draw], [1, 0])
    *bounds, whole = accumulate(weights)
    return sum(((bound <= draw * whole).astype(jnp.int32) for bound in bounds), jnp.int32(0))


def completion_target(
    discount: Array, ended: Array, pseudo_reward: Array | float, next_value: Array
) -> Array:
    """Eqs. 12 and 13: γᴺ times the pseudo-reward at a terminal state, or else the value there.

    For C̃, `next_value` is C̃(s′, a*) + V(a*, s′). For C, it is C(s′, a*) + V(a*, s′) and the
    pseudo-reward is zero.
    """
    chex.assert_rank([discount, ended, next_value], 0)
    return discount * jnp.where(ended, pseudo_reward, next_value)


def primitive_target(reward: Array, discount: float, next_value: Array) -> Array:
    """Eq. 16, scaled by 1 − γ to stay in the range of the reward. With γ = 0 it is Eq. 23."""
    chex.assert_rank([reward, next_value], 0)
    return (1 - discount) * reward + discount * next_value


def cool(beta: Array, growth: Array, cap: Array) -> Array:
    """Eq. 17, up to a cap."""
    return jnp.minimum(beta * growth, cap)
