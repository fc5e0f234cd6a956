"""Graphs of subtasks, and their hierarchies as plain sets of edges."""

from functools import cache

import errands
import numpy as np
from jaxmaxq_envs.cyber_rodent import subtasks

from jaxmaxq import Action, Composite
from jaxmaxq.task.graph import Graph

FORAGING = Graph([*subtasks.composites(), *subtasks.skills(0.8)])


@cache
def graph_of(name):
    """A number seeds a deep graph, with shared and parameterized subtasks in any order."""
    if isinstance(name, str):
        return FORAGING if name == "foraging" else errands.make_task().graph
    rng, composites = np.random.default_rng(name), ["root", *"abcdefg"]

    def options(above, certain):
        bound = {"arguments": 2, "bindings": {"x": lambda s: 0, "y": lambda s: 1}}
        parents = [p for p in above if p == certain or rng.random() < 0.5]
        return {"parents": parents} | (bound if above and rng.random() < 0.3 else {})

    parts = [
        Composite(c, **options(composites[:k], composites[k - 1])) for k, c in enumerate(composites)
    ]
    parts += [Action(leaf, 0, **options(composites, "g")) for leaf in "uvw"]
    return Graph([parts[k] for k in rng.permutation(len(parts))])


def edges_of(graph, mask):
    return frozenset((graph.names[e.parent], e.name) for e in graph.edges if mask[e.index])
