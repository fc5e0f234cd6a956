"""Values that are linear in their features: RBF grids, and tables as the simplest case."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array, lax

from jaxmaxq.approximators.gaussians import Grid
from jaxmaxq.compute.arrays import get, put
from jaxmaxq.compute.control import once
from jaxmaxq.errors import UserError
from jaxmaxq.task.environment import Tree
from jaxmaxq.task.inputs import Continuous, Discrete, Input

MAX_WEIGHTS = 2**26
"""In one value function. Every individual holds a copy, so this is already 4 GiB for 16."""

MIN_COLUMNS, MAX_ROWS = 24, 16  # columns are a vectorized loop, and rows are unrolled


@dataclass(frozen=True)
class RBF:
    """Normalized Gaussians over the continuous inputs, with separate weights for each
    combination of the discrete ones.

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
        wide_enough = (
            k
            for k in range(len(counts))
            if math.prod(counts[:k]) >= MIN_COLUMNS and math.prod(counts[k:]) <= MAX_ROWS
        )
        self._split = next(wide_enough, len(counts))
        self._columns, self._rows = Grid(counts[: self._split]), Grid(counts[self._split :])

    def init(self, key: Array) -> Array:
        shape = self._entries, self._rows.count * self._columns.size
        return jnp.full(shape, self._initial, jnp.float32)

    def value(self, weights: Array, observation: Tree, argument: Array) -> Callable[[Array], Array]:
        first, rows, columns = self._encode(observation, argument)
        return lambda output: _dot(weights, first + output, rows, columns)

    def update(
        self,
        weights: Array,
        observation: Tree,
        argument: Array,
        output: Array,
        target: Array,
        rate: Array,
    ) -> Array:
        first, rows, columns = self._encode(observation, argument)
        index = first + output
        error = target - once(lambda: _dot(weights, index, rows, columns))
        change = once(lambda: jnp.where(rate > 0, rate * error, 0.0) * rows)
        gradient = once(lambda: (change[:, None] * columns).ravel())
        return put(weights, index, get(weights, index) + gradient)

    def _encode(self, observation: Tree, argument: Array) -> tuple[Array, Array, Array]:
        """The first output's entry, and the two factors of the features."""
        combination = jnp.int32(0)
        for x in self._discrete:
            combination = combination * x.levels + x.level(observation, argument)
        # An unknown input has the factor (1, 0, ...). An even one would divide the learning rate.
        shares = [s for x in self._continuous for s in x.share(observation, argument, -jnp.inf)]
        rows, row_sum = self._rows.gaussians(shares[self._split :])
        columns, column_sum = self._columns.gaussians(shares[: self._split])
        if shares:
            rows = once(lambda: rows[: self._rows.count] * (1 / (row_sum * column_sum)))
        return combination * self._outputs, rows, columns


def _dot(weights: Array, index: Array, rows: Array, columns: Array) -> Array:
    by_row = weights.reshape(-1, len(rows), len(columns))

    def row(k: int) -> Array:  # sliced from the whole, so that the entry is never copied
        size = 1, 1, len(columns)
        return lax.dynamic_slice(by_row, (index, k, 0), size, allow_negative_indices=False)[0, 0]

    return (sum(row(k) * factor for k, factor in enumerate(rows)) * columns).sum()
