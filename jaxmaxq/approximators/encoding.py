"""An observation as all value functions see it. Which inputs each one reads is data."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.approximators.gaussians import UNKNOWN
from jaxmaxq.approximators.groups import Encoded, Part
from jaxmaxq.approximators.linear import Term
from jaxmaxq.base.arrays import Indices, Tree, ragged
from jaxmaxq.compute.arrays import take
from jaxmaxq.task.columns import ONE, Columns, Vectors
from jaxmaxq.task.inputs import Input

NO_GENE = -1


class Sight(NamedTuple):
    """What one hierarchy lets its subtasks see."""

    mask: Array
    picked: Array  # [V, most, 3] the column, highest level and stride of each input that it picks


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
        self._offsets: dict[tuple[Sequence[_Level], bool], int] = {}  # and whether they are picked
        self._most_picked = 0
        self._starts: dict[Sequence[_Share], int] = {}
        self._shares: list[_Share] = []

    def offset_of(self, term: Term, part: Part) -> Indices:
        """[arguments] Places in `Encoded.offsets`. Each entry has a row for each plane."""
        places, arguments, picks = [], len(part.nodes), bool(part.candidates)
        strides = [term.outputs] * len(part.candidates) if picks else term.strides
        self._most_picked = max(self._most_picked, picks * len(term.discrete))
        for argument in range(arguments):
            own = []
            for x, stride in zip(part.candidates or term.discrete, strides, strict=True):
                column = self._columns.levels.of(x.reader, arguments)[argument]
                own.append(_Level(column, x.levels - 1, stride * len(part.planes), _gene(part, x)))
            places.append(self._offsets.setdefault((tuple(own), picks), len(self._offsets)))
        return np.array(places)

    def shares_of(self, term: Term, part: Part) -> Indices:
        """[arguments] Where its inputs start in `Encoded.shares`."""
        starts, arguments = [], len(part.nodes)
        for argument in range(arguments):
            own: list[_Share] = []
            for x in term.continuous:
                known = self._columns.flags.of(x.known, arguments, otherwise=ONE)[argument]
                columns = self._columns.numbers.add(x.reader, arguments, x.size)[argument]
                own += [_Share(k, known, _gene(part, x), x.low, x.high) for k in columns]
            if tuple(own) not in self._starts:
                self._starts[tuple(own)] = len(self._shares)
                self._shares += own
            starts.append(self._starts[tuple(own)])
        return np.array(starts)

    def doubtful(self, starts: Indices, size: int) -> list[bool]:
        """[size] Whether a share may be unknown, in any of the sets with those `starts`."""
        each = np.array([x.known != ONE or x.gene != NO_GENE for x in self._shares], bool)
        return each[starts[:, None] + np.arange(size)].any(0).tolist()

    def sight(self, mask: Array) -> Sight:
        """A table's levels run through the inputs that the mask shows, however many it hides."""
        if not self._most_picked:
            return Sight(mask, jnp.zeros((0, 0, 3), jnp.int32))
        column, highest, stride, gene = self._levels(picked=True).T
        is_shown = ~take(mask, gene) & (gene != NO_GENE)
        is_kth = is_shown & (is_shown.cumsum(0) == 1 + np.arange(self._most_picked)[:, None, None])
        column, highest = ((is_kth * x).sum(1, dtype=jnp.int32).T for x in (column, highest))
        strides = stride[0, :, None] * (jnp.cumprod(highest + 1, axis=1) // (highest + 1))
        return Sight(mask, jnp.stack([column, highest, strides], axis=-1))

    def encode(self, read: Vectors[Array], sight: Sight, seen: Array) -> Encoded:
        """A hidden input is 0 if it is discrete, and otherwise unknown."""
        offsets: Tree = self._read_offsets(read, sight) if self._offsets else None
        shares: Tree = self._read_shares(read, sight.mask) if self._shares else None
        kept: Tree = seen if self.keeps_seen else None, sight.mask if self.keeps_mask else None
        return Encoded(offsets, shares, *kept)

    def _levels(self, picked: bool) -> Indices:
        """[V, inputs, 4] Those of the sets that a hierarchy picks from, or of the others."""
        rows = [own if picks == picked else () for own, picks in self._offsets]
        return ragged(rows, _Level(0, 0, 0, NO_GENE))

    def _read_offsets(self, read: Vectors[Array], sight: Sight) -> Array:
        inputs: list[Tree] = [
            (column, highest, stride * _shown(sight.mask, gene))
            for column, highest, stride, gene in self._levels(picked=False).transpose(1, 2, 0)
        ]
        inputs += list(sight.picked.transpose(1, 2, 0))
        terms = (jnp.clip(take(read.levels, x), 0, top) * stride for x, top, stride in inputs)
        return jnp.int32(sum(terms))

    def _read_shares(self, read: Vectors[Array], mask: Array) -> Array:
        column, known, gene, low, high = map(np.array, zip(*self._shares, strict=True))
        shares = (take(read.numbers, column) - np.float32(low)) / np.float32(high - low)
        is_known = take(read.flags, known) & _shown(mask, gene)
        return jnp.where(is_known, jnp.clip(shares, 0, 1), UNKNOWN)


def _gene(part: Part, x: Input) -> int:
    return part.genes[x] if part.genes else NO_GENE


def _shown(mask: Array, genes: Indices) -> Array | bool:
    return True if (genes == NO_GENE).all() else ~take(mask, genes) | (genes == NO_GENE)
