"""The individuals that keep a share of the adaptive search's steps, however they do.

Where choices must be learned, one may look hopeless for long, and then beat all others.
"""

import math
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from jaxmaxq.base.arrays import Mask
from jaxmaxq.model.model import Model
from jaxmaxq.model.scales import discounts
from jaxmaxq.search.adaptive.sampling import anchor_mask
from jaxmaxq.task.graph import ROOT, Graph
from jaxmaxq.task.inputs import Discrete
from jaxmaxq.task.subtasks import Subtask

PLACES_EACH = 4  # of the population
LEVELS = 5  # that a continuous number counts for


class Anchor(NamedTuple):
    mask: Mask
    gamma: float  # for the robust rule, unless the settings give one
    trust: float = 1.0  # see `Scales`


@lru_cache(maxsize=8)
def anchors(model: Model, population: int, chooses_gamma: bool) -> list[Anchor]:
    """The hierarchy with every edge. The robust rule adds each other discount, and a guard against
    subtasks that mislead: the root alone if it could do, or else one that ignores their values."""
    graph, (usual, *others) = model.graph, discounts(model.task.environment.step_limit)
    whole = anchor_mask(graph)
    found, room = [Anchor(whole, usual)], max(population // PLACES_EACH, 1)
    if model.robust:
        plain = graph.mask(graph.flat()) if _root_could_do(graph) else whole
        if (plain != whole).any():
            found.append(Anchor(plain, usual))
        elif len(graph.composites) > 1:
            found.append(Anchor(whole, usual, trust=0.0))
        others = others[len(found) + len(others) > room :]  # the short horizon is needed more
        found += [Anchor(plain, gamma) for gamma in others if chooses_gamma]
    return found[:room]


def _root_could_do(graph: Graph) -> bool:
    """Whether it may call every leaf, and seems to see as much as any subtask below it."""
    root = graph.composites[ROOT]
    calls_all = all(root.name in leaf.parents for leaf in graph.leaves.values())
    return calls_all and all(_detail(root) >= _detail(x) for x in graph.composites)


def _detail(subtask: Subtask) -> Fraction:
    """About how many cases its inputs tell apart, for each of its arguments."""
    sizes = (x.levels if isinstance(x, Discrete) else LEVELS**x.size for x in subtask.inputs)
    return Fraction(math.prod(sizes), subtask.arguments)  # an image would overflow a float
