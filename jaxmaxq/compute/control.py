"""Control flow that skips work in a single lane and masks it in a vectorized block.

Most of a hierarchy is idle at any step. One lane loops over the busy parts. Across many lanes
something is always busy, and `vmap` of a branch or loop would select over every weight, so there
the work is done for all. Both ways compute the same values.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmaxq.compute import bitsets
from jaxmaxq.compute.arrays import get, put, take, window
from jaxmaxq.compute.barriers import together
from jaxmaxq.compute.lanes import vectorized

UNROLLED = 4  # rounds of a loop in lanes, at most


def when[T](condition: Array, revise: Callable[[T], T], state: T) -> T:
    """`revise(state)`, in place. It may also be called otherwise, and must then change nothing."""
    if vectorized():
        return revise(state)
    # A loop, since a branch would copy the state.
    done = jnp.bool_(False)
    return lax.while_loop(lambda x: x[0], lambda x: (done, revise(x[1])), (condition, state))[1]


def shortcut[T](applies: Array, quick: Callable[[], T], full: Callable[[], T]) -> T:
    """`full()`, which is the same as `quick()` where that `applies`."""
    return full() if vectorized() else lax.cond(applies, quick, full)


def repeat[T](count: Array, limit: int, revise: Callable[[Array, T], T], state: T) -> T:
    """`state = revise(k, state)` for k below `count`. Up to `limit`, it must change nothing."""
    return lax.fori_loop(0, limit if vectorized() else count, revise, state)


def loop[T](going: Callable[[T], Array], rounds: int, revise: Callable[[T], T], state: T) -> T:
    """A `while` loop. Lanes take so many `rounds` instead, so spare ones must change nothing."""
    if not vectorized():
        return lax.while_loop(going, revise, state)
    return _rounds(rounds, revise, state)


def _rounds[T](rounds: int, revise: Callable[[T], T], state: T) -> T:
    if rounds > UNROLLED:
        return lax.fori_loop(0, rounds, lambda _, x: revise(x), state)
    revise = jax.jit(revise)  # traced once
    return reduce(lambda x, _: revise(x), range(rounds), state)


def settle(rounds: int, revise: Callable[[Array], Array], start: Array) -> Array:
    """What no longer changes under `revise`, which takes at most so many `rounds`."""

    def once_more(state: tuple[Array, Array]) -> tuple[Array, Array]:
        revised = revise(state[1])
        return (revised != state[1]).any(), revised

    return loop(lambda state: state[0], rounds, once_more, (jnp.bool_(True), start))[1]


def reachable(start: Array, successors: Array, rounds: int) -> Array:
    """The set `start`, and all that its members lead to, in at most so many `rounds`.

    `successors` [n, W] are those of the first n members, and are all greater than their own.
    """
    leading = np.arange(len(successors), dtype=np.int32)
    if vectorized():
        return _rounds(
            rounds, lambda x: x | bitsets.union(successors, bitsets.contains(x, leading)), start
        )

    def lowest(state: tuple[Array, Array]) -> tuple[Array, Array]:
        left, found = state
        member = bitsets.lowest(left)
        new = get(successors, member)
        return (left ^ bitsets.single(member, len(left)) | new) & may_lead, found | new

    may_lead = bitsets.constant(leading, len(start))
    return lax.while_loop(lambda state: state[0].any(), lowest, (start & may_lead, start))[1]


def for_each[T](wanted: Array, revise: Callable[[Array, T], T], state: T) -> T:
    """`state = revise(k, state)` for the k that are wanted. For others, it must change nothing."""
    if len(wanted) == 1:
        return when(wanted[0], lambda x: revise(jnp.int32(0), x), state)
    if vectorized():
        return lax.fori_loop(0, len(wanted), revise, state)
    return _descending(bitsets.of_flags(wanted), revise, state)


def _descending[T](members: Array, revise: Callable[[Array, T], T], state: T) -> T:
    def highest(pair: tuple[Array, T]) -> tuple[Array, T]:
        left, state = pair
        member = bitsets.highest(left)
        return left ^ bitsets.single(member, len(left)), revise(member, state)

    return lax.while_loop(lambda pair: pair[0].any(), highest, (members, state))[1]


def map_where[T](wanted: Array, function: Callable[[Array], T]) -> T:
    """`function(k)` stacked over k. Entries that are not wanted are zero."""
    indices = jnp.arange(len(wanted), dtype=jnp.int32)
    function = jax.jit(function)  # traced once, for its shapes and for the loop
    shapes = jax.eval_shape(function, jnp.int32(0))
    zeros = jax.tree.map(lambda x: jnp.zeros((len(wanted), *x.shape), x.dtype), shapes)
    if vectorized():
        return jax.vmap(select)(wanted, jax.vmap(function)(indices), zeros)
    return for_each(wanted, lambda k, results: put(results, k, function(k)), zeros)


def fill[T](
    results: T, span: range, wanted: Array | None, rounds: int, function: Callable[[T, Array], T]
) -> T:
    """`results[k] = function(results, k)` for at least the k of `span` in the set `wanted`.

    An entry may rest on later ones, in chains that hold at most `rounds` entries of the span.
    Without `wanted`, all are computed: that is quicker if they are few and cheap.
    """
    if not span:
        return results
    if vectorized() or wanted is None:

        def all_at_once(results: T) -> T:
            new = jax.vmap(function, (None, 0))(results, jnp.array(span))
            return jax.tree.map(
                lambda x, y: jnp.concatenate([x[: span.start], y, x[span.stop :]]), results, new
            )

        return _rounds(rounds, all_at_once, results)

    def one(k: Array, results: T) -> T:
        return put(results, k, function(results, k))

    if len(span) == 1:
        return when(
            bitsets.contains(wanted, span[0]), lambda x: one(jnp.int32(span[0]), x), results
        )
    return _descending(wanted & bitsets.constant(span, len(wanted)), one, results)


def on_demand(
    function: Callable[[Array, Array], Array], defined: np.ndarray, needed: Array
) -> Callable[[Array, Array], Array]:
    """`(start, wanted) -> function(start + k)` for each wanted k, or 0 where it is not `defined`.

    Only entries that are `needed` may be wanted. Lanes compute all beforehand, and tell `function`
    whether each is needed.
    """
    if vectorized() and defined.any():
        members = jnp.int32(np.flatnonzero(defined))
        values = jax.vmap(function)(members, take(needed, members))
        whole = jnp.where(defined, take(values, np.cumsum(defined) - 1), 0)
        return lambda start, wanted: window(whole, start, len(wanted))

    def look_up(start: Array, wanted: Array) -> Array:
        wanted &= window(defined, start, len(wanted))
        return map_where(wanted, lambda k: function(start + k, jnp.bool_(True)))

    return look_up


class Write(NamedTuple):
    table: int
    row: Array  # a negative one is none, and must come with what the last row holds
    value: Array


def write_where(
    tables: list[Array], wanted: Array, function: Callable[[list[Array], Array], list[Write]]
) -> list[Array]:
    """Make the writes that `function(tables, k)` gives, for the k that are wanted.

    No two may meet in a row, except in a table of single numbers.
    """

    def in_turn(k: Array, tables: list[Array]) -> list[Array]:
        tables, writes = list(tables), function(tables, k)
        # XLA would copy a table, if one of its rows could still be read after a write.
        for write, value in zip(writes, together([x.value for x in writes]), strict=True):
            tables[write.table] = put(tables[write.table], write.row, value)
        return tables

    def by_table(k: Array) -> list[list[tuple[Array, Array]]]:
        writes = function(tables, k)
        return [[x[1:] for x in writes if x.table == own] for own in range(len(tables))]

    def at_once(table: Array, writes: list[tuple[Array, Array]]) -> Array:
        rows, values = map(jnp.stack, zip(*writes, strict=True))
        written = table.at[jnp.where(wanted, rows, -1)]
        own: dict = {"unique_indices": table.ndim > 1, "wrap_negative_indices": False}
        return written.set(values, mode="drop", **own)

    if vectorized():
        return list(
            map(at_once, tables, jax.vmap(by_table)(jnp.arange(len(wanted), dtype=jnp.int32)))
        )
    return for_each(wanted, in_turn, tables)


def count(counts: Array, places: Array) -> Array:
    """One more at each of the `places` that is not negative."""
    if vectorized():
        return counts + sum(place == jnp.arange(len(counts)) for place in places)
    for place in places:
        counts = put(counts, place, get(counts, place) + (place >= 0))
    return counts


def select[T](condition: Array, first: T, second: T) -> T:
    """`jnp.where` for trees."""
    return jax.tree.map(lambda x, y: jnp.where(condition, x, y), first, second)
