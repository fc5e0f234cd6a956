"""Evolved state abstraction: inputs that a mask can hide, whatever the approximator."""

from dataclasses import replace
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmaxq.task.environment import Tree
from jaxmaxq.task.inputs import Discrete, Input, read


class Sight(NamedTuple):
    """What stands in for the observation where inputs evolve."""

    observation: Tree
    hidden: Array  # [inputs]


def hideable(x: Input, place: int) -> Input:
    """The input, read from a `Sight`. Hidden, it is always 0 if discrete, and else unknown."""

    def reader(sight: Sight, argument: Array) -> Array:
        return read(x.reader, sight.observation, argument)

    if isinstance(x, Discrete):
        return replace(x, reader=lambda sight, k: reader(sight, k) * ~sight.hidden[place])

    def known(sight: Sight, argument: Array) -> Array:
        own = True if x.known is None else read(x.known, sight.observation, argument)
        return jnp.logical_and(own, ~sight.hidden[place])

    return replace(x, reader=reader, known=known)
