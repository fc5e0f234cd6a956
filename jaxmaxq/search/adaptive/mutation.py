"""Small changes to a hierarchy.

An operator takes masks [n, width] and uniform `draws` [n, 3], and changes the masks in place.
Where it has nothing to work on, it changes nothing.
"""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

import numpy as np

from jaxmaxq.base.arrays import Floats, Indices, Mask
from jaxmaxq.search.adaptive.sampling import complete
from jaxmaxq.search.selection import weighted_choice
from jaxmaxq.task.graph import ROOT, Graph

Operator = Callable[[Graph, Mask, Floats], None]


def add_edge(graph: Graph, masks: Mask, draws: Floats) -> None:
    edges = _edges(graph, masks)
    edges |= _one_of(~edges & graph.calling(masks)[:, graph.parent], draws[:, 0])


def delete_edge(graph: Graph, masks: Mask, draws: Floats) -> None:
    edges = _edges(graph, masks)
    edges ^= _one_of(edges, draws[:, 0])


def move_edge(graph: Graph, masks: Mask, draws: Floats) -> None:
    """One of its ends goes elsewhere."""
    edges = _edges(graph, masks)
    old = weighted_choice(edges, draws[:, 0])
    new = _one_of(_beside(graph)[old] & ~edges & graph.calling(masks)[:, graph.parent], draws[:, 1])
    edges[np.arange(len(edges)), old] = ~new.any(1)
    edges |= new


def insert_subtask(graph: Graph, masks: Mask, draws: Floats) -> None:
    """A composite comes between a parent and one of its children, or all that it may call."""
    edges, (direct, upper, lower) = _edges(graph, masks), _detours(graph)
    possible = edges[:, direct] & ~edges[:, upper]
    one = _one_of(possible, draws[:, 0])
    siblings = possible & (upper == (one @ upper)[:, None])
    rows, chosen = np.nonzero(np.where(draws[:, 1:2] < 0.5, one, siblings))
    edges[rows, direct[chosen]] = False
    edges[rows, upper[chosen]] = edges[rows, lower[chosen]] = True


def dissolve_subtask(graph: Graph, masks: Mask, draws: Floats) -> None:
    to_composites = _edges(graph, masks) & (graph.child < len(graph.composites))
    dissolved(graph, masks, _one_of(to_composites, draws[:, 0]))


def dissolved(graph: Graph, masks: Mask, gone: Mask) -> Mask:
    """In place of the edges that are `gone` [n, E], each parent calls that child's children."""
    edges, (direct, upper, lower) = _edges(graph, masks), _detours(graph)
    rows, chosen = np.nonzero(gone[:, upper] & edges[:, lower])
    edges ^= gone
    edges[rows, direct[chosen]] = True
    return masks


def change_condition(graph: Graph, masks: Mask, draws: Floats) -> None:
    """A discovered subtask's condition gains or loses an event, or is replaced by it."""
    places = graph.genes.conditions
    held = np.repeat(graph.calling(masks)[:, graph.genes.discovered], places[0].size, axis=1)
    flipped = _one_of(held, draws[:, 0]).reshape(-1, *places.shape)
    cleared = flipped.any(-1, keepdims=True) & (draws[:, 1, None, None, None] < 0.5)
    opposite = np.roll(flipped, len(graph.genes.events), axis=-1)
    masks[:, places] = (masks[:, places] & (flipped | ~cleared) & ~opposite) ^ flipped


def split_subtask(graph: Graph, masks: Mask, draws: Floats) -> None:
    """A discovered one keeps the situations in which one more event holds, or does not. A new
    one, under the root and with one leaf, takes over the others."""
    genes, held = graph.genes, graph.calling(masks)[:, graph.genes.discovered]
    rows = np.flatnonzero(held.any(1) & ~held.all(1))
    old, new = weighted_choice(held[rows], draws[rows, 0]), held[rows].argmin(1)
    literals, leaves = genes.conditions.shape[-1], len(graph.leaves)
    literal, leaf = np.divmod((draws[rows, 1] * literals * leaves).astype(int), leaves)
    each = rows[:, None, None]
    masks[each, genes.conditions[new]] = masks[each, genes.conditions[old]]
    masks[rows, genes.conditions[old, 0, literal]] = True
    masks[rows, genes.conditions[new, 0, literal - literals // 2]] = True
    slot = np.array(genes.discovered)[new, None]
    to_leaf = (graph.parent == slot) & (graph.child == len(graph.composites) + leaf[:, None])
    masks[rows, : len(graph.edges)] |= to_leaf | (graph.parent == ROOT) & (graph.child == slot)


def change_input(graph: Graph, masks: Mask, draws: Floats) -> None:
    places = np.concatenate(list(graph.genes.hidden.values()))
    masks[:, places] ^= _one_of(graph.calling(masks)[:, graph.genes.owner[places]], draws[:, 0])


def operators_for(graph: Graph) -> list[Operator]:
    operators: list[Operator] = [add_edge, delete_edge, move_edge, insert_subtask, dissolve_subtask]
    operators += [change_condition, split_subtask] * bool(graph.genes.discovered)
    return operators + [change_input] * bool(graph.genes.hidden)


def mutate(graph: Graph, masks: Mask, draws: Floats) -> Mask:
    """Legal hierarchies, one random operator away. `draws` is [n, 3 + `sampling.completions`]."""
    operators = operators_for(graph)
    kinds = (draws[:, 0] * len(operators)).astype(np.uint8)
    order = kinds.argsort(kind="stable")
    by_kind, own_draws = masks[order], draws[order, 1:3]
    bounds = kinds[order].searchsorted(range(len(operators) + 1)).tolist()
    for operator, (start, stop) in zip(operators, pairwise(bounds), strict=True):
        operator(graph, by_kind[start:stop], own_draws[start:stop])
    masks = np.empty_like(masks)
    masks[order] = by_kind
    return complete(graph, masks, draws[:, 3:])


def trim(graph: Graph, masks: Mask, uses: Indices, draws: Floats) -> Mask:
    """Without the edges that had less than a random share of the steps of their parent's busiest.

    Exploration alone gives an edge some use, so the share ranges from 1% to all.
    """
    busiest = np.maximum.reduceat(uses, graph.first_edge, axis=-1)
    masks = masks.copy()
    masks[:, : len(graph.edges)] &= uses >= busiest[:, graph.parent] * 0.01 ** draws[:, None]
    return graph.prune(masks)


def _edges(graph: Graph, masks: Mask) -> Mask:
    return masks[:, : len(graph.edges)]


def _one_of(flags: Mask, draws: Floats) -> Mask:
    """In each row, one of the true flags alone."""
    counts = flags.cumsum(1, dtype=np.int32)
    return flags & (counts == (draws[:, None] * counts[:, -1:]).astype(np.int32) + 1)


@lru_cache(maxsize=8)
def _beside(graph: Graph) -> Mask:
    """[E, E] Whether two edges have an end in common."""
    return (graph.parent == graph.parent[:, None]) | (graph.child == graph.child[:, None])


@lru_cache(maxsize=8)
def _detours(graph: Graph) -> Indices:
    """[3, n] Each edge that two others can stand in for, and those two."""
    index = {(edge.parent, edge.name): edge.index for edge in graph.edges}
    found = [
        (index[upper.parent, lower.name], upper.index, lower.index)
        for upper in graph.edges
        if upper.child not in graph.leaves
        for lower in graph.calls[upper.child]
        if (upper.parent, lower.name) in index
    ]
    return np.array(found, int).reshape(-1, 3).T
