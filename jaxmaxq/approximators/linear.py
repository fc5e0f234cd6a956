"""Values that are linear in their features: RBF grids, and tables as the simplest case."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmaxq.approximators.gaussians import WIDE, Reading, gaussians, size_of
from jaxmaxq.base.arrays import Tree
from jaxmaxq.base.errors import UserError
from jaxmaxq.compute.arrays import get, pairwise, put
from jaxmaxq.compute.control import once
from jaxmaxq.task.inputs import Continuous, Discrete, Input, read

MAX_WEIGHTS = 2**26
"""In one value function. Every individual holds a copy, so this is already 4 GiB for 16."""

MAX_ROWS = 16  # columns are a vectorized loop, and rows are unrolled


@dataclass(frozen=True)
class RBF:
    """Normalized Gaussians over the continuous inputs, with separate weights for each
    combination of the discrete ones. An input outside its range counts as at the nearer end.

    Attributes:
        centers: Gaussians along each continuous input: one count for all, or counts by name.
        initial: The value before any learning.
    """

    centers: int | Mapping[str, int] = 5
    initial: float = 0.0

    def build(self, inputs: Sequence[Input], outputs: int) -> "Linear":
        names = [x.name for x in inputs if isinstance(x, Continuous)]
        centers = self.centers
        counts = dict.fromkeys(names, centers) if isinstance(centers, int) else centers
        for name in names:
            if counts.get(name, 0) < 2:
                raise UserError(f"The RBF grid needs at least 2 centers along '{name}'.")
        return Linear(inputs, outputs, counts, self.initial)


@dataclass(frozen=True)
class Table:
    """One value for each combination of the inputs, which must be discrete."""

    initial: float = 0.0

    def build(self, inputs: Sequence[Input], outputs: int) -> "Linear":
        for x in inputs:
            if isinstance(x, Continuous):
                raise UserError(f"A table cannot hold the continuous input '{x.name}'. Use RBF.")
        return Linear(inputs, outputs, {}, self.initial)


class Features(NamedTuple):
    """φ = scale · rows ⊗ columns"""

    rows: Array
    columns: Array
    scale: Array


class Linear:
    """Eqs. 18 and 19, on weights of shape [discrete combinations × outputs, rows × columns].

    A normalized Gaussian grid is exactly the outer product of the grids over any two groups of
    its inputs. Only those two factors are computed, and the columns fill whole vector registers.
    """

    def __init__(
        self, inputs: Sequence[Input], outputs: int, centers: Mapping[str, int], initial: float
    ) -> None:
        self._discrete = [x for x in inputs if isinstance(x, Discrete)]
        self._continuous = [x for x in inputs if isinstance(x, Continuous)]
        self._outputs, self._initial = outputs, initial
        counts = [centers[x.name] for x in self._continuous for _ in range(x.size)]
        self._entries = outputs * math.prod(x.levels for x in self._discrete)
        if (size := self._entries * math.prod(counts)) > MAX_WEIGHTS:
            raise UserError(
                f"The grid over {', '.join(x.name for x in inputs)} is too large: it needs "
                f"10^{math.log10(size):.1f} weights, and the limit is {MAX_WEIGHTS:,}. "
                "Use fewer inputs or centers, or a Network."
            )
        wide = (k for k in range(len(counts)) if math.prod(counts[:k]) >= WIDE)
        self._split = next((k for k in wide if math.prod(counts[k:]) <= MAX_ROWS), len(counts))
        self._columns, self._rows = tuple(counts[: self._split]), tuple(counts[self._split :])
        self._shape = size_of(self._rows), size_of(self._columns)

    def init(self, key: Array) -> Array:
        shape = self._entries, math.prod(self._shape)
        return jnp.full(shape, self._initial, jnp.float32)

    def value(self, weights: Array, observation: Tree, argument: Array) -> Callable[[Array], Array]:
        first, features = self._encode(observation, argument)
        return lambda output: _dot(self._by_row(weights), first + output, features)

    def update(
        self,
        weights: Array,
        observation: Tree,
        argument: Array,
        output: Array,
        target: Array,
        rate: Array,
    ) -> Array:
        first, features = self._encode(observation, argument)
        index = first + output
        error = target - once(lambda: _dot(self._by_row(weights), index, features))
        step = jnp.where(rate > 0, rate * error * features.scale, 0.0)

        def stepped() -> Array:
            rows, columns = features.rows[: self._shape[0]], features.columns[: self._shape[1]]
            return get(self._by_row(weights), index) + step * rows[:, None] * columns

        return put(weights, index, once(stepped).ravel())

    def _encode(self, observation: Tree, argument: Array) -> tuple[Array, Features]:
        """The first output's entry, and the features."""
        combination = jnp.int32(0)
        for x in self._discrete:
            combination = combination * x.levels + x.level(observation, argument)
        readings = [
            Reading(share, None if x.known is None else read(x.known, observation, argument))
            for x in self._continuous
            for share in x.share(observation, argument, unknown=0.0)
        ]
        rows, row_sum = gaussians(self._rows, readings[self._split :])
        columns, column_sum = gaussians(self._columns, readings[: self._split])
        return combination * self._outputs, Features(rows, columns, 1 / (row_sum * column_sum))

    def _by_row(self, weights: Array) -> Array:
        return weights.reshape(-1, *self._shape)


@jax.jit
def _dot(by_row: Array, index: Array, features: Features) -> Array:
    _, rows, columns = by_row.shape

    def term(k: int) -> Array:  # sliced from the whole, so that the entry is never copied
        start, size = (jnp.int32(index), np.int32(k), np.int32(0)), (1, 1, columns)
        row = lax.dynamic_slice(by_row, start, size, allow_negative_indices=False)
        return row[0, 0] * features.rows[k]

    mixed = pairwise([term(k) for k in range(rows)])
    return (mixed * features.columns[:columns]).sum() * features.scale
