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
from jaxmaxq.maxq.nodes import NOBODY
from jaxmaxq.maxq.stack import Stack
from jaxmaxq.maxq.values import Values


class Surplus(NamedTuple):
    """[D] For each frame of the stack, since its choice."""

    amount: Array
    discount: Array  # of the reward of the step that is under way

    @staticmethod
    def blank(levels: int) -> "Surplus":
        return Surplus(*jnp.zeros((2, levels), jnp.float32))

    def after_reward(self, reward: Array) -> "Surplus":
        return self._replace(amount=self.amount + self.discount * reward)

    def after_choices(self, stack: Stack, level: Array, values: Values, gamma: Array) -> "Surplus":
        """The frames from `level` down have chosen. Each owes its child's value, and is repaid what
        those below it give up by exploring, which a finished policy will not do."""
        levels = np.arange(len(stack.node))
        chose = (levels >= level) & (stack.node != NOBODY)
        regrets = jnp.where(chose, take(values.regret, stack.node), 0)
        below = jnp.where(levels > levels[:, None], regrets, 0).sum(1)
        owed = take(values.value, jnp.roll(stack.node, -1))
        discount = jnp.where(chose, 1, self.discount * gamma)
        return Surplus(jnp.where(chose, -owed, self.amount) + discount * below, discount)
