"""Random numbers in bulk: one vectorized pass costs a fraction of many small draws.

NumPy has no type for the random keys among a task's arrays, so they travel as their data.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.random import threefry_2x32

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute.arrays import get
from jaxmaxq.compute.control import when
from jaxmaxq.compute.lanes import vectorized

ROWS = 128
"""Of a page, whose numbers are drawn together. Changing it changes every random stream."""


def words(key_data: Array, page: Array, count: int) -> Array:
    """[count] random 32-bit words: one page of the stream that a key starts."""
    pairs = -(-count // 2)
    return _hashed(key_data, page, jnp.arange(pairs, dtype=jnp.uint32)).ravel()[:count]


def _hashed(key_data: Array, page: Array, places: Array) -> Array:
    """[2, places]"""
    return threefry_2x32(key_data, jnp.stack([places, jnp.full_like(places, page)]))


def blank_page(columns: int) -> Array:
    """What `next_row` starts from."""
    return jnp.zeros((0 if vectorized() else ROWS, columns), jnp.uint32)


def next_row(key_data: Array, page: Array, row: Array, kept: Array) -> tuple[Array, Array]:
    """A row of a page's words, and what to keep for the next row. They must be read in order.

    Lanes are each at a row of their own, and fill the vector units anyway. They keep nothing.
    """
    columns = kept.shape[1]
    if vectorized():
        places = jnp.uint32(row * columns) + jnp.arange(columns, dtype=jnp.uint32)
        pairs = ROWS * columns // 2
        first, second = _hashed(key_data, page, places % pairs)
        return jnp.where(places < pairs, first, second), kept
    kept = when(row == 0, lambda _: words(key_data, page, kept.size).reshape(kept.shape), kept)
    return get(kept, row), kept


def as_uniforms(bits: Array) -> Array:
    """A number in [0, 1) from each word."""
    return (bits >> 8).view(jnp.int32).astype(jnp.float32) * 2.0**-24


def as_key(bits: Array) -> Array:
    """A JAX key from two words."""
    return jax.random.wrap_key_data(bits, impl="threefry2x32")


def is_key(array: Any) -> bool:
    return jax.dtypes.issubdtype(getattr(array, "dtype", float), jax.dtypes.prng_key)


def without_keys(tree: Tree) -> Tree:
    return jax.tree.map(lambda x: jax.random.key_data(x) if is_key(x) else x, tree)


def with_keys(tree: Tree, like: Tree) -> Tree:
    """The reverse, for a tree that has keys where `like` has."""

    def restored(array: Any, example: Any) -> Any:
        return jax.random.wrap_key_data(array, dtype=example.dtype) if is_key(example) else array

    return jax.tree.map(restored, tree, like)
