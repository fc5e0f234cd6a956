"""Behaviour and pruning, against the learner's own survey, a plain recursion and real lifetimes."""

from collections import defaultdict
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise, product

import depot
import errands
import jax
import numpy as np
import pytest
from depot import sample
from errands import Place
from recursive_maxq import ROOT, RecursiveMaxQ, Subtask

import jaxmaxq
from jaxmaxq import Action, Composite
from jaxmaxq.base.arrays import pick, stack
from jaxmaxq.compute.xla import UNOPTIMIZED
from jaxmaxq.engine.watching import watch
from jaxmaxq.maxq.availability import adjacency_of, find_available
from jaxmaxq.model.model import Model
from jaxmaxq.search.adaptive.behaviour import Situations, remember
from jaxmaxq.search.adaptive.mutation import mutate
from jaxmaxq.search.adaptive.pruning import pruned
from jaxmaxq.search.adaptive.sampling import completions
from jaxmaxq.search.records import MOST_SITUATIONS

pytestmark = pytest.mark.xdist_group("depot")

CELLS = 10  # so that a set of nodes takes two words
EVENTS = {"holding": lambda s: s.holding, "alarm": lambda s: s.alarm, "far": lambda s: s.cell > 4}
VIEWS = [depot.View(*x) for x in product(range(depot.LENGTH), (0, 1), (False, True))]


def available_at(model, masks, observations):
    """[observations, masks]"""

    def one(mask, observation):
        reading = model.read(model.packing.pack(observation), model.sight(mask))
        return find_available(model, adjacency_of(model, mask), reading)

    both = jax.vmap(jax.vmap(one, (0, None)), (None, 0))
    return jax.device_get(jax.jit(both, compiler_options=UNOPTIMIZED)(masks, stack(observations)))


def remembered(words):
    """From [R, any, words]."""
    return remember(np.zeros((len(words), MOST_SITUATIONS, words.shape[-1]), np.uint32), words)


class Case:
    """Hierarchies of the errands task, many of them close relatives, and places to judge at."""

    def __init__(self, discovers):
        task, rng = errands.make_task(CELLS), np.random.default_rng(0)
        if discovers:
            leaves = [task.graph.subtasks[task.graph.slot(x)] for x in ("left", "right", "grab")]
            subtasks = jaxmaxq.discover(
                leaves, EVENTS, task.subtasks[0].inputs, slots=3, evolves_inputs=True
            )
            task = replace(task, subtasks=subtasks)
        self.model, self.graph = Model(task), task.graph
        places = list(product(range(CELLS), range(CELLS), (False, True), (False, True)))
        self.places = [Place(*places[k], 0) for k in rng.permutation(len(places))[:100]]
        first = np.repeat(sample(self.graph, 60, densest=0.5), 3, axis=0)
        self.masks = mutate(self.graph, first, rng.random((180, 3 + completions(self.graph))))
        self.options = available_at(self.model, self.masks, self.places)
        self.words = self.options.situation[:, 0]
        _, distinct = np.unique(self.words, axis=0, return_index=True)
        self.places_that_differ = [self.places[k] for k in distinct]

    def situations(self, runs=1):
        words = remembered(np.tile(self.words, (runs, 1, 1)))
        return Situations(self.graph, self.model.nodes, words)

    def plainly(self, mask):
        """For each place: the leaves that can act, and the choices that decide among them."""
        hierarchy = self.graph.hierarchy(mask)
        subtasks = errands.plain_subtasks(CELLS)
        if self.graph.genes.discovered:
            subtasks |= {label: plain_blank(label) for label in hierarchy}
        learner, root = (
            RecursiveMaxQ(subtasks, errands.BINDINGS, hierarchy, 0),
            next(iter(hierarchy)),
        )
        slots, found = {label: k for k, label in enumerate(self.graph.labels(mask))}, []

        def visit(call, leaves, choices):
            if call[0] not in hierarchy:
                return leaves.add(call)
            children = learner.choices(call)
            if len(children) > 1:
                edges = [(slots[x.partition("(")[0]], x.partition("(")[2]) for x in children]
                choices.add((slots[call[0]], call[1], *edges))
            for child in children:
                visit(learner.callee(call, child, learner.s), leaves, choices)
            return None

        for learner.s in self.places_that_differ:
            visit((root, ROOT[1]), leaves := set(), choices := set())
            found.append((frozenset(leaves), frozenset(choices if len(leaves) > 1 else ())))
        return tuple(found)


def plain_blank(label):
    """From the words alone."""
    head, _, until = f" {label.split(' #')[0].split(' seeing ')[0]}".partition(" until ")
    during = head.partition(" while ")[2]

    def holds(text, s):
        literals = filter(None, text.split(" and "))
        return all(EVENTS[x.removeprefix("not ")](s) != x.startswith("not ") for x in literals)

    goal = (lambda s, t: holds(until, s)) if until else None
    return Subtask(None, goal=goal, failure=lambda s, t: not holds(during, s))


@cache
def case_of(name):
    return Case(discovers=name == "blanks")


@pytest.fixture(params=["arguments", "blanks"])
def case(request):
    return case_of(request.param)


def groups(keys):
    found = defaultdict(set)
    for k, key in enumerate(keys):
        found[key].add(k)
    return {frozenset(members) for members in found.values()}


def test_a_situation_does_not_depend_on_the_hierarchy(case):
    assert (case.options.situation == case.words[:, None]).all()


def test_the_root_can_run_wherever_the_learner_finds_that_it_can(case):
    one_each = Situations(case.graph, case.model.nodes, remembered(case.words[:, None]))
    functional = one_each.behaviour(np.tile(case.masks, (len(case.words), 1, 1))).functional
    np.testing.assert_array_equal(functional, case.options.runnable[..., 0] & 1)
    assert 0.2 < functional.mean() < 0.95


def test_choices_and_signatures_are_those_of_a_plain_recursion(case):
    known = pick(case.situations().behaviour(case.masks[None]), 0)
    plain = list(map(case.plainly, case.masks))
    assert known.functional.tolist() == [all(leaves for leaves, _ in own) for own in plain]
    extra = [np.mean([sum(len(x) - 3 for x in choices) for _, choices in own]) for own in plain]
    np.testing.assert_allclose(known.choices, extra)

    alike, plainly_alike = groups(known.signature.tolist()), groups(plain)
    assert any(len(np.unique(case.masks[list(group)], axis=0)) > 1 for group in alike)
    if not case.graph.genes.discovered:
        assert alike == plainly_alike
    for group in plainly_alike:  # where there is a choice, genes that bear on learning count too
        parts = [own for own in alike if own & group]
        assert set().union(*parts) == group
        assert len(parts) == 1 or known.choices[min(group)] > 0


def test_genes_count_only_where_there_is_something_to_learn():
    case = case_of("blanks")

    def differ(*hierarchies):
        masks = np.array([[case.graph.mask(x) for x in hierarchies]])
        return len(set(case.situations().behaviour(masks).signature[0])) > 1

    def under(label, *children):
        return {"root": [label], label: list(children)}

    assert differ({"root": ["left", "right"]}, {"root seeing cell": ["left", "right"]})
    assert not differ({"root": ["left"]}, {"root seeing cell": ["left"]})
    assert differ(*(under(x, "left", "right") for x in ("until far", "while not far")))
    assert not differ(*(under(x, "left") for x in ("until far", "while not far")))


def test_a_runs_signatures_do_not_depend_on_how_much_the_others_have_met():
    case = case_of("arguments")
    assert len(case.places_that_differ) > 64
    few = case.words * (np.arange(len(case.words)) < 9)[:, None].astype(np.uint32)
    alone, together = (
        Situations(case.graph, case.model.nodes, remembered(np.stack(words))).behaviour(
            np.stack([case.masks] * len(words))
        )
        for words in ([few], [few, case.words])
    )
    jax.tree.map(np.testing.assert_array_equal, pick(alone, 0), pick(together, 0))


@pytest.mark.parametrize("values", [3, 20])
def test_each_new_situation_is_remembered_once_while_there_is_room(values):
    rng, expected = np.random.default_rng(0), [{}, {}]
    known = np.zeros((2, MOST_SITUATIONS, 2), np.uint32)
    for _ in range(5):
        met = rng.integers(values, size=(2, 50, 2), dtype=np.uint32)
        known = remember(known, met)
        for own, rows, order in zip(known.tolist(), met.tolist(), expected, strict=True):
            order |= dict.fromkeys(tuple(row) for row in rows if any(row))
            assert list(map(tuple, own)) == [*order, *[(0, 0)] * len(own)][:MOST_SITUATIONS]


@cache
def in_the_depot(make):
    """The model, and the situation at each of `VIEWS`."""
    model = depot.model_of(make())
    return model, available_at(model, sample(model.graph, 1), VIEWS).situation[:, 0]


@pytest.mark.parametrize(
    ("make", "solution"), [(depot.designed, depot.BY_HAND), (depot.discovered, depot.FROM_EVENTS)]
)
def test_with_one_signature_and_no_choices_hierarchies_live_the_same_life(make, solution):
    (model, words), rng = in_the_depot(make), np.random.default_rng(0)
    graph, situations = model.graph, Situations(model.graph, model.nodes, remembered(words[None]))
    masks = np.tile(graph.mask(solution), (3000, 1))
    for _ in range(3):
        masks = mutate(graph, masks, rng.random((len(masks), 3 + completions(graph))))
    masks = rng.permutation(np.unique(masks, axis=0))
    known = pick(situations.behaviour(masks[None]), 0)
    chosen = np.flatnonzero(known.functional & (known.choices == 0))[:150]
    tally = depot.live(model, depot.jobs_for(model, masks[chosen], trials=8))[0].tally
    lives = list(zip(*(x.tolist() for x in tally), strict=True))
    alike = groups(known.signature[chosen].tolist())
    assert tally.functional.all()
    assert all(len({lives[k] for k in group}) == 1 for group in alike)
    assert len({lives[min(group)] for group in alike if len(group) > 1}) > 1


def test_a_lifetime_notes_the_edges_and_situations_of_its_steps():
    (model, words), graph = in_the_depot(depot.designed), depot.designed().graph
    masks = [np.ones(graph.width, bool), graph.mask(depot.BY_HAND), *sample(graph, 6)]
    jobs = depot.jobs_for(model, masks, trials=6, seeds=range(len(masks)))
    scores, _ = depot.live(model, jobs)
    newborn, missed, total = model.newborn(jax.random.key(0), 1.0), 0, 0
    for k in np.flatnonzero(scores.tally.functional):
        uses, met = defaultdict(int), set()
        for trial in watch(model, pick(jobs, k), newborn):
            for tick in (pick(trial, t) for t in range(trial.steps)):
                met.add(tuple(words[VIEWS.index(tuple(tick.observation))]))
                path = [(graph.names[model.nodes.slot[n]], n) for n in tick.nodes if n >= 0]
                for (parent, _), (child, node) in pairwise(path):
                    to_end = node == model.nodes.of(graph.slot("go"))[depot.END]
                    way = {"go": "(end)" if to_end else "(shelf)", "toward": "(same)"}
                    uses[parent, child + way.get(child, "")] += 1
        usage = pick(scores.usage, k)
        assert usage.uses.tolist() == [uses[graph.names[e.parent], e.name] for e in graph.edges]
        noted = {tuple(row) for row in usage.situations[:-1] if row.any()}
        assert noted <= met
        missed, total = missed + len(met - noted), total + len(met)
    assert missed < 0.15 * total  # two may share a row of the table


def test_the_situation_in_which_a_root_gets_stuck_is_noted():
    model, _ = in_the_depot(depot.designed)
    stuck = model.graph.mask({"root": ["fetch"], "fetch": ["left"]})
    scores, _ = depot.live(model, depot.jobs_for(model, [stuck] * 4, trials=2, seeds=range(4)))
    met = remembered(scores.usage.situations[:, :-1].reshape(1, -1, sum(model.nodes.situation)))
    assert not Situations(model.graph, model.nodes, met).behaviour(stuck[None, None]).functional


def prune(case, masks, used=True):
    used = np.broadcast_to(used, (len(masks), len(case.graph.edges)))
    return pruned(case.graph, case.situations(len(masks)), masks, used)


def test_pruning_keeps_the_behaviour_and_leaves_no_edge_that_could_go(case):
    graph, behaviour = case.graph, case.situations().behaviour
    masks = case.masks[behaviour(case.masks[None]).functional[0]][:24]
    lean = prune(case, masks)
    assert lean.sum() < masks.sum()
    for before, after in zip(masks, lean, strict=True):
        assert case.plainly(after) == case.plainly(before)
        assert not graph.childless(after).any() and (graph.prune(after) == after).all()
        less = graph.prune(after & ~np.eye(graph.width, dtype=bool))[np.flatnonzero(after)]
        signatures = behaviour(np.vstack([after, less])[None]).signature[0]
        assert signatures[0] not in signatures[1:][~graph.childless(less).any(1)]
    np.testing.assert_array_equal(prune(case, masks[:1]), lean[:1])


def pruning_of(subtasks):
    """A function that prunes a hierarchy of a depot with those subtasks."""
    model = Model(depot.task_of(subtasks))
    words = available_at(model, sample(model.graph, 1), VIEWS).situation[None, :, 0]
    graph, situations = model.graph, Situations(model.graph, model.nodes, remembered(words))

    def prune(hierarchy, unused=()):
        used = np.array([[(graph.names[e.parent], e.name) not in unused for e in graph.edges]])
        return graph.hierarchy(pruned(graph, situations, graph.mask(hierarchy)[None], used)[0])

    return prune


def test_pruning_drops_what_was_never_used_unless_the_root_could_then_get_stuck():
    prune = pruning_of(depot.designed().subtasks)
    bloated = depot.BY_HAND | {"fetch": ["left", "wait"], "bring": ["right", "go(end)"]}
    bloated["go"] = ["left"]
    unused = [("fetch", "wait"), ("bring", "go(end)"), ("go", "left")]
    assert prune(bloated, unused) == depot.BY_HAND
    assert prune(bloated) == bloated
    assert prune(depot.BY_HAND, [("root", "bring"), ("bring", "right")]) == depot.BY_HAND
    needless = {"root": ["fetch", "bring"], "fetch": ["right"], "bring": ["go(end)", "right"]}
    assert len(prune(needless | {"go": ["right"]}).edges) <= 4


def test_pruning_keeps_an_unused_edge_below_a_choice_for_as_long_as_that_choice_stays():
    deep = {"root": ["outer", "wait"], "outer": ["inner"], "inner": ["left", "right"]}
    subtasks = [Composite("root"), Composite("outer", parents=["root"])]
    subtasks += [Composite("inner", parents=["outer"]), Action("wait", 2, parents=["root"])]
    subtasks += [Action(name, k, parents=["inner"]) for k, name in enumerate(deep["inner"])]
    prune = pruning_of(subtasks)
    assert prune(deep, [("inner", "left")]) == deep
    assert prune(deep, [("inner", "left"), ("root", "wait")])["inner"] == ("right",)


def test_pruning_stops_where_dissolving_a_shared_subtask_would_add_edges():
    callers = ["fetch", "bring"]
    leaf = partial(Action, action=1, parents=[*callers, "walk"])
    prune = pruning_of(
        [
            Composite("root"),
            Composite("fetch", parents=["root"], goal=lambda s: s.holding),
            Composite("bring", parents=["root"], failure=lambda s: ~s.holding),
            Composite("walk", parents=callers, goal=lambda s: s.cell == 0),
            *(leaf(f"from_{k}", active=lambda s, k=k: s.cell == k + 1) for k in range(4)),
            *(Action(f"{x}_turn", 1, parents=[x], active=lambda s: s.cell == 0) for x in callers),
        ]
    )
    shared = {"root": callers, "walk": [f"from_{k}" for k in range(4)]}
    shared |= {name: ["walk", f"{name}_turn"] for name in callers}
    assert prune(shared) == shared
