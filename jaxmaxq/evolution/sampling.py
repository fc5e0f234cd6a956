"""Random legal hierarchies for a first population."""

import numpy as np
from numpy.typing import NDArray

from jaxmaxq.evolution.selection import Floats
from jaxmaxq.task.graph import ROOT, Graph, Indices, Mask

ONLY_COMPOSITES = 0.2
"""The chance that a composite is offered no leaves, which is what makes a hierarchy deep."""

SPARSEST = 0.05
"""The least share of the edges that the adaptive search draws."""


def random_masks(
    graph: Graph, rng: np.random.Generator, count: int, density: tuple[float, float]
) -> Mask:
    """[count, width]. Each hierarchy keeps a share of the edges that is drawn from `density`."""
    to_leaf = graph.child >= len(graph.composites)
    found = np.zeros((0, len(graph.edges)), bool)
    while len(found) < count:
        masks = rng.random((count, len(graph.edges))) < rng.uniform(*density, (count, 1))
        no_leaves = rng.random((count, len(graph.composites))) < ONLY_COMPOSITES
        no_leaves[:, graph.height[: len(graph.composites)] == 1] = False
        masks &= ~(no_leaves[:, graph.parent] & to_leaf)
        for slot in reversed(range(len(graph.composites))):  # nothing calls a childless composite
            masks[:, graph.child == slot] &= masks[:, graph.parent == slot].any(1, keepdims=True)
        found = np.concatenate([found, masks[masks[:, graph.parent == ROOT].any(1)]])
    return graph.prune(np.pad(found[:count], ((0, 0), (0, graph.width - len(graph.edges)))))


def first_masks(graph: Graph, rng: np.random.Generator, count: int) -> Mask:
    """[count, width] From every edge down to very few, as nothing yet tells what the task needs."""
    draws = rng.random((count, len(graph.edges) + completions(graph)))
    masks = graded_masks(graph, np.linspace(1, SPARSEST, count), draws)
    masks[:1] = anchor_mask(graph)
    return masks


def anchor_mask(graph: Graph) -> Mask:
    """[width] Every edge between designed subtasks: it rules nothing out, and guesses nothing."""
    mask = np.zeros(graph.width, bool)
    mask[: len(graph.edges)] = ~np.isin(graph.child, graph.genes.blanks)
    return graph.prune(mask)


def graded_masks(graph: Graph, density: Floats, draws: Floats) -> Mask:
    """[n, width] Hierarchies that keep each edge with their own chance, `density` [n].

    `draws` is [n, edges + `completions`].
    """
    masks, count = np.zeros((len(density), graph.width), bool), len(graph.edges)
    masks[:, :count] = draws[:, :count] < density[:, None]
    return complete(graph, masks, draws[:, count:])


def completions(graph: Graph) -> int:
    """How many draws `complete` takes for each hierarchy."""
    return len(graph.composites) + 3 * len(graph.genes.blanks)


def complete(graph: Graph, masks: Mask, draws: Floats) -> Mask:
    """Make the masks legal: a composite without children gets one, and a blank without
    conditions gets one or two. They are changed in place."""
    calling, count = graph.calling(masks), len(graph.composites)
    for slot, calls in enumerate(graph.calls):
        child = calls[0].index + (draws[:, slot] * len(calls)).astype(int)
        masks[np.arange(len(masks)), child] |= ~calling[:, slot]
    for k, places in enumerate(graph.genes.conditions):
        rows = np.flatnonzero(~masks[:, places].any((1, 2)))
        own = draws[rows, count + 3 * k : count + 3 * k + 3]
        while_, until = (own[:, :2] * places.shape[1]).astype(int).T
        masks[rows, places[0, while_]] = own[:, 2] < 2 / 3
        masks[rows, places[1, until]] = own[:, 2] > 1 / 3
    return graph.prune(masks)


def pick(weights: NDArray[np.generic], draws: Floats) -> Indices:
    """[...] A place along the last axis, in proportion to its weight."""
    if not weights.shape[-1]:
        return np.zeros(weights.shape[:-1], int)
    bounds = np.cumsum(weights, axis=-1, dtype=np.float64)
    return (bounds > draws[..., None] * bounds[..., -1:]).argmax(-1)
