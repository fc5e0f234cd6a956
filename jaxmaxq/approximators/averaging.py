"""A learning rate that falls where much has been learned, so that noise averages out."""

from collections.abc import Callable
from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.task.inputs import ValueFunction

HALVING_VISITS = 60
"""The rate is at most H / (H + visits). With H = 1, early targets would never be forgotten, and a
reward would take very long to travel back along a trial."""


@dataclass(frozen=True)
class Averaged:
    """A linear `function`, with a second set of weights that counts the visits."""

    function: ValueFunction

    def init(self, key: Array) -> Tree:
        values = self.function.init(key)
        return values, jnp.zeros_like(values)

    def value(self, weights: Tree, observation: Tree, argument: Array) -> Callable[[Array], Array]:
        return self.function.value(weights[0], observation, argument)

    def update(
        self,
        weights: Tree,
        observation: Tree,
        argument: Array,
        output: Array,
        target: Array,
        rate: Array,
    ) -> Tree:
        (values, visits), place = weights, (observation, argument, output)
        count = self.function.value(visits, observation, argument)(output)
        rate = jnp.minimum(rate, HALVING_VISITS / (HALVING_VISITS + count))
        return (
            self.function.update(values, *place, target, rate),
            self.function.update(visits, *place, count + 1, jnp.sign(rate)),
        )
