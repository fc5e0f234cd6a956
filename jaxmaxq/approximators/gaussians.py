"""Gaussians on a regular grid: the numerator and denominator of Eq. 20."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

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


class Grid:
    """Every combination of the inputs' centres, with σ half the spacing between them."""

    def __init__(self, centers: Sequence[int]) -> None:
        self._centers, count = centers, math.prod(centers)
        self.size = padded(count) if count >= WIDE else count
        # Padding lies so far from any position that its Gaussians are zero.
        self._points = np.full((len(centers), padded(count)), 1e9, np.float32)
        self._points[:, :count] = np.indices(centers).reshape(len(centers), count)

    def gaussians(self, readings: Sequence[Reading]) -> tuple[Array, Array]:
        """[size or more] Gaussians, and their sum."""
        if not readings:
            return jnp.ones(1), jnp.float32(1)
        gaussians = once(self._gaussians, readings)
        return gaussians, total(gaussians[: self.size])

    def _gaussians(self, readings: Sequence[Reading]) -> Array:
        def square(reading: Reading, count: int, points: Array) -> Array:
            position = jnp.clip(reading.share, 0, 1) * (count - 1)
            if reading.known is None:
                return (position - points) ** 2
            # Unknown, its factor is (1, 0, ...). An even one would divide the learning rate.
            position, sharpness = position * reading.known, jnp.where(reading.known, 1, SHARP)
            return sharpness * (position - points) ** 2

        squares = map(square, readings, self._centers, jnp.asarray(self._points))
        return exp(-2 * reduce(jnp.add, squares))
