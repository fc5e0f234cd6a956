"""The equations of MAXQ-Q, each on plain numbers."""

import chex
import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxmaxq.compute.arrays import argmax, exp, filled, get, running_sums

CLOSED = -jnp.inf
"""The value of a choice that cannot be made."""

HALVING_VISITS = 60
"""With 1, early targets would never be forgotten, and a reward would take very long to travel back
along a trial."""


@jax.jit
def choose(q: Array, beta: Array, epsilon: Array, draw: Array) -> Array:
    """Boltzmann selection (Eq. 5), or ε-greedy once the best choice would pass 1 − ε.

    `draw` is uniform in [0, 1).
    """
    chex.assert_rank([q, beta, epsilon, draw], [1, 0, 0, 0])
    if len(q) == 1:
        return jnp.int32(0)
    weights = exp(filled(beta * (q - q.max()), CLOSED))
    capped = running_sums(weights, len(q))[-1] * (1 - epsilon) < 1

    def at_random() -> Array:
        return sample((q > CLOSED).astype(jnp.float32), draw / epsilon)

    nearly_greedy = lax.cond(draw < epsilon, at_random, lambda: argmax(q))
    return jnp.where(capped, nearly_greedy, sample(weights, draw, len(q)))


def is_foregone(q: Array, beta: Array, epsilon: Array, draw: Array) -> Array:
    """Whether `choose` is sure to take the best: all other weights vanish beside its own."""
    return ((beta * (q.max() - q) < 20).sum() == 1) & (draw >= epsilon)


def sample(weights: Array, draw: Array, count: int | None = None) -> Array:
    """A choice in proportion to its weight, for a uniform draw from [0, 1)."""
    chex.assert_rank([weights, draw], [1, 0])
    bounds = running_sums(weights, count or len(weights))
    return (bounds <= draw * bounds[-1]).sum(dtype=jnp.int32)


def completion_target(
    discount: Array, ended: Array, pseudo_reward: ArrayLike, next_value: Array
) -> Array:
    """Eqs. 12 and 13: γᴺ times the pseudo-reward at a terminal state, or else the value there.

    For C̃, `next_value` is C̃(s′, a*) + V(a*, s′). For C, it is C(s′, a*) + V(a*, s′) and the
    pseudo-reward is zero.
    """
    chex.assert_rank([discount, ended, next_value], 0)
    return discount * jnp.where(ended, pseudo_reward, next_value)


def action_gap(q: Array, rivals: Array, choice: Array) -> Array:
    """By how much a choice falls short of the best of its `rivals`, or 0 if it is not among them.

    Advantage learning takes a share of this off the choice's target. That leaves the best value as
    it is, and sets the others further below it than noise reaches.
    """
    best = jnp.where(rivals, q, CLOSED).max()
    return jnp.float32(jnp.where(get(rivals, choice), best - get(q, choice), 0))


def primitive_target(reward: Array, discount: Array | float, next_value: Array) -> Array:
    """Eq. 16, scaled by 1 − γ to stay in the range of the reward. With γ = 0 it is Eq. 23."""
    chex.assert_rank([reward, next_value], 0)
    return (1 - discount) * reward + discount * next_value


def averaging_rate(rate: Array, visits: Array) -> Array:
    """A rate that falls where much has been learned, so that noise averages out."""
    return jnp.minimum(rate, HALVING_VISITS / (HALVING_VISITS + visits))


def cool(beta: Array, growth: Array, cap: Array) -> Array:
    """Eq. 17, up to a cap."""
    return jnp.minimum(beta * growth, cap)
