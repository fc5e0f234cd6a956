"""Sets of small whole numbers as bits, so that a union or a test is a single instruction.

A set is an array of W 32-bit words. `|` is union and `&` is intersection.
"""

from collections import defaultdict
from collections.abc import Iterable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from jaxmaxq.compute.arrays import take


def words_for(capacity: int) -> int:
    return -(-capacity // 32)


def constant(members: Iterable[int], words: int) -> np.ndarray:
    flags = np.isin(np.arange(32 * words), list(members))
    return np.packbits(flags, bitorder="little").view("<u4")


def single(members: ArrayLike, words: int) -> Array:
    """[..., W] A set for each of `members`, which is empty for a negative one."""
    members = jnp.asarray(members)[..., None]
    # A shift by 32 or more gives 0, and so does one by what was a negative number.
    shifts = members - np.arange(0, 32 * words, 32, dtype=np.int32)
    return jnp.uint32(1) << shifts.astype(jnp.uint32)


def union(sets: ArrayLike, chosen: ArrayLike = True) -> Array:
    """Of those `sets` [..., n, W] that are `chosen` [..., n]."""
    kept = jnp.where(jnp.asarray(chosen)[..., None], sets, np.uint32(0))
    return lax.reduce_or(kept, [kept.ndim - 2])


def of(members: ArrayLike, words: int) -> Array:
    """The set of the `members` [..., n] that are not negative."""
    return union(single(members, words))


def of_flags(flags: Array, words: int | None = None) -> Array:
    """The set of the places that are true."""
    words = words or words_for(len(flags))
    if words > 1:
        flags = jnp.pad(flags, (0, 32 * words - len(flags)))
    by_word = flags.reshape(words, -1).astype(jnp.uint32)
    return lax.reduce_or(by_word << np.arange(by_word.shape[1], dtype=np.uint32), [1])


@jax.jit
def contains(bits: Array, members: ArrayLike) -> Array:
    """For each of `members`, whether the set holds it. It holds no negative one."""
    members = jnp.asarray(members)
    if len(bits) == 1:
        return (bits[0] >> members.astype(jnp.uint32)) & 1 == 1
    word = take(bits, members >> 5)
    return ((word >> (members & 31).astype(jnp.uint32)) & 1 == 1) & (members >= 0)


def highest(bits: Array) -> Array:
    """The greatest member, or -1 if there is none."""
    places = 31 - lax.clz(bits).astype(jnp.int32)
    if len(bits) == 1:
        return places[0]
    return jnp.where(bits != 0, places + 32 * jnp.arange(len(bits), dtype=jnp.int32), -1).max()


def lowest(bits: Array) -> Array:
    """The least member of a set that is not empty."""
    own = bits & -bits
    return highest(
        own if len(bits) == 1 else own * (jnp.arange(len(bits)) == jnp.argmax(bits != 0))
    )


class Conditional:
    """A set whose members each depend on a flag. Its cost is that of the distinct flags."""

    def __init__(self, words: int) -> None:
        self._words, self._members = words, defaultdict[int, list[int]](list)

    def add(self, members: Iterable[int], flags: Iterable[int]) -> None:
        """Each of `members` is in the set if the flag at its place in `flags` is true."""
        for member, flag in zip(members, flags, strict=True):
            self._members[int(flag)].append(member)

    def given(self, flags: Array) -> Array:
        if not self._members:
            return jnp.zeros(self._words, jnp.uint32)
        sets = np.stack([constant(own, self._words) for own in self._members.values()])
        return union(sets, take(flags, np.array(list(self._members))))
