"""Sets of small whole numbers as bits, so that a union or a test is a single instruction.

A set is an array of 32-bit words. `|` is union and `&` is intersection.
"""

from functools import reduce

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


def empty(capacity: int) -> Array:
    return jnp.zeros(-(-capacity // 32), jnp.uint32)


@jax.jit
def add(bits: Array, member: ArrayLike, condition: ArrayLike = True) -> Array:
    """The set with `member` in it, if `condition` holds. A negative member is left out."""
    member = jnp.asarray(member)
    bit = jnp.asarray(condition).astype(jnp.uint32) << (member & 31).astype(jnp.uint32)
    return bits | jnp.where(jnp.arange(len(bits)) == member >> 5, bit, jnp.uint32(0))


def of(members: Array, capacity: int) -> Array:
    """The set of the members that are not negative."""
    return reduce(add, members, empty(capacity))


def of_flags(flags: Array) -> Array:
    """The set of the places that are true."""
    return of(jnp.where(flags, jnp.arange(len(flags)), -1), len(flags))


@jax.jit
def contains(bits: Array, members: ArrayLike) -> Array:
    """For each of `members`, which must be in range, whether the set holds it."""
    members = jnp.asarray(members)
    word = bits[0] if len(bits) == 1 else bits[members >> 5]
    return (word >> (members & 31).astype(jnp.uint32)) & 1 == 1
