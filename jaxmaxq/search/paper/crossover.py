"""Subtree crossover (Fig. 2), and what the child inherits."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxmaxq.base.arrays import Indices, Mask
from jaxmaxq.search.selection import weighted_choice
from jaxmaxq.task.graph import Graph


class Children(NamedTuple):
    masks: Mask  # [..., E]
    moved: Mask  # [..., S] subtasks that came from the donor, with what they had learned
    reset: Mask  # [..., S] composites above the change, which start afresh


def crossover(
    graph: Graph,
    receivers: Mask,
    donors: Mask,
    draws: NDArray[np.floating],
    may_shrink: Mask | bool = True,
    always_reset: Mask | bool = True,
) -> Children:
    """Replace one of each receiver's subtrees by one of its donor's.

    The swap is uniform over those that are legal both ways, by two `draws` [..., 2]. The incoming
    subtree replaces nodes of the same name. Without a legal swap, the child is a copy.

    Args:
        may_shrink: Allow a swap for a child that the parent has already. It just loses the old one.
        always_reset: Reset what stands above a leaf even if the leaf replaces itself.
    """
    whole_receivers, whole_donors, edges = receivers, donors, len(graph.edges)
    receivers, donors = receivers[..., :edges], donors[..., :edges]
    replacement = _replacements(graph)
    legal = (replacement >= 0) & (replacement.T >= 0)
    strict = ~np.broadcast_to(may_shrink, receivers.shape[:-1])
    moves = replacement != np.arange(len(legal))[:, None]
    partners = receivers * (donors.astype(np.float32) @ legal.T.astype(np.float32))
    if strict.any():
        own, other = receivers[strict].T.copy(), donors[strict].T.copy()
        shrinking = [
            (own[new[swaps]] & other[swaps]).sum(0, dtype=np.int16)
            for new, swaps in zip(replacement, moves & legal, strict=True)
        ]
        partners[strict] -= (own * shrinking).T
    taken = weighted_choice(partners, draws[..., 0])
    twins = np.take_along_axis(receivers, replacement[taken], -1) & moves[taken]
    given = weighted_choice(donors & legal[taken] & ~(strict[..., None] & twins), draws[..., 1])
    swaps = partners.any(-1, keepdims=True)

    def only(index: Indices, size: int) -> Mask:
        return swaps & (index[..., None] == np.arange(size))

    width, slots = graph.width, len(graph.subtasks)
    masks = whole_receivers & ~only(taken, width) | only(replacement[taken, given], width)
    moved = graph.below(donors, only(graph.child[given], slots))
    masks = graph.prune(np.where(moved[..., graph.genes.owner], whole_donors, masks))
    composite = np.arange(slots) < len(graph.composites)
    resets = always_reset | (masks != whole_receivers).any(-1) | composite[graph.child[given]]
    changed = moved & composite | only(graph.parent[taken], slots) & resets[..., None]
    return Children(masks, moved, graph.above(masks, changed) & ~moved)


@lru_cache(maxsize=8)
def _replacements(graph: Graph) -> Indices:
    """[E, E] The edge from the first edge's parent to the second's child, or -1 if none exists."""
    index = {(edge.parent, edge.name): edge.index for edge in graph.edges}
    return np.array([[index.get((a.parent, b.name), -1) for b in graph.edges] for a in graph.edges])
