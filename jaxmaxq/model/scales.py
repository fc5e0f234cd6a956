"""The scales of a task, which the robust rule takes from experience in place of settings."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.base.arrays import Tree

LONGEST_HORIZON, SHORT_HORIZON = 1000, 100  # steps, however generous the step limit is

FAILURE_COST = 4.0
"""In stakes. Any stretch of a trial so far has cost at most 2, and hurry adds at most 1."""

LEAST_HURRY = 0.01  # in stakes


class Scales(NamedTuple):
    """One individual's. They go with its root's weights. The search chooses the first two.

    With a `trust` of 0, subtasks are taken to see too little to foretell rewards. Each pursues only
    its goal, and callers learn what it earns without reading its values.
    """

    gamma: Array  # unless the settings give one
    trust: Array  # 1 or 0
    longest: Array  # steps of its longest trial
    gain: Array  # the highest return that it has had, at any point of a trial
    loss: Array  # the lowest one's negative

    def widened(self, steps: Array, total: Array) -> "Scales":
        return self._replace(
            longest=jnp.maximum(self.longest, steps),
            gain=jnp.maximum(self.gain, total),
            loss=jnp.maximum(self.loss, -total),
        )

    @property
    def stakes(self) -> Array:
        """The unit of default pseudo-rewards. Before any reward, any unit will do."""
        largest = jnp.maximum(self.gain, self.loss)
        return jnp.where(largest > 0, largest, 1.0)

    def hurry(self, step_limit: int) -> Array:
        """What a subtask with a goal is charged for each step. Costs need no help to do that."""
        least = jnp.where(self.trust > 0, LEAST_HURRY, 1) * self.stakes
        return jnp.maximum(self.gain, least) / horizon(step_limit)


def first_scales(step_limit: int) -> Scales:
    first: Tree = {"gamma": discounts(step_limit)[0], "trust": 1, "gain": 0, "loss": 0}
    return Scales(**jax.tree.map(np.float32, first) | {"longest": np.int32(0)})


def horizon(step_limit: int) -> int:
    return min(step_limit, LONGEST_HORIZON)


def discounts(step_limit: int) -> list[float]:
    """Those worth trying, the safest first. Trials are judged without discount.

    The first weighs a reward that repeats about as a trial does. The second hardly shrinks a far
    prize. The third learns soonest, and sets a wasted step furthest apart from a useful one.
    """
    usual = horizon(step_limit)
    return [steps / (steps + 1) for steps in (usual, 8 * usual, 0.3 * min(usual, SHORT_HORIZON))]
