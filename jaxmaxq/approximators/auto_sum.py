"""A sum of small tables and grids that suits whatever inputs it is given."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from jaxmaxq.approximators import coding
from jaxmaxq.approximators.linear import Linear, Term
from jaxmaxq.task.inputs import Continuous, Discrete, Input, read

CONTEXT = 64  # combinations of levels
TABLES, TILINGS, MOST_PAIRS = 16, 16, 64
MOST_TILED, MOST_PAIRED = 4, 64  # numbers
CENTERS = 5


@dataclass(frozen=True)
class AutoSum:
    """A `Sum` whose terms follow from its inputs, however many they are: tables for discrete ones,
    tile coding for a few numbers, RBFs over pairs of more, and tables of an image's patches.

    Attributes:
        table: The most combinations of levels in each of its tables, where it needs several.
    """

    initial: float = 0.0
    table: int = 2**14

    def build(self, inputs: Sequence[Input], outputs: int) -> Linear:
        discrete = [x for x in inputs if isinstance(x, Discrete)]
        continuous = [x for x in inputs if isinstance(x, Continuous)]
        images = [x for x in continuous if x.shape or x.size > MOST_PAIRED]
        small, context = [x for x in continuous if x not in images], _context(discrete)
        groups: list[Sequence[Input]] = [[x] for image in images for x in coding.patches(image)]
        if sum(x.size for x in small) > MOST_TILED:
            groups += [[*context, *pair] for pair in _pairs(list(_numbers(small)))]
        elif small:
            groups += [[coding.tile(small, discrete, k, TILINGS)] for k in range(TILINGS)]
        if not groups or discrete != (context if small else []):
            groups += _tables(discrete, context, self.table)
        centers = {x.name: CENTERS for own in groups for x in own}
        return Linear([Term.over(x, outputs, centers, self.initial / len(groups)) for x in groups])


def _size(inputs: Sequence[Discrete]) -> int:
    return math.prod(x.levels for x in inputs)


def _context(inputs: Sequence[Discrete]) -> list[Discrete]:
    """Those with the fewest levels, which every term sees. They often tell a task's stage."""
    ordered = sorted(inputs, key=lambda x: x.levels)
    fitting = [x for k, x in enumerate(ordered) if _size(ordered[: k + 1]) <= CONTEXT]
    return [x for x in inputs if x in fitting]


def _tables(inputs: list[Discrete], context: list[Discrete], most: int) -> list[list[Discrete]]:
    """One if it fits. Else each takes the inputs that have met least in those before it, and a
    last one, which is hashed, tells apart whatever they cannot."""
    if len(inputs) == 1 or _size(inputs) <= TABLES * most:
        return [inputs]
    rest = [x for x in inputs if x not in context]
    met, tables = np.zeros((len(rest), len(rest))), dict[frozenset[int], list[Discrete]]()
    for count in range(max(TABLES, len(rest))):
        if count >= TABLES and met.diagonal().all():
            break
        chosen = [int(met.diagonal().argmin())]
        room = most // _size([*context, rest[chosen[0]]])
        while others := [k for k, x in enumerate(rest) if k not in chosen and x.levels <= room]:
            chosen.append(min(others, key=lambda k: (met[chosen, k].sum(), met[k, k])))
            room //= rest[chosen[-1]].levels
        met[np.ix_(chosen, chosen)] += 1
        tables[frozenset(chosen)] = [*context, *(rest[k] for k in chosen)]
    return [*tables.values(), [coding.hashed(inputs)]]


def _numbers(inputs: Sequence[Continuous]) -> Iterator[Continuous]:
    for x in inputs:
        for k in range(x.size):
            own = replace(x, reader=lambda o, n, x=x, k=k: read(x.reader, o, n).ravel()[k], size=1)
            yield x if x.size == 1 else own


def _pairs(numbers: list[Continuous]) -> list[tuple[Continuous, Continuous]]:
    """Neighbours first."""
    places = sorted(combinations(range(len(numbers)), 2), key=lambda pair: pair[1] - pair[0])
    return [(numbers[a], numbers[b]) for a, b in places[: max(MOST_PAIRS, len(numbers))]]
