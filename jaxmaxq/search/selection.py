"""Ranking, and comparing structures. Fitness is higher for the better individual."""

import numpy as np

from jaxmaxq.base.arrays import Floats, Indices, Mask
from jaxmaxq.task.graph import Graph


def ranking(fitness: Floats) -> Indices:
    """[..., P] Individuals from best to worst. One without a finite fitness comes last."""
    return np.where(np.isfinite(fitness), -fitness, np.inf).argsort(-1, kind="stable")


def fittest(fitness: Floats) -> tuple[Indices, Indices]:
    """An index of the first in each row of `fitness` [R, P], for any array [R, P, ...]."""
    return np.arange(len(fitness)), ranking(fitness)[:, 0]


def ranks(fitness: Floats) -> Indices:
    """[..., P] Each one's place in the `ranking`, from 0."""
    return ranking(fitness).argsort(-1)


def structural_difference(graph: Graph, first: Mask, second: Mask) -> Indices:
    """Edges in one hierarchy but not the other: 1 for a leaf, and double for each layer above."""
    return ((first ^ second)[..., : len(graph.edges)] * 2 ** graph.height[graph.child]).sum(-1)


def weighted_choice(weights: np.ndarray, draws: Floats) -> Indices:
    """[...] A place along the last axis, in proportion to its weight."""
    if not weights.shape[-1]:
        return np.zeros(weights.shape[:-1], int)
    bounds: np.ndarray = weights.cumsum(-1, np.int32 if weights.dtype == bool else np.float64)
    return (bounds > draws[..., None] * bounds[..., -1:]).argmax(-1)
