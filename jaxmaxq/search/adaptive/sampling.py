"""Random legal hierarchies, for a first population and as immigrants."""

import numpy as np

from jaxmaxq.base.arrays import Floats, Mask
from jaxmaxq.task.graph import Graph

SPARSEST = 0.05
"""The least share of the edges that the adaptive search draws."""


def first_masks(graph: Graph, rng: np.random.Generator, count: int) -> Mask:
    """[count, width] From every edge down to very few, as nothing yet tells what the task needs."""
    draws = rng.random((count, len(graph.edges) + completions(graph)))
    masks = graded_masks(graph, np.linspace(1, SPARSEST, count), draws)
    masks[:1] = anchor_mask(graph)
    return masks


def anchor_mask(graph: Graph) -> Mask:
    """[width] Every edge between designed subtasks: it rules nothing out, and guesses nothing."""
    mask = np.zeros(graph.width, bool)
    mask[: len(graph.edges)] = ~np.isin(graph.child, graph.genes.discovered)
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
    genes = graph.genes
    limited = sum(len(genes.hidden[slot]) for slot in genes.most)
    return len(graph.composites) + 3 * len(genes.discovered) + limited


def complete(graph: Graph, masks: Mask, draws: Floats) -> Mask:
    """Make the masks legal: a composite without children gets one, and a discovered one without
    conditions gets one or two. One with too many inputs loses some. They are changed in place."""
    (rows, slots), count = np.nonzero(~graph.calling(masks)), len(graph.composites)
    choices = draws[rows, slots] * graph.edge_count.astype(draws.dtype)[slots]
    masks[rows, graph.first_edge[slots] + choices.astype(int)] = True
    for k, places in enumerate(graph.genes.conditions):
        rows = np.flatnonzero(~masks[:, places].any((1, 2)))
        own = draws[rows, count + 3 * k : count + 3 * k + 3]
        while_, until = (own[:, :2] * places.shape[1]).astype(int).T
        masks[rows, places[0, while_]] = own[:, 2] < 2 / 3
        masks[rows, places[1, until]] = own[:, 2] > 1 / 3
    left = draws[:, count + 3 * len(graph.genes.discovered) :]
    for slot, most in graph.genes.most.items():
        places = graph.genes.hidden[slot]
        own, left = np.split(left, [len(places)], axis=1)
        masks[:, places] |= (own + masks[:, places]).argsort(1).argsort(1) >= most
    return graph.prune(masks)
