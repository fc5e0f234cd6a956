"""The first generation, and each next one (Alg. 1, lines 5 and 6), as masks and inheritance."""

from typing import NamedTuple

import numpy as np

from jaxmaxq.base.arrays import Floats, Indices, Mask, Tree, at
from jaxmaxq.search.inheritance import FRESH
from jaxmaxq.search.paper.crossover import crossover
from jaxmaxq.search.selection import ranking
from jaxmaxq.task.graph import ROOT, Graph

ONLY_COMPOSITES = 0.2
"""The chance that a composite is offered no leaves, which is what makes a hierarchy deep."""


class Offspring(NamedTuple):
    masks: Mask  # [R, P, E]
    plan: Indices  # [R, P, S] whose weights each slot starts from
    parent: Indices  # [R, P] the individual that it copies, wholly or but for one subtree
    donor: Indices  # [R, P] where that subtree came from; -1 for an elite


class Rules(NamedTuple):
    """[R] See `crossover` for the last two."""

    elites: Tree
    may_shrink: Tree
    always_reset: Tree


def breed(graph: Graph, masks: Mask, fitness: Floats, rules: Rules, draws: Floats) -> Offspring:
    """The elites go on unchanged. Crossover between tournament winners makes the rest.

    `draws` [R, P, 2, 1 + contestants] holds, for each of a child's two parents, the number that
    picks the crossover point and those that pick the tournament's contestants.
    """
    population = np.arange(masks.shape[1])
    elite = population < np.minimum(rules.elites, np.isfinite(fitness).sum(-1))[:, None]
    parent = np.where(elite, ranking(fitness), tournament(fitness, draws[:, :, 0, 1:]))
    donor = tournament(fitness, draws[:, :, 1, 1:])
    receivers, donors = at(masks, parent), at(masks, donor)
    shrinks, resets = rules.may_shrink[:, None], rules.always_reset[:, None]
    child = crossover(graph, receivers, donors, draws[..., 0], shrinks, resets)
    plan = np.where(child.moved, donor[..., None], np.where(child.reset, FRESH, parent[..., None]))
    masks = np.where(elite[..., None], receivers, child.masks)
    plan = np.where(elite[..., None], parent[..., None], plan)
    return Offspring(masks, plan, parent, np.where(elite, -1, donor))


def tournament(fitness: Floats, draws: Floats) -> Indices:
    """[R, n] Winners among those with a finite fitness, for `draws` [R, n, contestants]."""
    eligible = np.isfinite(fitness).sum(-1, keepdims=True)
    return at(ranking(fitness), (draws.min(-1) * eligible).astype(int))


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
