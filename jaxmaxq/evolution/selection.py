"""Ranking, tournaments and the stopping rule. Fitness is higher for the better individual."""

import numpy as np
from numpy.typing import NDArray

from jaxmaxq.task.graph import Graph, Indices, Mask

Floats = NDArray[np.floating]


def ranking(fitness: Floats) -> Indices:
    """[..., P] Individuals from best to worst. One without a finite fitness comes last."""
    return np.argsort(np.where(np.isfinite(fitness), -fitness, np.inf), axis=-1, kind="stable")


def ranks(fitness: Floats) -> Indices:
    """[..., P] Each one's place in the `ranking`, from 0."""
    return ranking(fitness).argsort(-1)


def at(values: np.ndarray, places: Indices) -> np.ndarray:
    """[R, n, ...] Each run's `values` [R, P, ...] at its own `places` [R, n]."""
    return values[np.arange(len(places))[:, None], places]


def tournament(fitness: Floats, draws: Floats) -> Indices:
    """[R, n] Winners among those with a finite fitness, for `draws` [R, n, contestants]."""
    eligible = np.isfinite(fitness).sum(-1, keepdims=True)
    return at(ranking(fitness), (draws.min(-1) * eligible).astype(int))


def structural_difference(graph: Graph, first: Mask, second: Mask) -> Indices:
    """Edges in one hierarchy but not the other: 1 for a leaf, and double for each layer above."""
    return ((first ^ second)[..., : len(graph.edges)] * 2 ** graph.height[graph.child]).sum(-1)


def has_converged(masks: Mask, fitness: Floats, population: Indices) -> Mask:
    """[R] Whether the best half is identical in structure (Alg. 1).

    Non-functional hierarchies count, or a lone survivor would end the search. For the same reason,
    the half is at least two.
    """
    ranked = at(masks, ranking(fitness))
    ignored = np.arange(fitness.shape[1]) >= np.clip(population // 2, 2, population)[:, None]
    return np.all((ranked == ranked[:, :1]).all(-1) | ignored, axis=1)
