"""All tables, or all RBF grids of one shape, as one array of weights."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmaxq.approximators.encoding import Encoder
from jaxmaxq.approximators.gaussians import Features
from jaxmaxq.approximators.groups import (
    ABSENT,
    FIRST,
    PLANES,
    SECOND,
    VISITS,
    Encoded,
    Group,
    Lookup,
    Part,
    Updates,
)
from jaxmaxq.approximators.linear import Term
from jaxmaxq.base.arrays import Indices, Tree
from jaxmaxq.compute.arrays import get, window
from jaxmaxq.compute.control import Write, map_where, on_demand, write_where

LARGE, PAGE = 2**17, 64
"""From so many weights on, a group notes which of its pages, of about so many, are written."""

WRITTEN, DIVERGED = 1, 2


class Rows(NamedTuple):
    values: Array  # [rows, *grid]
    written: Array  # [pages] 0, WRITTEN or DIVERGED; None unless the group is large


class GridGroup(Group):
    """Its `Rows` hold the parts, each with its planes interleaved.

    The last row stays zero, and stands for all that is absent.

    Args:
        sharers: [choices] How many terms each choice has, in all groups.

    Attributes:
        pages: If it is large, those of each slot.
    """

    def __init__(self, parts: Sequence[Part], sharers: Indices, encoder: Encoder) -> None:
        super().__init__(parts, len(sharers))
        self._own = [cast(Term, part.function) for part in parts]
        self.grid, self._sharers = self._own[0].grid, np.float32(sharers)
        pairs = list(zip(self._own, parts, strict=True))
        self._page, self._starts, self.pages = _lay_out(parts, math.prod(self.grid.shape))
        self._rows = [self.by_term(self._first_rows(plane), ABSENT) for plane in PLANES]
        offsets = [encoder.offset_of(term, x) for term, x in pairs]
        self._offset = self.by_term([x[:, None] for x in offsets])
        shares = [encoder.shares_of(term, x) for term, x in pairs]
        self._shares = np.unique(np.concatenate(shares)).astype(np.int32)
        self._places = [np.searchsorted(self._shares, x) for x in shares]
        self._place = self.by_term([x[:, None] for x in self._places])
        self._doubtful = encoder.doubtful(self._shares, len(self.grid.centers))

    def _first_rows(self, plane: int) -> list[Tree]:
        return [
            np.array(self._span(k, plane)[: term.outputs]) if plane in x.planes else ABSENT
            for k, (term, x) in enumerate(zip(self._own, self.parts, strict=True))
        ]

    def _span(self, part: int, plane: int) -> range:
        planes = self.parts[part].planes
        start = self._starts[part] + planes.index(plane)
        return range(start, start + self._own[part].entries * len(planes), len(planes))

    def newborn(self, keys: np.ndarray) -> Tree:
        rows = self._starts[-1] + self._page
        values: Tree = np.zeros((len(keys), rows, *self.grid.shape), np.float32)
        written: Tree = np.zeros((len(keys), rows // self._page), np.int8) if self.pages else None
        for k, (term, part) in enumerate(zip(self._own, self.parts, strict=True)):
            for plane in {FIRST, FIRST if part.second_from_zero else SECOND} & {*part.planes}:
                self.view([values], k, plane)[:] = term.initial
        return Rows(values, written)

    def view(self, weights: Tree, part: int, plane: int) -> Tree:
        span = self._span(part, plane)
        own = weights[0][:, span.start : span.stop : span.step]
        return own.reshape(*own.shape[:2], math.prod(self.grid.shape))

    def inherit(self, weights: Tree, sources: Tree) -> Tree:
        values, spans = weights.values, zip(self.parts, pairwise(self._starts), strict=True)
        pieces = [values[sources[:, part.slot], start:stop] for part, (start, stop) in spans]
        values = values.__array_namespace__().concat([*pieces, values[:, -self._page :]], axis=1)
        return Rows(values, jax.tree.map(lambda x: 0 * x, weights.written))

    def is_finite(self, weights: Tree) -> Array:
        return (weights.written != DIVERGED).all() if self.pages else super().is_finite(weights)

    def values(self, weights: Tree, encoded: Encoded, nodes: Array, needed: Array) -> list[Lookup]:
        weights = weights.values
        if not self.grid.centers:  # a table is read sooner than skipped
            return [partial(self._table_values, weights, encoded, plane) for plane in PLANES[:2]]
        is_used = (self.users(self._places, len(nodes)) & nodes).any(1)
        features = map_where(is_used, partial(self._features, encoded))

        def value(plane: int, term: Array, is_needed: Array) -> Array:
            row = jnp.where(is_needed, self._row(encoded, plane, term), ABSENT)
            return self.grid.value(weights, row, get(features, get(self._place, term)))

        return [on_demand(partial(value, k), self._rows[k] >= 0, needed) for k in PLANES[:2]]

    def _table_values(
        self, weights: Array, encoded: Encoded, plane: int, start: Array, wanted: Array
    ) -> Array:
        first, offset = (window(x, start, len(wanted)) for x in (self._rows[plane], self._offset))
        return jax.vmap(lambda x, k: get(weights, x + get(encoded.offsets, k))[0, 0])(first, offset)

    def value(self, weights: Rows, encoded: Encoded, term: Array) -> Array:
        """[2] One term's, in both heads."""
        features = self._features(encoded, get(self._place, term))
        rows = (self._row(encoded, plane, term) for plane in PLANES[:2])
        return jnp.stack([self.grid.value(weights.values, row, features) for row in rows])

    def update(self, weights: Tree, updates: Updates, sums: Array | None) -> Tree:
        """Eq. 19."""
        span = slice(updates.span.start * self.width, updates.span.stop * self.width)
        heads = [plane for plane in range(updates.heads) if (self._rows[plane][span] >= 0).any()]
        is_counted = bool((self._rows[VISITS][span] >= 0).any())
        terms = (updates.choices[:, None] * self.width + jnp.arange(self.width)).ravel()
        wanted = jnp.repeat(updates.wanted, self.width)
        if not self.held.ravel()[span].all():
            wanted &= jax.vmap(get, (None, 0))(self.held.ravel(), terms)

        def writes(tables: list[Array], place: Array) -> list[Write]:
            weights = tables[0]
            k, term = lax.div(place, np.int32(self.width)), get(terms, place)
            encoded = get(updates.encoded, k)
            features = self._features(encoded, get(self._place, term))
            rows = {x: self._row(encoded, x, term) for x in heads + [VISITS] * is_counted}
            values = {x: self.grid.value(weights, row, features) for x, row in rows.items()}
            targets, rates = updates.step(k, values.get(VISITS))
            changes = dict.fromkeys(rows, jnp.float32(1))
            for x in heads:
                error = targets[x] - (values[x] if sums is None else get(sums, k)[x])
                error = error if sums is None else error / get(self._sharers, term // self.width)
                changes[x] = jnp.where((rates[x] > 0) & (rows[x] >= 0), rates[x] * error, 0)
            moved = partial(self.grid.moved, weights, features=features)
            own = [Write(0, row, moved(row, change=changes[x])) for x, row in rows.items()]
            return own + [self._noted(tables[1], x) for x in own if self.pages]

        tables = write_where(jax.tree.leaves(weights), wanted, writes)
        return jax.tree.unflatten(jax.tree.structure(weights), tables)

    def _noted(self, written: Array, write: Write) -> Write:
        page = write.row // self._page
        state = jnp.where(jnp.isfinite(write.value.sum()), WRITTEN, DIVERGED).astype(jnp.int8)
        return Write(1, page, jnp.maximum(get(written, page), state))

    def _row(self, encoded: Encoded, plane: int, term: Array) -> Array:
        return get(self._rows[plane], term) + get(encoded.offsets, get(self._offset, term))

    def _features(self, encoded: Encoded, place: Array) -> Features:
        size = len(self.grid.centers)
        shares = window(encoded.shares, get(self._shares, place), size) if size else jnp.zeros(0)
        return self.grid.features(shares, self._doubtful)


def _lay_out(parts: Sequence[Part], size: int) -> tuple[int, Indices, dict[int, slice]]:
    """The rows of a page, each part's first row and the last's end, and each slot's pages.

    No two parts share a page. A group that is not large has pages of one row, and lists none.
    """
    rows = np.array([cast(Term, part.function).entries * len(part.planes) for part in parts])
    is_large = size * rows.sum() >= LARGE
    page = max(PAGE // size, 1) if is_large else 1
    first_pages, slots = np.cumsum([0, *-(-rows // page)]), [part.slot for part in parts]
    bounds = {x: first_pages[np.searchsorted(slots, [x, x + 1])] for x in slots if is_large}
    return page, first_pages * page, {slot: slice(*own) for slot, own in bounds.items()}
