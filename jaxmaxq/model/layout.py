"""An individual's weights in two forms: subtask by subtask as they are stored, and stacked."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from jaxmaxq.approximators.grid_group import GridGroup
from jaxmaxq.approximators.groups import FIRST, SECOND, VISITS, Part
from jaxmaxq.approximators.stacking import ValueFunctions
from jaxmaxq.base.arrays import Floats, Tree, pick
from jaxmaxq.model.scales import Scales
from jaxmaxq.task.graph import ROOT


class Weights(NamedTuple):
    """One subtask's. A head has weights for each part, with their visits if its rate averages."""

    shaped: Tree  # what it chooses by: a composite's C̃, a leaf's Q
    unshaped: Tree  # C; None where C̃ serves for both
    scales: Scales | None = None  # the root's, under the robust rule
    curiosity: Tree = None  # the root's visits and then its novelties, if its rate averages


class LearnerState(NamedTuple):
    """All that an individual has learned, by subtask."""

    weights: tuple[Weights, ...]  # [S]
    beta: Array  # [S] each composite's inverse temperature

    @property
    def scales(self) -> Scales:
        scales = self.weights[ROOT].scales
        assert scales is not None
        return scales


class Learner(NamedTuple):
    """The same, as the compiled program holds it."""

    weights: tuple[Tree, ...]  # see `ValueFunctions`
    beta: Array
    scales: Scales  # None under the paper's rule


class Layout:
    """All arrays here are NumPy's, and have a leading axis [R] of individuals.

    Attributes:
        paged: The large groups, by their place.
    """

    def __init__(
        self, functions: ValueFunctions, parts: Sequence[Part], scales: Scales | None
    ) -> None:
        self._functions, self._parts, self._scales = functions, parts, scales
        groups = enumerate(functions.groups)
        self.paged = {k: x for k, x in groups if isinstance(x, GridGroup) and x.pages}
        self._parts_of: list[list[int]] = [[] for _ in range(parts[-1].slot + 1)]
        for k, part in enumerate(parts):
            self._parts_of[part.slot].append(k)

    @cached_property
    def shapes(self) -> Learner:
        """Of one individual."""
        return _shapes_of_one(self._nobody)

    @cached_property
    def shapes_by_subtask(self) -> LearnerState:
        return _shapes_of_one(self.by_subtask(self._nobody))

    @cached_property
    def _nobody(self) -> Learner:
        return self.newborns(np.zeros((0, 2), np.uint32), np.ones(0))

    def newborns(self, keys: np.ndarray, beta_start: Floats) -> Learner:
        """Learners that have learned nothing, from key data [R, 2]."""
        beta: Tree = np.repeat(beta_start.astype(np.float32)[:, None], len(self._parts_of), axis=1)
        scales = jax.tree.map(lambda x: np.full(len(keys), x), self._scales)
        return Learner(self._functions.newborn(keys), beta, scales)

    def by_subtask(self, learners: Learner) -> LearnerState:
        """Views, through which `learners` can be changed."""

        def plane(part: int, kind: int) -> Tree:
            return self._functions.view(learners.weights, part, kind)

        def head(parts: list[int], kind: int) -> Tree:
            if VISITS in self._parts[parts[0]].planes:
                return tuple((plane(k, kind), plane(k, VISITS)) for k in parts)
            return tuple(plane(k, kind) for k in parts)

        weights = []
        for slot, parts in enumerate(self._parts_of):
            has_second = SECOND in self._parts[parts[0]].planes
            own = Weights(head(parts, FIRST), head(parts, SECOND) if has_second and slot else None)
            if slot == ROOT and has_second:
                curiosity = tuple(tuple(plane(k, x) for k in parts) for x in (VISITS, SECOND))
                own = own._replace(curiosity=curiosity)
            weights.append(own._replace(scales=learners.scales) if slot == ROOT else own)
        return LearnerState(tuple(weights), learners.beta)

    def stacked(self, learners: LearnerState) -> Learner:
        """A copy."""
        stacked = jax.tree.map(
            lambda x: np.zeros((len(learners.beta), *x.shape), x.dtype), self.shapes
        )
        jax.tree.map(np.copyto, self.by_subtask(stacked), learners)
        return stacked

    def inherit(self, learners: Learner, sources: Tree) -> Learner:
        """Each slot of each row comes from its row in `sources` [R, S]. JAX's arrays will do."""
        beta = learners.beta[sources, np.arange(sources.shape[1])]
        weights = self._functions.inherit(learners.weights, sources)
        return Learner(weights, beta, pick(learners.scales, sources[:, ROOT]))


def _shapes_of_one(rows: Tree) -> Tree:
    return jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape[1:], x.dtype), rows)
