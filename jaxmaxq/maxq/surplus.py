"""What each running child has earned beyond its value, for its caller to learn.

In plain MAXQ a caller sees rewards only through its child's value, so it loses those that the
child's inputs cannot foretell. Here they are added to the target of the caller's completion
function. Where the child's values are exact, their mean is zero.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.compute.arrays import take
from jaxmaxq.maxq.stack import Stack
from jaxmaxq.maxq.values import Values
from jaxmaxq.model.nodes import NOBODY


class Surplus(NamedTuple):
    """[D] For each frame of the stack, since its choice."""

    amount: Array
    discount: Array  # of the reward of the step that is under way
    gap: Array  # that of its choice; see `rules.action_gap`
    strayed: Array  # a subtask below has explored, so this says nothing of the child's policy

    @staticmethod
    def start(levels: int) -> "Surplus":
        zeros = jnp.zeros(levels, jnp.float32)
        return Surplus(zeros, zeros, zeros, jnp.zeros(levels, bool))

    def after_reward(self, reward: Array) -> "Surplus":
        return self._replace(amount=self.amount + self.discount * reward)

    def forgotten(self, frames: Array) -> "Surplus":
        """For other states than those at which these frames chose."""
        amount, gap = (jnp.where(frames, 0, x) for x in (self.amount, self.gap))
        return self._replace(amount=amount, gap=gap)

    def after_choices(
        self, stack: Stack, level: Array, values: Values, gamma: Array, trust: Array
    ) -> "Surplus":
        """The frames from `level` down have chosen. Each starts out owing its child's value."""
        levels = np.arange(len(stack.node))
        chose = (levels >= level) & (stack.node != NOBODY)
        explores = chose & take(values.explores, stack.node)
        owed = trust * take(values.value, jnp.roll(stack.node, -1))
        gaps = 0 if values.gap is None else take(values.gap, stack.node)
        return Surplus(
            amount=jnp.where(chose, -owed, self.amount),
            discount=jnp.where(chose, 1, self.discount * gamma),
            gap=jnp.where(chose, gaps, self.gap),
            strayed=self.strayed & ~chose | (explores & (levels > levels[:, None])).any(1),
        )
