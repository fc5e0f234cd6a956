"""Genetic programming, against plain sets of edges and worked examples."""

from collections import Counter
from dataclasses import replace
from itertools import product

import errands
import hallway
import jax
import numpy as np
import pytest
from graphs import FORAGING, edges_of, graph_of
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxmaxq_envs import cyber_rodent
from jaxmaxq_envs.cyber_rodent.subtasks import NAIVE, REFERENCE

from jaxmaxq.engine.store import DeviceStore, HostStore
from jaxmaxq.model.model import Model
from jaxmaxq.search.inheritance import FRESH
from jaxmaxq.search.paper.breeding import Rules, breed, random_masks, tournament
from jaxmaxq.search.paper.crossover import crossover
from jaxmaxq.search.selection import ranking, structural_difference
from jaxmaxq.search.stopping import has_converged
from jaxmaxq.task.graph import Graph

GRAPHS = ["foraging", "corridor", 0, 1, 2, 3]


def population(graph, count, seed=0):
    return random_masks(graph, np.random.default_rng(seed), count, (0.25, 0.8))


def named(graph, slots):
    return frozenset(np.array(graph.names)[slots].tolist())


def subtask(call):
    return call.partition("(")[0]


def reach(edges, name):
    """Never returns on a cycle."""
    return {name}.union(*(reach(edges, subtask(c)) for parent, c in edges if parent == name))


def may_call(graph, parent, call):
    return parent in graph.subtasks[graph.slot(subtask(call))].parents


def assert_legal(graph, edges):
    members = reach(edges, "root")
    assert all(may_call(graph, *edge) for edge in edges)
    assert {parent for parent, _ in edges} == members & {c.name for c in graph.composites}


def plain_children(graph, receiver, donor, may_shrink=True, always_reset=True):
    """For every legal swap: the child's edges, the subtasks that moved, and those that reset."""
    composites = {c.name for c in graph.composites}
    for (parent, old), (other, new) in product(receiver, donor):
        if not (may_call(graph, parent, new) and may_call(graph, other, old)):
            continue
        if not may_shrink and new != old and (parent, new) in receiver:
            continue
        moved = reach(donor, subtask(new))
        edges = {e for e in receiver - {(parent, old)} if e[0] not in moved} | {(parent, new)}
        edges |= {e for e in donor if e[0] in moved}
        members = reach(edges, "root")
        changed = moved & composites
        if always_reset or new != old or changed:
            changed |= {parent}
        reset = {name for name in members - moved if reach(edges, name) & changed}
        yield frozenset(e for e in edges if e[0] in members), frozenset(moved), frozenset(reset)


def as_sets(graph, offspring):
    for mask, moved, reset in zip(*offspring, strict=True):
        yield edges_of(graph, mask), named(graph, moved), named(graph, reset)


@pytest.mark.parametrize("name", GRAPHS)
def test_first_populations_and_all_their_descendants_are_legal_and_acyclic(name):
    graph, rng = graph_of(name), np.random.default_rng(0)
    masks = population(graph, 30)
    for _ in range(6):
        for mask in masks:
            assert_legal(graph, edges_of(graph, mask))
        masks, _, reset = crossover(graph, masks, rng.permutation(masks), rng.random((30, 2)))
        assert not reset[:, list(graph.leaves)].any()


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize(("may_shrink", "always_reset"), [(True, True), (False, False)])
def test_crossover_is_uniform_over_the_swaps_of_a_plain_implementation(
    name, may_shrink, always_reset
):
    graph, count = graph_of(name), 6000
    draws = np.random.default_rng(0).random((count, 2))
    small = random_masks(graph, np.random.default_rng(1), 6, (0.2, 0.4))
    for pair in small.reshape(3, 2, -1):
        parents = [edges_of(graph, mask) for mask in pair]
        swaps = Counter(plain_children(graph, *parents, may_shrink, always_reset))
        swaps = swaps or Counter([(parents[0], frozenset(), frozenset())])
        copies = np.repeat(pair[:, None], count, axis=1)
        offspring = crossover(graph, *copies, draws, may_shrink, always_reset)
        packed = np.packbits(np.hstack(offspring), axis=1)
        _, first, counts = np.unique(packed, axis=0, return_index=True, return_counts=True)
        seen = dict(zip(as_sets(graph, [x[first] for x in offspring]), counts, strict=True))
        assert set(seen) == set(swaps)
        for child, ways in swaps.items():
            expected = count * ways / swaps.total()
            assert abs(seen[child] - expected) < 5 * expected**0.5


def test_a_child_that_the_parent_has_already_shrinks_it_only_if_allowed():
    receiver, donor = (FORAGING.mask({"root": x}) for x in (["avoid", "wander"], ["wander"]))
    for may_shrink, children in [(True, ["wander"]), (False, ["avoid", "wander"])]:
        child = crossover(FORAGING, receiver[None], donor[None], np.zeros((1, 2)), may_shrink)
        assert FORAGING.hierarchy(child.masks[0]) == {"root": children}


def test_a_moved_subtask_brings_along_what_it_sees():
    parts = errands.make_task().subtasks
    graph = Graph([replace(x, evolves_inputs=True) if x.name == "fetch" else x for x in parts])
    blind = {"root": ["fetch seeing nothing"], "fetch seeing nothing": ["grab"]}
    receiver, donor = graph.mask({"root": ["fetch"], "fetch": ["left"]}), graph.mask(blind)
    child = crossover(graph, receiver[None], donor[None], np.zeros((1, 2)))
    assert graph.hierarchy(child.masks[0]) == blind


def test_a_first_population_runs_from_flat_to_nearly_the_whole_graph():
    masks = population(FORAGING, 200)
    composites = FORAGING.members(masks)[:, :7].sum(1)
    assert len(np.unique(masks, axis=0)) > 190
    assert {1, 7} <= set(composites) and masks.sum(1).min() < 5 < 35 < masks.sum(1).max()
    assert masks.any(0).all()


def bred(graph, fitness, elites=4):
    runs, size = fitness.shape
    masks = population(graph, runs * size).reshape(runs, size, -1)
    rules = Rules(np.full(runs, elites), np.ones(runs, bool), np.ones(runs, bool))
    draws = np.random.default_rng(0).random((runs, size, 2, 3))
    return masks, breed(graph, masks, fitness, rules, draws)


def on_devices(layout, learners):
    sharding = NamedSharding(Mesh(jax.local_devices(), ("runs",)), PartitionSpec("runs"))
    return DeviceStore.spread(layout, learners, len(learners.beta), sharding)


MODELS = {
    "grids": lambda: Model(cyber_rodent.make_task(), robust=True),
    "tables": lambda: Model(errands.make_task()),
    "a network": lambda: Model(hallway.make_task(network=True)),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("store", [HostStore, on_devices])
def test_moved_subtrees_keep_their_weights_and_all_above_start_afresh(name, store):
    model, size = MODELS[name](), 16
    graph, layout = model.graph, model.layout
    masks, offspring = bred(graph, np.random.default_rng(0).random((1, size)), elites=0)
    slots = np.arange(len(graph.names))
    # Every number tells which row and slot it belongs to. The last row is a newborn's.
    stacked = layout.newborns(np.zeros((size + 1, 2), np.uint32), np.ones(size + 1))
    tagged = layout.by_subtask(stacked)
    tagged.beta[:] = 100 * np.arange(size + 1)[:, None] + slots
    for slot, own in enumerate(tagged.weights):
        for x in jax.tree.leaves(own):
            x.T[:] = tagged.beta[:, slot]
    sources = np.vstack(
        [np.where(offspring.plan[0] == FRESH, size, offspring.plan[0]), slots * 0 + size]
    )
    learner = store(layout, stacked).inherit(sources).to_host()

    for slot, own in enumerate(learner.weights):
        assert all((learner.beta[:, slot] == x.T).all() for x in jax.tree.leaves(own))
    for mask, tag, parent, donor in zip(
        offspring.masks[0],
        learner.beta[:size],
        offspring.parent[0],
        offspring.donor[0],
        strict=True,
    ):
        parents = (edges_of(graph, masks[0, k]) for k in (parent, donor))
        possible = [
            [donor if x in moved else size if x in reset else parent for x in graph.names]
            for edges, moved, reset in plain_children(graph, *parents)
            if edges == edges_of(graph, mask)
        ]
        assert ((tag - slots) / 100).tolist() in (possible or [[parent] * len(slots)])
    assert (offspring.plan == FRESH).any() and not (
        offspring.plan[..., list(graph.leaves)] == FRESH
    ).any()


def test_elites_go_on_unchanged_with_all_that_they_learned():
    masks, offspring = bred(FORAGING, np.array([[3.0, 9, 1, 7, 5, 8, 2, 0]]), elites=3)
    assert (offspring.masks[0, :3] == masks[0, [1, 5, 3]]).all()
    assert (offspring.plan[0, :3].T == [1, 5, 3]).all()
    assert (offspring.donor[0] >= 0).tolist() == [False] * 3 + [True] * 5


def test_a_fitness_that_is_not_finite_ranks_last_and_never_reproduces():
    fitness = np.tile([np.nan, -5, np.inf, -np.inf, -2, np.nan], (50, 1))
    assert ranking(fitness[0]).tolist() == [4, 1, 0, 2, 3, 5]
    _, offspring = bred(FORAGING, fitness)
    assert set(offspring.parent.flat) == {1, 4}
    assert set(offspring.donor.flat) - {-1} == set(offspring.plan.flat) - {FRESH} == {1, 4}


def test_the_better_of_two_contestants_wins():
    every_pair = np.array([list(product([0.1, 0.3, 0.6, 0.9], repeat=2))])
    winners = tournament(np.array([[2.0, 4, 1, 3]]), every_pair)
    assert np.bincount(winners[0]).tolist() == [3, 7, 1, 5]


@pytest.mark.parametrize(
    ("fitness", "converged"),
    [
        ([9, 8, 7, 3, 2, 1], True),
        ([9, 8, 3, 7, 2, 1], False),
        ([1, 2, 3, 7, 8, 9], False),
        ([3, 2, 1, np.nan, np.nan, np.nan], True),
        ([np.nan, np.nan, np.nan, np.nan, np.nan, 1], False),
    ],
)
def test_the_search_stops_when_the_best_half_is_identical(fitness, converged):
    masks = population(FORAGING, 4)[[0, 0, 0, 1, 2, 3]]
    assert has_converged(masks[None], np.array([fitness], float), np.array([6])) == [converged]


@pytest.mark.parametrize(
    ("first", "second", "difference"),
    [
        (NAIVE, NAIVE, 0),
        (REFERENCE, REFERENCE | {"find_nest": ["avoid"]}, 2 * 1),
        ({"root": ["avoid"]}, {"root": ["avoid", "find_nest"], "find_nest": ["avoid"]}, 2 + 1),
        ({"root": ["avoid"]}, {"root": ["avoid", "deliver"], "deliver": ["avoid"]}, 4 + 1),
        (NAIVE, REFERENCE, 2 * 4 + 8 * 2 + 16 * 1),
    ],
)
def test_structural_difference_weighs_layers_4_2_and_1(first, second, difference):
    assert structural_difference(FORAGING, *map(FORAGING.mask, (first, second))) == difference
