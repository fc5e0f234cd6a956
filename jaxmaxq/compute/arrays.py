"""Array operations in the forms that XLA turns into the fewest instructions.

Here and elsewhere, `jit` on a small function is for start-up time: it is traced only once.
"""

import math
from collections.abc import Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxmaxq.base.arrays import Tree

SIMD = 8  # floats in a vector register

# 2**x on [0, 1], highest power first, with 2**0 exactly 1.
_EXP2 = np.polynomial.Chebyshev.interpolate(lambda x: np.expm1(x * math.log(2)) / x, 4, [0, 1])
_EXP2_TERMS = [*map(float, _EXP2.convert(kind=np.polynomial.Polynomial).coef[::-1]), 1.0]


def padded(size: int) -> int:
    """The next size that fills whole vector registers."""
    return -(-size // SIMD) * SIMD


def get(arrays: Tree, index: ArrayLike) -> Tree:
    """`array[index]` for each array of a tree. The index is clamped, and never wraps."""
    read = partial(lax.dynamic_index_in_dim, keepdims=False, allow_negative_indices=False)
    return jax.tree.map(lambda x: read(x, index), arrays)


def put(arrays: Tree, index: ArrayLike, entries: Tree) -> Tree:
    """`array[index] = entry` for each array of a tree. The array keeps its type."""
    write = partial(lax.dynamic_update_index_in_dim, axis=0, allow_negative_indices=False)
    return jax.tree.map(lambda x, new: write(x, jnp.asarray(new, x.dtype), index), arrays, entries)


def take(array: Array | np.ndarray, indices: Array) -> Array:
    """`array[indices]`, clamped."""
    return jnp.asarray(array).at[indices].get(mode="clip", wrap_negative_indices=False)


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
