"""Where the weights of all individuals are kept between lifetimes: one row each.

Rows are read and written in blocks of shape [shards, jobs], in which -1 marks no row. What is read
may be used up. `keep` tells that it will be written back.
"""

from functools import partial
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import NamedSharding

from jaxmaxq.base.arrays import Indices, as_rows, pick
from jaxmaxq.engine.paging import PagedStore
from jaxmaxq.model.layout import Layout, Learner, LearnerState


class HostStore:
    """In main memory. That is a CPU's own; an accelerator gets its rows in waves."""

    def __init__(self, layout: Layout, learners: Learner) -> None:
        self._layout, self._learners = layout, learners

    def read(self, rows: Indices, keep: bool) -> Learner:
        return pick(self._learners, rows)

    def write(self, rows: Indices, learners: Learner) -> None:
        used = rows >= 0
        targets, arrays = rows[used], jax.tree.leaves(self._learners)
        for kept, new in zip(arrays, jax.tree.leaves(learners), strict=True):
            kept[targets] = np.asarray(new)[used]

    def inherit(self, sources: Indices) -> "HostStore":
        return HostStore(self._layout, self._layout.inherit(self._learners, sources))

    def to_host(self) -> LearnerState:
        return self._layout.by_subtask(self._learners)


class DeviceStore:
    """On the devices, as [shards, rows of a shard]. Whole runs share a shard, so weights move
    neither between devices nor to the host."""

    def __init__(self, layout: Layout, learners: Learner, rows: int) -> None:
        self._layout, self._learners, self._rows = layout, learners, rows
        self._shards, self._each = learners.beta.shape[:2]

    @classmethod
    def spread(
        cls, layout: Layout, learners: Learner, rows_per_run: int, sharding: NamedSharding
    ) -> Self:
        rows, shards = len(learners.beta), sharding.num_devices
        each = -(-rows // rows_per_run // shards) * rows_per_run
        padded = np.minimum(np.arange(shards * each), rows - 1).reshape(shards, each)
        return cls(layout, jax.device_put(pick(learners, padded), sharding), rows)

    def shard_of(self, rows: Indices) -> Indices:
        return rows // self._each

    def read(self, rows: Indices, keep: bool) -> Learner:
        return _read(self._learners, self._local(rows))

    def write(self, rows: Indices, learners: Learner) -> None:
        nowhere = self._each + np.arange(rows.shape[1])
        targets = np.where(rows >= 0, self._local(rows), nowhere)
        self._learners = _write(self._learners, targets, learners)

    def inherit(self, sources: Indices) -> "DeviceStore":
        padded = np.pad(sources, ((0, self._shards * self._each - self._rows), (0, 0)))
        local = self._local(padded).reshape(self._shards, self._each, -1)
        return DeviceStore(self._layout, _inherit(self._layout, self._learners, local), self._rows)

    def to_host(self) -> LearnerState:
        return self._layout.by_subtask(pick(as_rows(self._learners), slice(self._rows)))

    def _local(self, rows: Indices) -> Indices:
        return (rows % self._each).astype(np.int32)


Store = HostStore | DeviceStore | PagedStore

_read = jax.jit(jax.vmap(pick))


@partial(jax.jit, static_argnums=0)
def _inherit(layout: Layout, learners: Learner, sources: Array) -> Learner:
    return jax.vmap(layout.inherit)(learners, sources)


@partial(jax.jit, donate_argnums=0)
@jax.vmap
def _write(learners: Learner, rows: Array, new: Learner) -> Learner:
    return jax.tree.map(
        lambda x, y: jnp.asarray(x).at[rows].set(y, mode="drop", unique_indices=True), learners, new
    )
