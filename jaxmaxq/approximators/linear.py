"""Values that are linear in their features: RBF grids, tables as the simplest case, and sums."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmaxq.approximators.gaussians import UNKNOWN, Features, Grid
from jaxmaxq.base.arrays import Tree
from jaxmaxq.base.errors import UserError, suggest
from jaxmaxq.compute.arrays import put
from jaxmaxq.task.inputs import Continuous, Discrete, Input, read

MAX_WEIGHTS = 2**26
"""In one value function. Every individual holds a copy, so this is already 4 GiB for 16."""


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
        return Linear([Term.over(inputs, outputs, counts, self.initial)])


@dataclass(frozen=True)
class Table:
    """One value for each combination of the inputs, which must be discrete."""

    initial: float = 0.0

    def build(self, inputs: Sequence[Input], outputs: int) -> "Linear":
        for x in inputs:
            if isinstance(x, Continuous):
                raise UserError(f"A table cannot hold the continuous input '{x.name}'. Use RBF.")
        return Linear([Term.over(inputs, outputs, {}, self.initial)])


@dataclass(frozen=True)
class Sum:
    """A sum of small tables or grids, where one over all of the inputs would be too large.

    Attributes:
        terms: For each, the names of its inputs. An input that none names gets a term of its own.
        of: How each term is stored. Their first values add up to its `initial`.
    """

    terms: Sequence[Sequence[str]] = ()
    of: RBF | Table = RBF()

    def build(self, inputs: Sequence[Input], outputs: int) -> "Linear":
        names = [x.name for x in inputs]
        if isinstance(self.terms, str) or any(isinstance(term, str) for term in self.terms):
            raise UserError("The terms of a Sum are lists of names, such as [['x', 'y'], ['key']].")
        if not isinstance(self.of, RBF | Table):
            raise UserError(f"A Sum is of RBF() or Table(), not of {self.of!r}.")
        named = [name for term in self.terms for name in term]
        for name in named:
            if name not in names:
                raise UserError(f"The Sum names '{name}', not an input. {suggest(name, names)}")
        groups = [[x for x in inputs if x.name in term] for term in self.terms]
        groups += [[x] for x in inputs if x.name not in named]
        terms = [term for own in groups or [[]] for term in self.of.build(own, outputs).terms]
        return Linear([term._replace(initial=term.initial / len(terms)) for term in terms])


class Term(NamedTuple):
    """One table or grid, with weights of the shape [discrete combinations × outputs, grid]."""

    discrete: list[Discrete]
    continuous: list[Continuous]
    outputs: int
    grid: Grid
    initial: float

    @staticmethod
    def over(
        inputs: Sequence[Input], outputs: int, centers: Mapping[str, int], initial: float
    ) -> "Term":
        discrete = [x for x in inputs if isinstance(x, Discrete)]
        continuous = [x for x in inputs if isinstance(x, Continuous)]
        grid = Grid([centers[x.name] for x in continuous for _ in range(x.size)])
        term = Term(discrete, continuous, outputs, grid, initial)
        if term.weights > MAX_WEIGHTS:
            raise UserError(
                f"The grid over {', '.join(x.name for x in inputs)} is too large: it needs "
                f"10^{math.log10(term.weights):.1f} weights, and the limit is {MAX_WEIGHTS:,}. "
                "Use fewer inputs or centers, a Sum of smaller ones, an AutoSum, or a Network."
            )
        return term

    @property
    def entries(self) -> int:
        return self.outputs * math.prod(x.levels for x in self.discrete)

    @property
    def weights(self) -> int:
        return self.entries * math.prod(self.grid.centers)

    @property
    def strides(self) -> list[int]:
        """How many entries lie between one level of each discrete input and the next."""
        levels = [x.levels for x in self.discrete]
        return [self.outputs * math.prod(levels[k + 1 :]) for k in range(len(levels))]

    def encode(self, observation: Tree, argument: Array) -> tuple[Array, Features]:
        """The first output's entry, and the features."""
        levels = (x.level(observation, argument) for x in self.discrete)
        first = sum((x * y for x, y in zip(levels, self.strides, strict=True)), jnp.int32(0))
        shares = [jnp.zeros(0)]
        for x in self.continuous:
            known = True if x.known is None else read(x.known, observation, argument)
            share = jnp.clip(x.share(observation, argument, unknown=0.0), 0, 1)
            shares.append(jnp.where(known, share, UNKNOWN))
        return first, self.grid.features(jnp.concatenate(shares), [True] * len(self.grid.centers))


@dataclass(frozen=True)
class Linear:
    """A sum of terms, which share each error evenly.

    The learner stacks the terms of all subtasks. The methods serve approximators that wrap one.
    """

    terms: Sequence[Term]

    def init(self, key: Array) -> Tree:
        return [jnp.full((x.entries, *x.grid.shape), x.initial, jnp.float32) for x in self.terms]

    def value(self, weights: Tree, observation: Tree, argument: Array) -> Callable[[Array], Array]:
        encoded = [term.encode(observation, argument) for term in self.terms]
        own = list(zip(self.terms, weights, encoded, strict=True))
        return lambda k: jnp.array([x.grid.value(w, e + k, phi) for x, w, (e, phi) in own]).sum()

    def update(
        self,
        weights: Tree,
        observation: Tree,
        argument: Array,
        output: Array,
        target: Array,
        rate: Array,
    ) -> Tree:
        error = target - self.value(weights, observation, argument)(output)
        change, updated = jnp.where(rate > 0, rate * error / len(self.terms), 0.0), []
        for term, table in zip(self.terms, weights, strict=True):
            first, features = term.encode(observation, argument)
            moved = term.grid.moved(table, first + output, features, change)
            updated.append(put(table, first + output, moved))
        return updated
