"""A group holds the value functions of one shape, as one array of weights and tables of indices.

A *choice* is an output of a node, numbered through all nodes. It has a value in up to two *heads*,
which learn at the same time toward different targets. A value is a sum over *terms*, and each
choice has room for T of them in a group.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.approximators.linear import Term
from jaxmaxq.base.arrays import Indices, Tree
from jaxmaxq.compute import bitsets
from jaxmaxq.task.inputs import Discrete, Input, ValueFunction

FIRST, SECOND, VISITS = PLANES = range(3)
"""The two heads, and weights of the same shape that count how often each value was updated."""

ABSENT = -(2**30)
"""In place of an index. It stays negative whatever is added to it."""

type Lookup = Callable[[Array, Array], Array]
"""`(start, wanted [n]) -> [n]` values, of which only the wanted ones mean anything."""


class Encoded(NamedTuple):
    """Each is None if nobody reads it."""

    offsets: (
        Array  # [V] for each distinct set of discrete inputs, how far its levels lead in a table
    )
    shares: Array  # those of each distinct set of continuous inputs, one set after the other
    seen: Array  # the packed observation, for functions that read it themselves
    mask: Array  # the hierarchy, if it hides inputs from those


class Part(NamedTuple):
    """A subtask's term, or a function of its own kind, for some or all of its choices."""

    function: Term | ValueFunction
    slot: int
    nodes: Indices  # [arguments]
    choices: Indices  # [arguments, outputs]
    genes: Mapping[Input, int]  # for each input, the place in a mask that hides it; or empty
    planes: Sequence[int]  # those that it has
    candidates: Sequence[Discrete] = ()  # if a hierarchy picks the discrete inputs, from these
    seeds: Sequence[int] = ()  # folded into a newborn's key
    second_from_zero: bool = False  # or else it starts as the first head does


class Step(NamedTuple):
    """[heads] Where a choice's values are to move, and how far."""

    targets: Sequence[Array]
    rates: Sequence[Array]


class Updates(NamedTuple):
    """[n] Choices of different subtasks that may learn."""

    span: range  # of all choices that could be among them
    heads: int
    step: Callable[[Array, Array | None], Step]  # of the k-th, given its visits if they are counted
    choices: Array
    wanted: Array
    encoded: Encoded  # where each was made


class Group:
    """Its weights for one individual are a tree of arrays.

    Attributes:
        width: T.
        held: [choices, T] Which terms exist.
    """

    def __init__(self, parts: Sequence[Part], choices: int) -> None:
        self.parts, self._terms, counts = parts, [], np.zeros(choices, int)
        for part in parts:
            self._terms.append((part.choices, counts[part.choices]))
            counts[part.choices] += 1
        self.width = int(counts.max())
        self.held = np.arange(self.width) < counts[:, None]

    def by_term(self, values: Sequence[Tree], absent: int = 0) -> Indices:
        """[choices × T] From a number, or [arguments, outputs] numbers, for each part."""
        table = np.full(self.held.shape, absent, np.int32)
        for terms, own in zip(self._terms, values, strict=True):
            table[terms] = own
        return table.ravel()

    def users(self, places: Sequence[Indices], words: int) -> np.ndarray:
        """[places, W] The set of the nodes at each place, from each part's places [arguments]."""
        place, node = np.concatenate(places), np.concatenate([x.nodes for x in self.parts])
        return np.stack([bitsets.constant(node[place == k], words) for k in range(place.max() + 1)])

    def newborn(self, keys: np.ndarray) -> Tree:
        """[R] Weights that have learned nothing, from key data [R, 2]."""
        raise NotImplementedError

    def view(self, weights: Tree, part: int, plane: int) -> Tree:
        """[R] A part's own among the `weights` [R]."""
        raise NotImplementedError

    def inherit(self, weights: Tree, sources: Tree) -> Tree:
        """[R] Each part comes from the row that `sources` [R, slots] names for its slot."""
        raise NotImplementedError

    def is_finite(self, weights: Tree) -> Array:
        return jnp.isfinite(sum(jnp.sum(x, dtype=jnp.float32) for x in jax.tree.leaves(weights)))

    def values(self, weights: Tree, encoded: Encoded, nodes: Array, needed: Array) -> list[Lookup]:
        """For each head, a lookup of terms. Those `needed` belong to the set of `nodes`."""
        raise NotImplementedError

    def update(self, weights: Tree, updates: Updates, sums: Array | None) -> Tree:
        """`sums` [n, heads] are the choices' values, if any has several terms."""
        raise NotImplementedError
