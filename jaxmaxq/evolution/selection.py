"""Ranking, tournaments and the stopping rule. Fitness is higher for the better individual."""

import numpy as np
from numpy.typing import NDArray

from jaxmaxq.task.graph import Graph, Indices, Mask

Floats = NDArray[np.floating]


def ranking(fitness: Floats) -> Indices:
    """[..., P] Individuals from best to worst. One without a finite fitness comes last."""
    return np.argsort(np.where(np.isfinite(fitness), -fitness, np.inf), axis=-1, kind="stable")


def tournament(fitness: Floats, draws: Floats) -> Indices:
    """[R, n] Winners among those with a finite fitness, for `draws` [R, n, contestants]."""
    eligible = np.isfinite(fitness).sum(-1, keepdims=True)
    return np.take_along_axis(ranking(fitness), (draws.min(-1) * eligible).astype(int), axis=-1)


def structural_difference(graph: Graph, first: Mask, second: Mask) -> Indices:
    """Edges in one hierarchy but not the other: 1 for a leaf, and double for each layer above."""
    return ((first ^ second) * 2 ** graph.height[graph.child]).sum(-1)


def has_converged(masks: Mask, fitness: Floats, population: Indices) -> Mask:
    """[R] Whether the best half is identical in structure (Alg. 1).

    Non-functional hierarchies count, or a lone survivor would end the search. For the same reason,
    the half is at least two.
    """
    ranked = np.take_along_axis(masks, ranking(fitness)[..., None], axis=1)
    ignored = np.arange(fitness.shape[1]) >= np.clip(population // 2, 2, population)[:, None]
    return np.all((ranked == ranked[:, :1]).all(-1) | ignored, axis=1)
