"""Random numbers in bulk: one vectorized pass costs a fraction of many small draws."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.extend.random import threefry_2x32


def words(key_data: Array, page: Array, rows: int, columns: int) -> Array:
    """[rows, columns] random 32-bit words: one page of the stream that a key starts."""
    count = -(-rows * columns // 2)
    counters = jnp.stack([jnp.arange(count, dtype=jnp.uint32), jnp.full(count, page, jnp.uint32)])
    return threefry_2x32(key_data, counters).ravel()[: rows * columns].reshape(rows, columns)


def as_uniform(bits: Array) -> Array:
    """Numbers in [0, 1)."""
    return lax.bitcast_convert_type(bits >> 8, jnp.int32).astype(jnp.float32) * 2.0**-24


def as_key(bits: Array) -> Array:
    """A JAX key from two words."""
    return jax.random.wrap_key_data(bits, impl="threefry2x32")
