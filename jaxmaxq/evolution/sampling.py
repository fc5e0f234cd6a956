"""Random legal hierarchies for a first population."""

import numpy as np

from jaxmaxq.task.graph import ROOT, Graph, Mask

ONLY_COMPOSITES = 0.2
"""The chance that a composite is offered no leaves, which is what makes a hierarchy deep."""


def random_masks(
    graph: Graph, rng: np.random.Generator, count: int, density: tuple[float, float]
) -> Mask:
    """[count, E]. Each hierarchy keeps a share of the edges that is drawn from `density`."""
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
    return graph.prune(found[:count])
