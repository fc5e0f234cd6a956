"""From a task's subtasks to the parts of their value functions."""

from collections.abc import Hashable, Iterator
from contextlib import suppress

import numpy as np

from jaxmaxq.approximators.abstraction import hideable
from jaxmaxq.approximators.auto_sum import AutoSum
from jaxmaxq.approximators.groups import FIRST, SECOND, VISITS, Part
from jaxmaxq.approximators.linear import RBF, Linear, Sum, Table
from jaxmaxq.base.errors import UserError, suggest
from jaxmaxq.model.nodes import Nodes
from jaxmaxq.task.graph import ROOT, Graph
from jaxmaxq.task.inputs import Approximator, Discrete, Input, ValueFunction


def find_parts(graph: Graph, nodes: Nodes, pseudo_rewards: bool, robust: bool) -> list[Part]:
    """In the order of their slots. See `Model` for the flags."""
    parts: list[Part] = []
    built: dict[Hashable, ValueFunction] = {}
    for slot, subtask in enumerate(graph.subtasks):
        try:
            parts += _parts_of(graph, nodes, slot, built)
        except UserError as error:
            raise UserError(f"Subtask '{subtask.name}': {error}") from None
    return [_with_planes(graph, part, pseudo_rewards, robust) for part in parts]


def _with_planes(graph: Graph, part: Part, pseudo_rewards: bool, robust: bool) -> Part:
    """The second head is C, beside C̃. Only a parent reads C, so the root's is its curiosity."""
    averages = bool(robust) and VISITS in part.planes
    is_shaped = part.slot not in graph.leaves and graph.composites[part.slot].pseudo_reward != 0
    has_second = averages if part.slot == ROOT else is_shaped and pseudo_rewards
    planes = [FIRST] + [SECOND] * bool(has_second) + [VISITS] * averages
    return part._replace(planes=planes, second_from_zero=part.slot == ROOT)


def _parts_of(
    graph: Graph, nodes: Nodes, slot: int, built: dict[Hashable, ValueFunction]
) -> Iterator[Part]:
    """Its choices are split by the inputs that they depend on, and then a sum by its terms."""
    subtask, own = graph.subtasks[slot], nodes.of(slot)
    approximator, seen = subtask.approximator or RBF(), _inputs_by_choice(graph, slot)
    hidden = graph.genes.hidden.get(slot)
    genes = {} if hidden is None else dict(zip(subtask.all_inputs(), hidden.tolist(), strict=True))
    distinct = list(dict.fromkeys(seen))
    for number, inputs in enumerate(distinct):
        outputs = np.flatnonzero([x == inputs for x in seen])
        where = slot, own, nodes.first_choice[own, None] + outputs, genes
        # A table over the inputs with the most levels has room for any other choice of as many.
        discrete = [x for x in inputs if isinstance(x, Discrete)]
        picks = slot in graph.genes.most and isinstance(approximator, RBF | Table)
        spare = sorted(discrete, key=lambda x: -x.levels)[graph.genes.most[slot] :] if picks else []
        held = [x for x in inputs if x not in spare]
        is_built_in = isinstance(approximator, RBF | Table | Sum)
        is_built_in |= isinstance(approximator, AutoSum) and not genes  # its terms have no genes
        if is_built_in and isinstance(function := approximator.build(held, len(outputs)), Linear):
            candidates = discrete if spare else []
            yield from (Part(term, *where, [VISITS], candidates) for term in function.terms)
            continue
        key = _identity(approximator), inputs, len(outputs), tuple(genes)
        if key not in built:
            shown = [hideable(x, list(genes).index(x)) if genes else x for x in inputs]
            built[key] = approximator.build(shown, len(outputs))
        seeds = [slot, number] if len(distinct) > 1 else [slot]
        yield Part(built[key], *where, planes=[], seeds=seeds)


def _inputs_by_choice(graph: Graph, slot: int) -> list[tuple[Input, ...]]:
    inputs = graph.subtasks[slot].inputs
    if slot in graph.leaves:
        return [tuple(inputs)] * graph.leaves[slot].choices
    children, special = [x.name for x in graph.calls[slot]], graph.composites[slot].edge_inputs
    for name in special:
        if name not in children:
            raise UserError(f"`edge_inputs` names '{name}', not a child. {suggest(name, children)}")
    return [tuple(special.get(child, inputs)) for child in children]


def _identity(approximator: Approximator) -> Hashable:
    with suppress(TypeError):
        return frozenset([approximator])
    return id(approximator)
