"""Where the weights of all individuals live between lifetimes: one row each."""

from functools import partial
from typing import Protocol, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.sharding import NamedSharding

from jaxmaxq.maxq.model import Memory
from jaxmaxq.task.environment import Tree
from jaxmaxq.task.graph import Indices


class Store(Protocol):
    """Rows are read and written in blocks of shape [shards, jobs], in which -1 marks no row."""

    def shard_of(self, rows: Indices) -> Indices | None:
        """The shard that holds each row; None if any shard may take any row."""

    def read(self, rows: Indices) -> Memory: ...

    def write(self, rows: Indices, memories: Memory) -> None: ...

    def inherit(self, sources: Indices) -> Self:
        """A new store, in which each slot of each row comes from its row in `sources` [rows, S]."""

    def to_host(self) -> Memory: ...


def _gather_slots(memory: Memory, sources: Tree) -> Memory:
    weights = (
        jax.tree.map(lambda x, slot=slot: x[sources[:, slot]], own)
        for slot, own in enumerate(memory.weights)
    )
    return Memory(tuple(weights), memory.beta[sources, np.arange(sources.shape[1])])


class HostStore:
    """In main memory. That is a CPU's own; an accelerator gets its rows in waves."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def shard_of(self, rows: Indices) -> None:
        return None

    def read(self, rows: Indices) -> Memory:
        return jax.tree.map(lambda x: x[rows], self._memory)

    def write(self, rows: Indices, memories: Memory) -> None:
        used = rows >= 0
        targets = rows[used]
        for kept, new in zip(jax.tree.leaves(self._memory), jax.tree.leaves(memories), strict=True):
            kept[targets] = np.asarray(new)[used]

    def inherit(self, sources: Indices) -> "HostStore":
        return HostStore(_gather_slots(self._memory, sources))

    def to_host(self) -> Memory:
        return self._memory


class DeviceStore:
    """On the devices, as [shards, rows of a shard]. Whole runs share a shard, so weights move
    neither between devices nor to the host."""

    def __init__(self, memory: Memory, rows: int) -> None:
        self._memory, self._rows = memory, rows
        self._shards, self._each = memory.beta.shape[:2]

    @classmethod
    def spread(cls, memory: Memory, rows_per_run: int, sharding: NamedSharding) -> "DeviceStore":
        rows, shards = len(memory.beta), sharding.num_devices
        each = -(-rows // rows_per_run // shards) * rows_per_run
        padded = np.minimum(np.arange(shards * each), rows - 1).reshape(shards, each)
        return cls(jax.tree.map(lambda x: jax.device_put(x[padded], sharding), memory), rows)

    def shard_of(self, rows: Indices) -> Indices:
        return rows // self._each

    def read(self, rows: Indices) -> Memory:
        return _read(self._memory, self._local(rows))

    def write(self, rows: Indices, memories: Memory) -> None:
        nowhere = self._each + np.arange(rows.shape[1])
        self._memory = _write(
            self._memory, np.where(rows >= 0, self._local(rows), nowhere), memories
        )

    def inherit(self, sources: Indices) -> "DeviceStore":
        padded = np.pad(sources, ((0, self._shards * self._each - self._rows), (0, 0)))
        local = self._local(padded).reshape(self._shards, self._each, -1)
        return DeviceStore(_inherit(self._memory, local), self._rows)

    def to_host(self) -> Memory:
        return jax.tree.map(
            lambda x: np.asarray(x).reshape(-1, *x.shape[2:])[: self._rows], self._memory
        )

    def _local(self, rows: Indices) -> Indices:
        return (rows % self._each).astype(np.int32)


_inherit = jax.jit(jax.vmap(_gather_slots))


@jax.jit
@jax.vmap
def _read(memory: Memory, rows: Array) -> Memory:
    return jax.tree.map(lambda x: x[rows], memory)


@partial(jax.jit, donate_argnums=0)
@jax.vmap
def _write(memory: Memory, rows: Array, new: Memory) -> Memory:
    return jax.tree.map(
        lambda x, y: jnp.asarray(x).at[rows].set(y, mode="drop", unique_indices=True), memory, new
    )
