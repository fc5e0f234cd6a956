"""The scales of a task, which the robust rule takes from experience in place of settings."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

LONGEST_HORIZON, SHORT_HORIZON = 1000, 100  # steps, however generous the step limit is

FAILURE_COST = 3.0
"""In stakes. Any stretch of a trial so far has cost at most 2."""

HURRY = 0.1
"""What a subtask with a goal is charged, in stakes, for the steps of a whole trial."""


class Scales(NamedTuple):
    """One individual's. They go with its root's weights."""

    gamma: Array  # unless the settings give one
    longest: Array  # steps of its longest trial
    returns: Array  # the largest size that a return has had, at any point of a trial

    def widened(self, steps: Array, total: Array) -> "Scales":
        longest, returns = jnp.maximum(self.longest, steps), jnp.maximum(self.returns, abs(total))
        return Scales(self.gamma, longest, returns)

    @property
    def stakes(self) -> Array:
        """The unit of default pseudo-rewards. Before any reward, any unit will do."""
        return jnp.where(self.returns > 0, self.returns, 1.0)


def first_scales(step_limit: int) -> Scales:
    return Scales(jnp.float32(discounts(step_limit)[0]), jnp.int32(0), jnp.float32(0))


def horizon(step_limit: int) -> int:
    return min(step_limit, LONGEST_HORIZON)


def discounts(step_limit: int) -> list[float]:
    """Those worth trying, the safest first. Trials are judged without discount.

    The first weighs a reward that repeats about as a trial does. The second hardly shrinks a far
    prize. The third learns soonest, and sets a wasted step furthest apart from a useful one.
    """
    usual = horizon(step_limit)
    return [steps / (steps + 1) for steps in (usual, 8 * usual, 0.3 * min(usual, SHORT_HORIZON))]
