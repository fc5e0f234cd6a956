"""Random numbers in bulk: one vectorized pass costs a fraction of many small draws."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.random import threefry_2x32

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
