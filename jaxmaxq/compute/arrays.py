"""Array operations in the forms that XLA turns into the fewest instructions.

Here and elsewhere, `jit` on a small function is for start-up time: it is traced only once.
"""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import repeat

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute.lanes import vectorized

SIMD = 8  # floats in a vector register

# 2**x on [0, 1], highest power first, with 2**0 exactly 1.
_EXP2 = np.polynomial.Chebyshev.interpolate(lambda x: np.expm1(x * math.log(2)) / x, 4, [0, 1])
_EXP2_TERMS = [*map(float, _EXP2.convert(kind=np.polynomial.Polynomial).coef[::-1]), 1.0]


def padded(size: int) -> int:
    """The next size that fills whole vector registers."""
    return -(-size // SIMD) * SIMD


def filled(vector: Array, filler: float) -> Array:
    """The vector, padded to whole vector registers."""
    return jnp.pad(vector, (0, padded(len(vector)) - len(vector)), constant_values=filler)


def _at_most(index: ArrayLike, last: int) -> Array:
    """As an unsigned number, so that one comparison keeps it in range."""
    return lax.min(lax.convert_element_type(index, np.uint32), np.uint32(last))


def take(array: Array | np.ndarray, indices: ArrayLike) -> Array:
    """`array[indices]`. Here and below, an index that is out of range stands for the last."""
    if isinstance(indices, np.ndarray) and array.ndim == 1 and indices.size:
        places = np.minimum(indices.astype(np.uint32), len(array) - 1)
        first, *others = np.unique(places).tolist()
        if len(others) < 2 * SIMD:  # blends of whole vectors, where a gather takes one at a time
            start = jnp.broadcast_to(array[first], places.shape)
            return reduce(lambda x, k: jnp.where(places == k, array[k], x), others, start)
    if array.ndim > 1 and array.size == len(array):  # XLA would build an index for each axis
        return take(array.ravel(), indices).reshape(*np.shape(indices), *array.shape[1:])
    inside = jnp.asarray(array).at[_at_most(indices, len(array) - 1)]
    return inside.get(mode="promise_in_bounds", wrap_negative_indices=False)


def get(arrays: Tree, index: ArrayLike) -> Tree:
    """`array[index]` for each array of a tree."""
    if vectorized():  # a gather then has one index, and not one for each axis
        return jax.tree.map(lambda x: take(x, index), arrays)
    return jax.tree.map(lambda x: window(x, index, 1)[0], arrays)


def put(arrays: Tree, index: ArrayLike, entries: Tree) -> Tree:
    """`array[index] = entry` for each array of a tree. The array keeps its type."""

    def write(array: Array, entry: ArrayLike) -> Array:
        own = jnp.asarray(entry, array.dtype), _at_most(index, len(array) - 1)
        return lax.dynamic_update_index_in_dim(array, *own, 0, allow_negative_indices=False)

    return jax.tree.map(write, arrays, entries)


def window(array: Array | np.ndarray, start: ArrayLike, size: int) -> Array:
    """`array[start : start + size]`, moved to lie inside the array."""
    start = _at_most(start, len(array) - size)
    if vectorized():
        return take(array, start + np.arange(size, dtype=np.uint32))
    return lax.dynamic_slice_in_dim(array, start, size, allow_negative_indices=False)


def argmax(values: Array) -> Array:
    """`jnp.argmax` of a vector, without its care for NaN."""
    last = len(values) - 1
    return jnp.where(values == values.max(), jnp.arange(len(values), dtype=jnp.int32), last).min()


def running_sums(terms: Array, count: int) -> Array:
    """`jnp.cumsum` of `terms`, which are zero after the first `count`."""
    is_added = np.triu(np.ones((len(terms), len(terms)), bool))
    if len(terms) <= 2 * SIMD:
        return reduce(jnp.add, map(jnp.where, is_added[:count], terms, repeat(0)))
    if vectorized():
        return jnp.where(is_added, terms[:, None], 0).sum(0)
    return lax.scan(lambda total, x: (total + x, total + x), jnp.zeros_like(terms[0]), terms)[1]


def pairwise(terms: Sequence[Array]) -> Array:
    """`sum(terms)`, but not as a chain in which each addition awaits the last."""
    half = len(terms) // 2
    return pairwise(terms[:half]) + pairwise(terms[half:]) if half else terms[0]


@jax.jit
def total(terms: Array) -> Array:
    """The sum of a vector of numbers from 0 to 1."""
    if len(terms) < 32:
        return pairwise(list(terms))
    # Clipping changes nothing, but a barer loop is unrolled into one chain of scalar additions.
    return jnp.clip(2 * terms, 0, 4).sum() / 2


@jax.jit
def exp(x: Array) -> Array:
    """eˣ for x up to 80: exactly 0 below −88, and otherwise within 1 part in 10⁵.

    LLVM takes `jnp.exp` for one instruction, and so unrolls a short loop of them into scalar code
    before it can be vectorized. Spelled out, it is vectorized, and half as long.
    """
    power = jnp.maximum(x * math.log2(math.e), -127.0)
    whole = jnp.floor(power)
    fraction, polynomial = power - whole, jnp.float32(_EXP2_TERMS[0])
    for term in _EXP2_TERMS[1:]:
        polynomial = polynomial * fraction + term
    return polynomial * lax.bitcast_convert_type((whole.astype(jnp.int32) + 127) << 23, jnp.float32)
