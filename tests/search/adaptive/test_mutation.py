"""Mutations, against plain sets of edges."""

import depot
import numpy as np
import pytest
from depot import sample
from graphs import edges_of, graph_of

from jaxmaxq import Composite
from jaxmaxq.search.adaptive import mutation
from jaxmaxq.search.adaptive.sampling import completions
from jaxmaxq.search.inheritance import outdated
from jaxmaxq.task.discovery import evaluate_conditions
from jaxmaxq.task.graph import Graph

DISCOVERED = depot.discovered().graph
DESIGNED = {name: graph_of(name) for name in ("foraging", "corridor", 0)}
GRAPHS = DESIGNED | {"blanks": DISCOVERED, "root alone": Graph([Composite("root"), *depot.MOVES])}
COUNT = 200


def each_of(graphs):
    return pytest.mark.parametrize("graph", graphs.values(), ids=map(str, graphs))


def applied(operator, graph):
    before = sample(graph, COUNT)
    operator(graph, after := before.copy(), np.random.default_rng(1).random((COUNT, 3)))
    return before, after


def changes(operator, graph):
    """For each hierarchy: its edges, those that it lost, and those that it gained."""
    before, after = applied(operator, graph)
    assert (before == after)[:, len(graph.edges) :].all()
    for old, new in zip(before, after, strict=True):
        old, new = edges_of(graph, old), edges_of(graph, new)
        yield old, old - new, new - old


def subtask(call):
    return call.partition("(")[0]


def open_edges(graph, edges):
    """Those that the composites of a hierarchy could have, and do not."""
    parents = {parent for parent, _ in edges}
    return {e for e in edges_of(graph, np.ones(graph.width)) - edges if e[0] in parents}


@each_of(GRAPHS)
def test_mutants_of_mutants_stay_legal_and_reach_every_gene(graph):
    rng, masks = np.random.default_rng(0), sample(graph, 60, densest=0)
    ever, moved = np.zeros(graph.width, bool), []
    for _ in range(12):
        parents = masks.copy()
        masks = mutation.mutate(graph, given := masks, rng.random((60, 3 + completions(graph))))
        assert (given == parents).all()
        for mask in masks[:20]:  # reading a hierarchy checks it
            assert graph.mask(graph.hierarchy(mask)).sum() == mask.sum()
        ever |= masks.any(0)
        moved.append((masks != parents).any(1).mean())
    assert ever.mean() > 0.9 and np.mean(moved) > 0.2


@each_of(GRAPHS)
def test_add_edge_gives_a_member_one_more_child(graph):
    for edges, lost, gained in changes(mutation.add_edge, graph):
        possible = open_edges(graph, edges)
        assert not lost and gained <= possible and len(gained) == bool(possible)


@each_of(GRAPHS)
def test_delete_edge_takes_one_away(graph):
    assert {(len(a), len(b)) for _, a, b in changes(mutation.delete_edge, graph)} == {(1, 0)}


@each_of(DESIGNED)
def test_move_edge_keeps_one_of_its_ends(graph):
    kept = set()
    for _, lost, gained in changes(mutation.move_edge, graph):
        assert len(lost) <= 1
        for old, new in zip(lost, gained, strict=True):
            kept.add((old[0] == new[0], subtask(old[1]) == subtask(new[1])))
    assert {(True, False), (False, True)} <= kept and (False, False) not in kept


@each_of(DESIGNED)
def test_insert_subtask_puts_a_composite_between_a_parent_and_its_children(graph):
    sizes = set()
    for edges, lost, gained in changes(mutation.insert_subtask, graph):
        sizes.add(len(lost))
        assert lost or not gained
        for parent in {parent for parent, _ in lost}:
            (between,) = (child for own, child in gained if own == parent)
            below = {(subtask(between), child) for _, child in lost}
            assert gained == {(parent, between)} | (below - edges)
    assert {1, 2} <= sizes


@each_of(DESIGNED)
def test_dissolve_subtask_hands_its_children_to_the_parent_that_may_call_them(graph):
    composites, handed = {composite.name for composite in graph.composites}, 0
    for edges, lost, gained in changes(mutation.dissolve_subtask, graph):
        assert len(lost) == any(subtask(child) in composites for _, child in edges)
        heirs = {(p, child) for p, gone in lost for own, child in edges if own == subtask(gone)}
        assert gained == heirs & open_edges(graph, edges)
        handed += len(gained)
    assert handed


def test_change_condition_changes_one_clause_of_one_blank():
    before, after = applied(mutation.change_condition, DISCOVERED)
    places, discovered = DISCOVERED.genes.conditions, DISCOVERED.genes.discovered
    changed = (before != after)[:, places].any(-1)
    assert (before != after).sum() == (before != after)[:, places].sum()
    assert (changed.sum((1, 2)) == DISCOVERED.members(before)[:, discovered].any(1)).all()
    assert not (changed.any(-1) & ~DISCOVERED.members(before)[:, discovered]).any()
    true, false = np.split(after[:, places], 2, axis=-1)
    was_true, was_false = np.split(before[:, places], 2, axis=-1)
    assert not (true & false & ~(was_true & was_false)).any()  # it adds no contradiction
    assert {-1, 0, 1} <= set((after.sum(1) - before.sum(1))[changed.any((1, 2))])


def test_split_subtask_shares_its_situations_with_a_new_one():
    before, after = applied(mutation.split_subtask, DISCOVERED)
    genes = DISCOVERED.genes
    worlds = np.array(list(np.ndindex((2,) * len(genes.events))), bool)
    was, now = (
        evaluate_conditions(x[:, genes.conditions][:, :, None], worlds)[0] for x in (before, after)
    )
    held = DISCOVERED.members(before)[:, genes.discovered]
    has_room = held.any(1) & ~held.all(1)
    assert has_room.any()
    assert (before == after)[~has_room].all()
    assert DISCOVERED.members(after)[has_room][:, genes.discovered].all()
    assert not DISCOVERED.childless(after).any()
    np.testing.assert_array_equal(now[has_room].sum(1), was[held & has_room[:, None]])


def test_change_input_hides_or_shows_one_input_of_a_member():
    before, after = applied(mutation.change_input, DISCOVERED)
    rows, places = np.nonzero(before != after)
    assert rows.tolist() == list(range(COUNT))
    assert set(places) == set(np.concatenate(list(DISCOVERED.genes.hidden.values())))
    assert (DISCOVERED.prune(after) == after).all()


@pytest.mark.parametrize(
    ("draw", "kept"),
    [
        (0.0, {"root": ["bring"], "bring": ["right"]}),
        (0.5, depot.BY_HAND),
        (1.0, depot.BY_HAND | {"fetch": ["left", "wait"]}),
    ],
)
def test_trim_drops_edges_that_are_little_used_beside_their_siblings(draw, kept):
    graph = depot.designed().graph
    steps = {"root": {"fetch": 400, "bring": 600, "wait": 1}}
    steps |= {"fetch": {"left": 390, "wait": 10}, "bring": {"right": 600}}
    uses = np.array([[steps.get(graph.names[e.parent], {}).get(e.name, 0) for e in graph.edges]])
    assert graph.hierarchy(mutation.trim(graph, uses > 0, uses, np.array([draw]))[0]) == kept


def chain(upper="until holding", lower="while inside", root="root"):
    return {root: [upper, "right"], upper: [lower, "left"], lower: ["left"]}


@pytest.mark.parametrize(
    ("graph", "parent", "child", "fresh"),
    [
        (depot.designed().graph, depot.BY_HAND, depot.BY_HAND | {"fetch": ["left", "wait"]}, []),
        (depot.designed().graph, depot.BY_HAND, depot.SKILLED, []),
        (depot.designed().graph, depot.SKILLED, depot.BY_HAND, ["bring"]),
        (DISCOVERED, chain(), chain(), []),
        (DISCOVERED, chain(), chain(root="root seeing cell"), ["root"]),
        (DISCOVERED, chain(), chain(lower="while inside seeing cell"), ["blank_2"]),
        (DISCOVERED, chain(), chain(lower="until inside"), ["blank_1", "blank_2"]),
        (DISCOVERED, chain(), chain(upper="until inside"), ["root", "blank_1"]),
        (DISCOVERED, chain(), {"root": ["right"]}, []),
        (DISCOVERED, {"root": ["right"]}, chain(), ["blank_1", "blank_2"]),
    ],
)
def test_a_child_keeps_all_the_learning_that_is_still_valid(graph, parent, child, fresh):
    stale = outdated(graph, graph.mask(parent), graph.mask(child))
    assert np.array(graph.names)[stale & graph.members(graph.mask(child))].tolist() == fresh
