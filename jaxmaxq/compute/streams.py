"""Random numbers in bulk: one vectorized pass costs a fraction of many small draws.

NumPy has no type for the random keys among a task's arrays, so they travel as their data.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.random import threefry_2x32

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute.control import once


def words(key_data: Array, page: Array, count: int) -> Array:
    """[count] random 32-bit words: one page of the stream that a key starts."""
    pairs = -(-count // 2)
    counters = jnp.stack([jnp.arange(pairs, dtype=jnp.uint32), jnp.full(pairs, page, jnp.uint32)])
    return threefry_2x32(key_data, counters).ravel()[:count]


def uniforms(key_data: Array, page: Array, rows: int, columns: int) -> Array:
    """[rows, columns] numbers in [0, 1)."""
    bits = words(key_data, page, rows * columns)
    flat = once(lambda: (bits >> 8).view(jnp.int32).astype(jnp.float32) * 2.0**-24)
    return flat.reshape(rows, columns)


def keys(key_data: Array, page: Array, rows: int) -> Array:
    return as_key(words(key_data, page, 2 * rows).reshape(rows, 2))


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
