"""Control flow that skips work in a single lane and masks it in a vectorized block.

Most of a hierarchy is idle at any step. One lane branches around the idle parts. Across many
lanes something is always busy, and `vmap` of a branch or loop would select over every weight, so
there the work is done for all. Both ways compute the same values.
"""

from collections.abc import Callable
from functools import reduce
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmaxq.compute.arrays import put
from jaxmaxq.compute.xla import as_call

LANES = "lanes"
"""The name of the axis that a vectorized block maps over."""

T = TypeVar("T")


def _vectorized() -> bool:
    try:
        return lax.axis_size(LANES) > 1
    except NameError:
        return False


def map_where(wanted: Array, function: Callable[[Array], T]) -> T:
    """`function(k)` stacked over k. Entries that are not wanted are zero."""
    indices = jnp.arange(len(wanted))
    function = jax.jit(function)  # traced once, for its shapes and for the branch
    zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(function, indices[0]))

    def one(index: Array, needed: Array) -> T:
        return lax.cond(needed, lambda: function(index), lambda: zeros)

    if len(wanted) == 1:
        return jax.tree.map(lambda x: x[None], one(jnp.int32(0), wanted[0]))
    if _vectorized():
        return jax.vmap(one)(indices, wanted)
    if len(wanted) > 32:
        return lax.map(lambda pair: one(*pair), (indices, wanted))

    def highest(state: tuple[Array, T]) -> tuple[Array, T]:
        left, results = state
        index = 31 - lax.clz(left)
        return left ^ (1 << index), put(results, index, function(index))

    bits = reduce(jnp.bitwise_or, (flag.astype(jnp.int32) << k for k, flag in enumerate(wanted)))
    results = jax.tree.map(lambda x: jnp.zeros((len(wanted), *x.shape), x.dtype), zeros)
    return lax.while_loop(lambda state: state[0] != 0, highest, (bits, results))[1]


def repeat(count: Array, limit: int, revise: Callable[[Array, T], T], state: T) -> T:
    """`state = revise(k, state)` for k below `count`, in place.

    `revise` may also be called from `count` up to `limit`, and must then change nothing.
    """
    if _vectorized():
        return lax.fori_loop(0, limit, revise, state, unroll=limit == 1)
    if limit > 1:
        return lax.fori_loop(0, count.astype(jnp.int32), revise, state)

    def only_round(pair: tuple[Array, T]) -> tuple[Array, T]:
        return jnp.bool_(False), revise(jnp.int32(0), pair[1])

    # Still a loop, since a branch would copy the state.
    return lax.while_loop(lambda pair: pair[0], only_round, (count.astype(bool), state))[1]


def loop(going: Callable[[T], Array], limit: int, revise: Callable[[T], T], state: T) -> T:
    """A `while` loop over a small state that is known to end within `limit` rounds."""
    if not _vectorized():
        return lax.while_loop(going, revise, state)
    for _ in range(limit):
        state = lax.cond(going(state), revise, lambda same: same, state)
    return state


def once(compute: Callable[..., T], *arguments: object) -> T:
    """`compute(*arguments)`, stored rather than recomputed wherever it is used.

    XLA otherwise copies cheap operations into each of their consumers. In a single lane, that
    repeats scalar logic many times over and keeps loops from being vectorized.
    """
    if _vectorized():
        return compute(*arguments)
    return as_call(lambda: compute(*arguments))()
