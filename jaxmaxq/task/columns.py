"""Users' functions of an observation, as the columns of three vectors.

Each function is traced once, however many subtasks share it. All else picks columns by index.
"""

from collections.abc import Hashable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from jaxmaxq.base.arrays import Indices, Tree
from jaxmaxq.task.inputs import Reader, read, takes_argument

ZERO, ONE = 0, 1
"""The columns that hold those numbers, or false and true."""


class Columns:
    """One vector."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype, self.count = dtype, 2
        self._readers: dict[Hashable, tuple[Reader, Indices]] = {}

    def add(self, reader: Reader, arguments: int = 1, size: int = 1) -> Indices:
        """[arguments, size] The columns of what a reader gives."""
        shape = arguments if takes_argument(reader) else 1, size
        if (key := (id(reader), shape)) not in self._readers:
            self._readers[key] = reader, self.count + np.arange(np.prod(shape)).reshape(shape)
            self.count += int(np.prod(shape))
        return np.broadcast_to(self._readers[key][1], (arguments, size))

    def of(self, reader: Reader | None, arguments: int = 1, otherwise: int = ZERO) -> Indices:
        """[arguments] The columns of a reader of one number, which may be left out."""
        return (
            np.full(arguments, otherwise) if reader is None else self.add(reader, arguments)[:, 0]
        )

    def read(self, observation: Tree) -> Array:
        parts = [jnp.array([0, 1])]
        for reader, columns in self._readers.values():
            own, arguments = partial(read, reader, observation), len(columns)
            values = jax.vmap(own)(jnp.arange(arguments)) if arguments > 1 else own(jnp.int32(0))
            parts.append(values.reshape(columns.size))
        return jnp.concatenate([part.astype(self._dtype) for part in parts])


class Vectors[T](NamedTuple):
    """Three `Columns`, or what they read."""

    flags: T
    levels: T
    numbers: T


def no_columns() -> Vectors[Columns]:
    return Vectors(Columns(bool), Columns(jnp.int32), Columns(jnp.float32))
