"""Which of a parent's weights a child may keep."""

import numpy as np

from jaxmaxq.base.arrays import Mask
from jaxmaxq.task.graph import Graph

FRESH = -1
"""In a plan, in place of an individual: start from weights that have learned nothing."""


def outdated(graph: Graph, parents: Mask, children: Mask) -> Mask:
    """[..., S] The composites whose weights a child cannot take from its parent.

    A completion value rests on where a subtask ends and on what it sees, not on who its siblings
    are. So only a newcomer starts afresh, or one with other genes, or one that goes on calling a
    discovered subtask whose conditions have changed.
    """
    genes, changed = graph.genes, parents ^ children
    stale = graph.members(children) & ~graph.members(parents)
    stale[..., len(graph.composites) :] = False
    for slot, places in zip(genes.discovered, genes.conditions, strict=True):
        redefined = changed[..., places.ravel()].any(-1)
        stale[..., slot] |= redefined
        for edge in np.flatnonzero(graph.child == slot):
            stale[..., graph.parent[edge]] |= redefined & children[..., edge] & parents[..., edge]
    for slot, places in genes.hidden.items():
        stale[..., slot] |= changed[..., places].any(-1)
    return stale
