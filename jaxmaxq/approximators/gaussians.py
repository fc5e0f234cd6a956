"""Gaussians on a regular grid (Eq. 20), and values that are linear in them (Eqs. 18 and 19)."""

import math
from collections.abc import Sequence
from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmaxq.compute.arrays import exp, get, padded, pairwise, total
from jaxmaxq.compute.lanes import vectorized

WIDE = 24
"""From this many Gaussians on, a grid is padded to whole vector registers."""

MAX_ROWS = 16  # columns are a vectorized loop, and rows are unrolled

UNKNOWN = -1.0
"""In place of a share, which otherwise runs from 0 at the first centre to 1 at the last."""

SHARP = 64.0
"""With this factor on its squared distances, an input's Gaussians are exactly (1, 0, ...)."""


class Features(NamedTuple):
    """φ = scale · rows ⊗ columns"""

    rows: Array
    columns: Array
    scale: Array


class Grid:
    """A Gaussian for every combination of the inputs' `centers`. Without any, it is one number.

    A normalized grid is exactly the outer product of the grids over any two groups of its inputs.
    Only those two factors are computed, and the columns fill whole vector registers.

    Attributes:
        shape: The rows and columns of an entry's weights. A table is [entries, rows, columns].
    """

    def __init__(self, centers: Sequence[int]) -> None:
        self.centers = centers = tuple(centers)
        wide = (k for k in range(len(centers)) if math.prod(centers[:k]) >= WIDE)
        self._split = next((k for k in wide if math.prod(centers[k:]) <= MAX_ROWS), len(centers))
        self.shape = _size_of(centers[self._split :]), _size_of(centers[: self._split])

    def features(self, shares: Array, doubtful: Sequence[bool]) -> Features:
        """At `shares` [inputs], of which only the `doubtful` may be unknown."""
        (columns, column_sum), (rows, row_sum) = (
            _gaussians(self.centers[part], tuple(doubtful[part]), shares[part])
            for part in np.s_[: self._split, self._split :]
        )
        return Features(rows, columns, 1 / (row_sum * column_sum))

    def value(self, table: Array, entry: Array, features: Features) -> Array:
        if not self.centers:
            return get(table, entry)[0, 0]
        if vectorized():
            return (get(table, entry) * self._outer(features)).sum() * features.scale
        return _dot(table, entry, features)

    def moved(self, table: Array, entry: Array, features: Features, change: Array) -> Array:
        """[rows, columns] An entry's weights, plus `change` times the features."""
        return get(table, entry) + self._outer(features, change * features.scale)

    def _outer(self, features: Features, factor: Array | float = 1.0) -> Array:
        return factor * features.rows[: self.shape[0], None] * features.columns[: self.shape[1]]


def _size_of(centers: Sequence[int]) -> int:
    count = math.prod(centers)
    return padded(count) if count >= WIDE else count


@partial(jax.jit, static_argnums=(0, 1))
def _gaussians(
    centers: tuple[int, ...], doubtful: tuple[bool, ...], shares: Array
) -> tuple[Array, Array]:
    """[size or more] Gaussians whose σ is half the spacing between centres, and their sum."""
    if not centers:
        return jnp.ones(1, jnp.float32), jnp.float32(1)
    # Padding lies so far from any position that its Gaussians are zero.
    points = np.full((len(centers), padded(math.prod(centers))), 1e9, np.float32)
    points[:, : math.prod(centers)] = np.indices(centers).reshape(len(centers), -1)
    values = exp(-2 * reduce(jnp.add, map(_squared_distances, shares, doubtful, centers, points)))
    return values, total(values[: _size_of(centers)])


def _squared_distances(share: Array, doubtful: bool, count: int, points: np.ndarray) -> Array:
    if not doubtful:
        return (share * (count - 1) - points) ** 2
    # Unknown, its factor is (1, 0, ...). An even one would divide the learning rate.
    unknown = share == UNKNOWN
    return jnp.where(unknown, SHARP, 1) * (jnp.where(unknown, 0, share) * (count - 1) - points) ** 2


@jax.jit
def _dot(by_row: Array, entry: Array, features: Features) -> Array:
    _, rows, columns = by_row.shape

    def term(k: int) -> Array:  # sliced from the whole, so that the entry is never copied
        start, size = (jnp.uint32(entry), np.uint32(k), np.uint32(0)), (1, 1, columns)
        row = lax.dynamic_slice(by_row, start, size, allow_negative_indices=False)
        return row[0, 0] * features.rows[k]

    mixed = pairwise([term(k) for k in range(rows)])
    return (mixed * features.columns[:columns]).sum() * features.scale
