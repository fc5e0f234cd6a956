"""The root's way to what it has tried least. Random steps seldom get far from the start.

It is Q-learning on a cost for each choice that grows with the visits to it, whatever the rewards.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.task.inputs import ValueFunction

DISCOUNT, RATE = 0.9, 0.5  # the discount is for a whole call


class Curiosity(NamedTuple):
    """Two sets of weights for one linear function."""

    visits: Tree
    values: Tree  # at most 0, which is that of a choice never tried

    def updated(
        self,
        function: ValueFunction,
        place: tuple[Tree, Array, Array],
        onward: Array,
        ended: Array,
        learns: Array,
    ) -> "Curiosity":
        """`place` is the observation, argument and choice. An end is no way out of the costs."""
        count = function.value(self.visits, *place[:2])(place[2]) + 1
        cost = jnp.log1p(jnp.maximum(count, 0))
        target = jnp.where(ended, -cost / (1 - DISCOUNT), DISCOUNT * onward - cost)
        return Curiosity(
            function.update(self.visits, *place, count, learns * 1.0),
            function.update(self.values, *place, target, learns * RATE),
        )
