"""Gaussians on a regular grid: the numerator and denominator of Eq. 20."""

import math
from collections.abc import Sequence
from functools import reduce

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.compute.arrays import exp, padded, total
from jaxmaxq.compute.control import once

MARGIN = 6.0
"""This many spacings outside the grid, only its edge responds, to the precision of a float."""


class Grid:
    """Every combination of the inputs' centres, with σ half the spacing between them."""

    def __init__(self, centers: Sequence[int]) -> None:
        self.centers, self.count = tuple(centers), math.prod(centers)
        self.size = padded(self.count) if centers else 1
        # Padding lies so far from any position that its Gaussians are zero.
        self._points = np.full((len(centers), self.size), 1e9, np.float32)
        self._points[:, : self.count] = np.indices(centers).reshape(len(centers), self.count)

    def gaussians(self, shares: Sequence[Array]) -> tuple[Array, Array]:
        """[size] Gaussians and their sum, for inputs that span the grid from 0 to 1."""
        if not shares:
            return jnp.ones(1), jnp.float32(1)
        gaussians = once(lambda: self._relative_to_nearest(shares))
        return gaussians, total(gaussians[: self.count])

    def _relative_to_nearest(self, shares: Sequence[Array]) -> Array:
        """Scaled so that the largest is 1, and never underflows."""
        nearest, each = [], []
        for share, count, points in zip(
            shares, self.centers, jnp.asarray(self._points), strict=True
        ):
            position = jnp.clip(share * (count - 1), -MARGIN, count - 1 + MARGIN)
            nearest.append((position - jnp.clip(jnp.floor(position + 0.5), 0, count - 1)) ** 2)
            each.append((position - points) ** 2)
        return exp(2 * (reduce(jnp.add, nearest) - reduce(jnp.add, each)))
