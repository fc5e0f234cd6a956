"""Many possible children are drawn, which costs no steps. A few are born."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from jaxmaxq.base.arrays import Bits, Floats, Indices, Mask, at
from jaxmaxq.search.adaptive.behaviour import Behaviour, is_first
from jaxmaxq.search.adaptive.mutation import mutate, trim
from jaxmaxq.search.adaptive.sampling import SPARSEST, completions, graded_masks
from jaxmaxq.search.selection import ranking, ranks, weighted_choice
from jaxmaxq.task.graph import Graph

MUTANTS, IMMIGRANTS = 192, 32
MOST_MUTATIONS = 3
SIMPLEST_SHARE = 0.75
"""Of the births, that go to the candidates with the fewest choices. Chance decides the others."""

Rngs = Sequence[np.random.Generator]  # [R]


class Candidates(NamedTuple):
    """[R, n]"""

    masks: Mask
    parent: Indices  # -1 for an immigrant, which is drawn like a member of the first population


def _draws(rngs: Rngs, count: int, each: int) -> Floats:
    """[R × count, each]"""
    return np.concatenate([rng.random((count, each), np.float32) for rng in rngs])


def immigrants(graph: Graph, rngs: Rngs, count: int) -> Candidates:
    draws = _draws(rngs, count, 1 + len(graph.edges) + completions(graph))
    masks = graded_masks(graph, SPARSEST + (1 - SPARSEST) * draws[:, 0], draws[:, 1:])
    return Candidates(masks.reshape(len(rngs), count, -1), np.full((len(rngs), count), -1))


def mutants(
    graph: Graph, rngs: Rngs, masks: Mask, uses: Indices, fertility: Floats, trims: bool
) -> Candidates:
    """Each is a few mutations from its parent, or is its parent without little-used edges."""
    run, draws = np.repeat(np.arange(len(rngs)), MUTANTS), _draws(rngs, MUTANTS, 3)
    parent = weighted_choice(fertility[run], draws[:, 0])
    children, mutations = masks[run, parent], 1 + (draws[:, 1] * MOST_MUTATIONS).astype(int)
    if trims:
        chosen = np.tile(np.arange(MUTANTS) < MUTANTS // 8, len(rngs))
        own = children[chosen], uses[run[chosen], parent[chosen]], draws[chosen, 2]
        children[chosen], mutations[chosen] = trim(graph, *own), 0
    for number in range(MOST_MUTATIONS):
        chosen, draws = mutations > number, _draws(rngs, MUTANTS, 3 + completions(graph))
        children[chosen] = mutate(graph, children[chosen], draws[chosen])
    return Candidates(children.reshape(len(rngs), MUTANTS, -1), parent.reshape(len(rngs), -1))


def birth_order(
    rngs: Rngs, known: Behaviour, tried: Bits, without: Collection[str]
) -> tuple[Indices, Mask]:
    """[R, n] The candidates in order, and whether each is worth training: it must function,
    and behave like none that was `tried`."""
    count = known.signature.shape[1]
    novel = is_first(np.hstack([tried, known.signature]))[:, -count:] | ("novelty" in without)
    eligible, luck = novel & known.functional, _draws(rngs, 1, count)
    turn = (ranks(np.where(eligible, luck, np.nan)) + 0.5) / (1 - SIMPLEST_SHARE)
    if "parsimony" not in without:
        simplest = ranks(np.where(eligible, luck / 1000 - known.choices, np.nan))
        turn = np.minimum(turn, (simplest + 0.5) / SIMPLEST_SHARE)
    order = ranking(np.where(eligible, -turn, np.nan))
    return order, at(eligible, order)
