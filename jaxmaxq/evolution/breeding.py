"""The next generation (Alg. 1, lines 5 and 6), as masks and a plan of inheritance."""

from typing import NamedTuple

import numpy as np

from jaxmaxq.evolution.crossover import crossover
from jaxmaxq.evolution.selection import Floats, at, ranking, tournament
from jaxmaxq.task.graph import Graph, Indices, Mask

FRESH = -1
"""In a plan, in place of an individual: start from weights that have learned nothing."""


class Brood(NamedTuple):
    masks: Mask  # [R, P, E]
    plan: Indices  # [R, P, S] whose weights each slot starts from
    parent: Indices  # [R, P] the individual that it copies, wholly or but for one subtree
    donor: Indices  # [R, P] where that subtree came from; -1 for an elite


class Rules(NamedTuple):
    """[R] See `crossover` for the last two."""

    elites: Indices
    may_shrink: Mask
    always_reset: Mask


def breed(graph: Graph, masks: Mask, fitness: Floats, rules: Rules, draws: Floats) -> Brood:
    """The elites go on unchanged. Crossover between tournament winners makes the rest.

    `draws` [R, P, 2, 1 + contestants] holds, for each of a child's two parents, the number that
    picks the crossover point and those that pick the tournament's contestants.
    """
    population = np.arange(masks.shape[1])
    elite = population < np.minimum(rules.elites, np.isfinite(fitness).sum(-1))[:, None]
    parent = np.where(elite, ranking(fitness), tournament(fitness, draws[:, :, 0, 1:]))
    donor = tournament(fitness, draws[:, :, 1, 1:])
    receivers, donors = at(masks, parent), at(masks, donor)
    child = crossover(
        graph,
        receivers,
        donors,
        draws[..., 0],
        rules.may_shrink[:, None],
        rules.always_reset[:, None],
    )
    plan = np.where(child.moved, donor[..., None], np.where(child.reset, FRESH, parent[..., None]))
    return Brood(
        np.where(elite[..., None], receivers, child.masks),
        np.where(elite[..., None], parent[..., None], plan),
        parent,
        np.where(elite, -1, donor),
    )
