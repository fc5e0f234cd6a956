"""Large tables in a CPU's memory, at the cost of the rows that are touched.

A lifetime learns in place. Its heir takes over a table that nobody needs any more, and only the
pages in which that differs are copied. Pages with the same *stamp* hold the same weights.
"""

import itertools
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmaxq.approximators.grid_group import GridGroup, Rows
from jaxmaxq.base.arrays import Indices, Tree, pick
from jaxmaxq.compute.xla import Program, compile_fastest, scalar_device
from jaxmaxq.model.layout import Layout, Learner, LearnerState

_stamps = itertools.count(1)


@dataclass
class _Table:
    array: Array  # [1, 1, rows, ...] as a block of one job has it
    stamps: Indices  # [pages]

    def copy(self) -> "_Table":
        return _Table(jnp.copy(self.array), self.stamps.copy())

    def as_rows(self, in_place: bool) -> Rows:
        written: Tree = np.zeros((1, 1, len(self.stamps)), np.int8)
        return Rows(self.array if in_place else jnp.copy(self.array), written)

    def take_from(self, source: "_Table", pages: slice) -> None:
        differing = pages.start + np.flatnonzero(self.stamps[pages] != source.stamps[pages])
        if len(differing):
            listed = np.empty(len(self.stamps), np.int32)
            listed[: len(differing)], self.stamps[differing] = differing, source.stamps[differing]
            copy = _page_copier(self.array.shape, len(listed)).run
            self.array = copy(self.array, source.array, listed, np.int32(len(differing)))


@lru_cache(maxsize=8)
def _page_copier(shape: tuple[int, ...], pages: int) -> Program:
    rows = shape[2] // pages  # XLA would copy the table, to reshape it by page

    def with_pages(target: Array, source: Array, listed: Array, count: Array) -> Array:
        def copy(k: Array, own: Array) -> Array:
            page = lax.dynamic_slice_in_dim(source, listed[k] * rows, rows, axis=2)
            return lax.dynamic_update_slice_in_dim(own, page, listed[k] * rows, axis=2)

        return lax.fori_loop(0, count, copy, target)

    table = jax.ShapeDtypeStruct(shape, np.float32)
    arguments = table, table, np.zeros(pages, np.int32), np.int32(0)
    return compile_fastest(with_pages, arguments, scalar_device(), donated=[0])


@dataclass
class _Tables:
    """One group's, for all rows of a store."""

    group: GridGroup
    own: list[_Table]
    spare: dict[int, _Table]  # the last store's, by row
    origin: Indices  # [rows] the row there that each took most from

    @classmethod
    def of(cls, group: GridGroup, weights: Rows) -> Self:
        by_page = np.asarray(weights.values).reshape(*weights.written.shape, -1).view(np.uint32)
        own = [
            _Table(
                jnp.copy(jax.device_put(values[None, None], scalar_device())),
                np.where((pages == by_page[-1]).all(1), 0, next(_stamps)),
            )
            for values, pages in zip(weights.values, by_page, strict=True)
        ]
        return cls(group, own, {}, np.arange(len(own)))

    def inherit(self, sources: Indices) -> "_Tables":
        pages, spare, self.spare = self.group.pages, self.spare, {}
        origin = sources[:, max(pages, key=lambda slot: pages[slot].stop - pages[slot].start)]
        # What a source was itself copied from differs from it by one lifetime.
        closest = [spare.pop(self.origin[row], None) for row in origin]
        others = iter(spare.values())
        heirs = []
        for table, row, own_sources in zip(closest, origin, sources, strict=True):
            heirs.append(table or next(others, None) or self.own[row].copy())
            for slot, own_pages in pages.items():
                heirs[-1].take_from(self.own[own_sources[slot]], own_pages)
        return _Tables(self.group, heirs, dict(enumerate(self.own)), origin)


class PagedStore:
    """It takes blocks of one job. Once a store's heir has an heir, its own weights are gone."""

    def __init__(self, layout: Layout, small: Learner, large: dict[int, _Tables]) -> None:
        self._layout, self._small, self._large = layout, small, large

    @classmethod
    def of(cls, layout: Layout, learners: Learner) -> Self:
        large = {k: _Tables.of(x, learners.weights[k]) for k, x in layout.paged.items()}
        return cls(layout, _with(learners, dict.fromkeys(large)), large)

    def read(self, rows: Indices, keep: bool) -> Learner:
        """With `keep`, the row is lost until it is written."""
        large = {k: x.own[rows.item()].as_rows(keep) for k, x in self._large.items()}
        return _with(pick(self._small, rows), large)

    def write(self, rows: Indices, learners: Learner) -> None:
        row, small = rows.item(), _with(learners, dict.fromkeys(self._large))
        for kept, new in zip(jax.tree.leaves(self._small), jax.tree.leaves(small), strict=True):
            kept[row] = np.asarray(new)[0, 0]
        for k, tables in self._large.items():
            tables.own[row].array, written = learners.weights[k]
            tables.own[row].stamps[np.asarray(written)[0, 0] != 0] = next(_stamps)

    def inherit(self, sources: Indices) -> "PagedStore":
        large = {k: tables.inherit(sources) for k, tables in self._large.items()}
        return PagedStore(self._layout, self._layout.inherit(self._small, sources), large)

    def to_host(self) -> LearnerState:
        large: dict[int, Tree] = {
            k: (np.stack([np.asarray(x.array)[0, 0] for x in tables.own]), None)
            for k, tables in self._large.items()
        }
        return self._layout.by_subtask(_with(self._small, large))


def _with(learner: Learner, weights: dict[int, Tree]) -> Learner:
    """With other weights for some groups."""
    return learner._replace(weights=tuple(weights.get(k, x) for k, x in enumerate(learner.weights)))
