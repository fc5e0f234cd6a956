"""Gaussians on a regular grid: the numerator and denominator of Eq. 20."""

import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.compute.arrays import exp, padded, total
from jaxmaxq.compute.control import once

WIDE = 24
"""From this many Gaussians on, a grid is padded to whole vector registers."""

SHARP = 64.0
"""With this factor on its squared distances, an input's Gaussians are exactly (1, 0, ...)."""


class Reading(NamedTuple):
    """One number of a continuous input."""

    share: Array  # from 0 at the first centre to 1 at the last
    known: Array | None  # None if it always is


def size_of(centers: Sequence[int]) -> int:
    """How many weights the grid takes, with its padding."""
    count = math.prod(centers)
    return padded(count) if count >= WIDE else count


@partial(jax.jit, static_argnums=0)
def gaussians(centers: tuple[int, ...], readings: Sequence[Reading]) -> tuple[Array, Array]:
    """[size or more] Gaussians, and their sum.

    There is one for every combination of the inputs' centres, with σ half the spacing between them.
    """
    if not centers:
        return jnp.ones(1, jnp.float32), jnp.float32(1)
    # Padding lies so far from any position that its Gaussians are zero.
    points = np.full((len(centers), padded(math.prod(centers))), 1e9, np.float32)
    points[:, : math.prod(centers)] = np.indices(centers).reshape(len(centers), -1)

    def unnormalized() -> Array:
        squares = map(_squared_distances, readings, centers, jnp.asarray(points))
        return exp(-2 * reduce(jnp.add, squares))

    values = once(unnormalized)
    return values, total(values[: size_of(centers)])


def _squared_distances(reading: Reading, count: int, points: Array) -> Array:
    position = jnp.clip(reading.share, 0, 1) * (count - 1)
    if reading.known is None:
        return (position - points) ** 2
    # Unknown, its factor is (1, 0, ...). An even one would divide the learning rate.
    return jnp.where(reading.known, 1, SHARP) * (position * reading.known - points) ** 2
