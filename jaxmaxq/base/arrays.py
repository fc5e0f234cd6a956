"""Names for kinds of arrays, and indexing of whole trees of them on the host."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

type Tree = Any
"""Arrays in any nesting of tuples, dicts and registered classes."""

type Mask = NDArray[np.bool_]
type Indices = NDArray[np.integer]
type Floats = NDArray[np.floating]
type Bits = NDArray[np.uint64]


def type_and_shape(value: Tree) -> str:
    """Such as `float32[5]`. Checkpoints hold these words."""
    return f"{value.dtype}{list(value.shape)}" if hasattr(value, "dtype") else type(value).__name__


def at(values: np.ndarray, places: Indices) -> np.ndarray:
    """[R, n, ...] Each run's `values` [R, P, ...] at its own `places` [R, n]."""
    return values[np.arange(len(places))[:, None], places]


def pick(tree: Tree, index: Indices | Mask | int | slice | tuple) -> Tree:
    return jax.tree.map(lambda x: x[index], tree)


def as_rows(tree: Tree) -> Tree:
    """NumPy arrays, with their first two axes as one."""
    return jax.tree.map(lambda x: np.asarray(x).reshape(-1, *x.shape[2:]), tree)


def stack(trees: Sequence[Tree], axis: int = 0) -> Tree:
    return jax.tree.map(lambda *parts: np.stack(parts, axis), *trees)


def concatenate(trees: Sequence[Tree], axis: int = 0) -> Tree:
    return jax.tree.map(lambda *parts: np.concatenate(parts, axis), *trees)


def ragged(rows: Sequence[Sequence[Any] | np.ndarray], filler: Any) -> NDArray[np.int32]:
    """[rows, at least 1, ...] Lists of unequal lengths, each filled up to the longest."""
    width = max([1, *map(len, rows)])
    return np.array([[*row, *[filler] * (width - len(row))] for row in rows], np.int32)
