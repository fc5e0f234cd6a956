"""Inputs that a hierarchy can hide, for value functions that read the observation themselves."""

from dataclasses import replace
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.task.inputs import Discrete, Input, read


class MaskedObservation(NamedTuple):
    """What stands in for the observation where inputs evolve."""

    observation: Tree
    hidden: Array  # [inputs]


def hideable(x: Input, place: int) -> Input:
    """The input, read from a `MaskedObservation`. Hidden, it is 0 if discrete, or else unknown."""

    def reader(masked: MaskedObservation, argument: Array) -> Array:
        return read(x.reader, masked.observation, argument)

    if isinstance(x, Discrete):
        return replace(x, reader=lambda masked, k: reader(masked, k) * ~masked.hidden[place])

    def known(masked: MaskedObservation, argument: Array) -> Array:
        own = True if x.known is None else read(x.known, masked.observation, argument)
        return jnp.logical_and(own, ~masked.hidden[place])

    return replace(x, reader=reader, known=known)
