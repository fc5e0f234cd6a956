"""An observation as all value functions see it. Which inputs each one reads is data."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.approximators.gaussians import UNKNOWN
from jaxmaxq.approximators.linear import Term
from jaxmaxq.base.arrays import Indices, Tree, ragged
from jaxmaxq.compute.arrays import take
from jaxmaxq.task.columns import ONE, Columns, Vectors
from jaxmaxq.task.inputs import Input

NO_GENE = -1


class Encoded(NamedTuple):
    """Each is None if nobody reads it."""

    offsets: Array  # for each distinct set of discrete inputs, how far into a table its levels lead
    shares: Array  # those of each distinct set of continuous inputs, one set after the other
    seen: Array  # the packed observation, for functions that read it themselves
    mask: Array  # the hierarchy, if it hides inputs from those


class _Level(NamedTuple):
    column: int
    highest: int
    stride: int
    gene: int  # the place in a mask that hides it


class _Share(NamedTuple):
    column: int
    known: int  # a column of the flags
    gene: int
    low: float
    high: float


class Encoder:
    """Terms sign up for what they read, and those that read the same share it."""

    def __init__(self, columns: Vectors[Columns]) -> None:
        self._columns, self.keeps_seen, self.keeps_mask = columns, False, False
        self._offsets: dict[Sequence[_Level], int] = {}
        self._starts: dict[Sequence[_Share], int] = {}
        self._shares: list[_Share] = []

    def offset_of(
        self, term: Term, arguments: int, genes: Mapping[Input, int], rows: int
    ) -> Indices:
        """[arguments] Places in `Encoded.offsets`, for a table with so many `rows` to an entry."""
        places = []
        for argument in range(arguments):
            own = []
            for x, stride in zip(term.discrete, term.strides, strict=True):
                column = self._columns.levels.of(x.reader, arguments)[argument]
                own.append(_Level(column, x.levels - 1, stride * rows, _gene(genes, x)))
            places.append(self._offsets.setdefault(tuple(own), len(self._offsets)))
        return np.array(places)

    def shares_of(self, term: Term, arguments: int, genes: Mapping[Input, int]) -> Indices:
        """[arguments] Where its inputs start in `Encoded.shares`."""
        starts = []
        for argument in range(arguments):
            own: list[_Share] = []
            for x in term.continuous:
                known = self._columns.flags.of(x.known, arguments, otherwise=ONE)[argument]
                columns = self._columns.numbers.add(x.reader, arguments, x.size)[argument]
                own += [_Share(k, known, _gene(genes, x), x.low, x.high) for k in columns]
            if tuple(own) not in self._starts:
                self._starts[tuple(own)] = len(self._shares)
                self._shares += own
            starts.append(self._starts[tuple(own)])
        return np.array(starts)

    def doubtful(self, starts: Indices, size: int) -> list[bool]:
        """[size] Whether a share may be unknown, in any of the sets with those `starts`."""
        each = np.array([x.known != ONE or x.gene != NO_GENE for x in self._shares], bool)
        return each[starts[:, None] + np.arange(size)].any(0).tolist()

    def encode(self, read: Vectors[Array], mask: Array, seen: Array) -> Encoded:
        """A hidden input is 0 if it is discrete, and otherwise unknown."""
        offsets: Tree = self._read_offsets(read, mask) if self._offsets else None
        shares: Tree = self._read_shares(read, mask) if self._shares else None
        kept: Tree = seen if self.keeps_seen else None, mask if self.keeps_mask else None
        return Encoded(offsets, shares, *kept)

    def _read_offsets(self, read: Vectors[Array], mask: Array) -> Array:
        table = ragged(list(self._offsets), _Level(0, 0, 0, NO_GENE))
        return jnp.int32(
            sum(
                jnp.clip(take(read.levels, column), 0, highest) * stride * _shown(mask, gene)
                for column, highest, stride, gene in table.transpose(1, 2, 0)
            )
        )

    def _read_shares(self, read: Vectors[Array], mask: Array) -> Array:
        column, known, gene, low, high = map(np.array, zip(*self._shares, strict=True))
        shares = (take(read.numbers, column) - np.float32(low)) / np.float32(high - low)
        is_known = take(read.flags, known) & _shown(mask, gene)
        return jnp.where(is_known, jnp.clip(shares, 0, 1), UNKNOWN)


def _gene(genes: Mapping[Input, int], x: Input) -> int:
    return genes[x] if genes else NO_GENE


def _shown(mask: Array, genes: Indices) -> Array | bool:
    return True if (genes == NO_GENE).all() else ~take(mask, genes) | (genes == NO_GENE)
