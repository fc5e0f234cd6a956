"""A champion without what it never uses, so that a person can read it."""

import numpy as np

from jaxmaxq.base.arrays import Mask, at
from jaxmaxq.search.adaptive.behaviour import Situations
from jaxmaxq.search.adaptive.mutation import dissolved
from jaxmaxq.task.graph import Graph


def pruned(graph: Graph, situations: Situations, masks: Mask, used: Mask) -> Mask:
    """[R, width] Without the edges that its play does not rest on, and then as small as it gets
    by steps that leave its behaviour the same. It still serves every known situation."""
    lean = _without_idle_edges(graph, situations, masks, used)
    enough = situations.behaviour(lean[:, None]).functional[:, 0] & used.any(1)
    masks = np.where(enough[:, None], lean, masks)
    while True:
        smaller = _smaller(graph, masks)
        known = situations.behaviour(np.concatenate([masks[:, None], smaller], axis=1))
        alike = known.signature[:, 1:] == known.signature[:, :1]
        alike &= ~graph.childless(smaller).any(-1)
        # A new edge has learned nothing, which matters wherever there is a choice.
        alike &= (known.choices[:, :1] == 0) | ~(smaller & ~masks[:, None]).any(-1)
        # Dissolving a subtask that another parent still calls can add edges.
        savings = np.maximum(masks.sum(1, keepdims=True) - smaller.sum(-1), 0) * alike
        savings *= enough[:, None] & situations.has_room
        if not savings.any():
            return masks
        best = at(smaller, savings.argmax(1)[:, None])[:, 0]
        masks = np.where(savings.any(1)[:, None], best, masks)


def _without_idle_edges(graph: Graph, situations: Situations, masks: Mask, used: Mask) -> Mask:
    """An edge that was never `used` [R, E] stays if a caller weighs it. It may be the best child
    just where its parent is not called, and the parent may seem worth calling there without it.

    A caller that loses edges may have nothing left to weigh, so this repeats.
    """
    while True:
        lean = masks.copy()
        lean[:, : len(graph.edges)] &= used | situations.weighed(masks[:, None])[:, 0]
        lean = graph.prune(lean)
        if (lean == masks).all():
            return lean
        masks = lean


def _smaller(graph: Graph, masks: Mask) -> Mask:
    """[R, n, width] Each mask less one of its genes, or with one subtask dissolved."""
    count = masks.sum(1).max(initial=1)
    held = np.argsort(~masks, axis=1, kind="stable")[:, :count, None] == np.arange(graph.width)
    held &= masks[:, None]
    copies = np.repeat(masks, count, axis=0)
    flatter = dissolved(graph, copies, held.reshape(copies.shape)[:, : len(graph.edges)])
    return graph.prune(np.concatenate([masks[:, None] ^ held, flatter.reshape(held.shape)], axis=1))
