"""Blanks and hidden inputs, against the designed subtasks that they stand for."""

import re
from dataclasses import replace

import chex
import depot
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from depot import CELL, EVENTS, FROM_EVENTS, HOLDING, MOVES, discovered, sample

import jaxmaxq
from jaxmaxq import RBF, Composite, Continuous, Discrete, Network, Table, UserError
from jaxmaxq.approximators.hiding import Sight, hideable
from jaxmaxq.maxq import block
from jaxmaxq.maxq.model import Model
from jaxmaxq.runs.hierarchies import as_hierarchy
from jaxmaxq.task.graph import Graph

GRAPH = discovered().graph
UPPER, LOWER = "until holding and not inside seeing load", "while inside seeing cell"
NESTED = {
    "root": [UPPER, LOWER, "left", "right"],
    UPPER: [LOWER, "left", "right"],
    LOWER: ["left", "right"],
}


def fails_with(message):
    return pytest.raises(UserError, match=re.escape(message))


@pytest.fixture(scope="module", autouse=True)
def traces():
    """The model of each trace of the lifetime."""
    models, live = [], block.live
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(block, "live", lambda model, *x: models.append(model) or live(model, *x))
        yield models


def test_a_blank_learns_exactly_what_the_same_designed_composite_does():
    names = GRAPH.names[:3]
    twin = depot.task_of(
        [
            Composite("root", inputs=[CELL, HOLDING]),
            Composite(
                names[1],
                parents=names[:1],
                inputs=[HOLDING],
                goal=lambda s: s.holding & (s.cell >= 2),
            ),
            Composite(names[2], parents=names[:2], inputs=[CELL], failure=lambda s: s.cell >= 2),
            *(replace(move, parents=names) for move in MOVES),
        ]
    )
    mask, outcomes = GRAPH.mask(NESTED), []
    for task in (discovered(), twin):
        model = Model(task)
        jobs = depot.jobs_for(model, [mask[: task.graph.width]] * 4, trials=30, seeds=range(4))
        outcomes.append(depot.live(model, jobs))
    (scores, memory), (twin_scores, twin_memory) = outcomes
    chex.assert_trees_all_equal(scores.tally, twin_scores.tally)
    np.testing.assert_array_equal(scores.usage.uses, twin_scores.usage.uses)
    np.testing.assert_array_equal(memory.beta, twin_memory.beta)
    assert (scores.usage.uses > 0).tolist() == [mask[: len(GRAPH.edges)].tolist()] * 4

    for slot, seen in enumerate([np.s_[:], np.s_[:, 0], np.s_[:, :, 0]]):
        own, theirs = (jax.tree.leaves(x.weights[slot]) for x in (memory, twin_memory))
        for table, expected in zip(own, theirs, strict=True):
            table = table.reshape(4, depot.LENGTH, 2, -1)
            np.testing.assert_array_equal(table[seen].ravel(), expected.ravel())
            assert np.count_nonzero(table) == np.count_nonzero(expected) > 0


def test_lanes_side_by_side_live_the_lives_of_one_lane():
    model = Model(discovered())
    masks = [*map(GRAPH.mask, [NESTED, FROM_EVENTS, under("until holding")]), *sample(GRAPH, 9)]
    jobs = depot.jobs_for(model, masks, trials=50, seeds=range(12))
    jobs = jobs._replace(allowance=np.arange(12, dtype=np.int32) * 40 + 100)
    alone, together = (depot.live(model, jobs, lanes) for lanes in (1, 3))
    assert set(alone[0].tally.functional) == {True, False}
    alone, together = (
        (scores.tally, scores.usage.uses, scores.usage.situations[:, :-1], memory)
        for scores, memory in (alone, together)
    )
    chex.assert_trees_all_close(alone, together, rtol=1e-4, atol=1e-5)


def test_evolution_builds_subtasks_that_solve_the_task_without_recompiling(traces, tmp_path):
    task = discovered()
    result = depot.evolve(task, runs=2, evolution={"max_env_steps": 60_000})
    blind = depot.evolve(task, hierarchy={"root seeing nothing": ["left", "right"]})
    by_hand = depot.evolve(task, hierarchy=FROM_EVENTS, evaluation={"repeats": 16})
    assert blind.best.heldout_return < 1.5 * by_hand.best.heldout_return
    for run in result.runs:
        assert run.heldout_return > 1.2 * by_hand.best.heldout_return
    assert (
        1 <= sum(model.task is task and model.robust for model in traces) <= 2
    )  # for one lane and for three

    result.best.hierarchy.save(file := tmp_path / "champion.yaml")
    assert depot.evolve(task, hierarchy=str(file)).best.hierarchy == result.best.hierarchy


def test_a_stored_discovery_resumes_and_acts_by_its_conditions(tmp_path, monkeypatch):
    monkeypatch.setattr("jaxmaxq.runs.training._write_report", lambda *_: None)
    task, settings = discovered(), {"evolution.initial": [NESTED], "evolution.population": 6}
    depot.evolve(task, out=tmp_path, **settings, **{"evolution.generations": 2})
    settings["evolution.generations"] = 4
    resumed = depot.evolve(task, out=tmp_path, resume=True, **settings)
    assert resumed.runs == depot.evolve(task, **settings).runs

    with pytest.warns(UserWarning, match="afresh: root, blank_1, blank_2"):
        policy = depot.evolve(task, hierarchy=FROM_EVENTS, reuse={"weights": tmp_path}).policy()
    assert [policy.act(depot.View(1, 0, holding)) for holding in (False, True)] == [-1, 1]
    assert policy.running == ["root", "while holding", "right"]
    with fails_with("only leaves can be reused"):
        depot.evolve(task, reuse={"weights": tmp_path, "frozen": "blank_1"})


LEVEL, FLAG = Discrete("level", lambda o: o[0], 3), Discrete("flag", lambda o: o[1] > 0, 2)
X = Continuous("x", lambda o: o[2:4], low=0, high=2, size=2)
Y = Continuous("y", lambda o: o[4], low=0, high=2, known=lambda o: o[0] > 0)


def lessons(function, observations):
    """The first output's value at each observation, after an update at each."""

    def one(weights, lesson):
        observation, target = lesson
        weights = function.update(weights, observation, 0, 0, target, 0.5)
        return weights, function.value(weights, observation, 0)(0)

    targets = np.random.default_rng(1).normal(size=len(jax.tree.leaves(observations)[0]))
    return jax.lax.scan(one, function.init(jax.random.key(0)), (observations, targets))[1]


def observed(seed):
    rng = np.random.default_rng(seed)
    return np.hstack([rng.integers(3, size=(40, 2)), rng.uniform(0, 2, (40, 3))], dtype=np.float32)


def hiding(approximator, inputs):
    function = approximator.build([hideable(x, k) for k, x in enumerate(inputs)], 2)
    return jax.jit(lambda seen, hidden: lessons(function, Sight(seen, jnp.tile(hidden, (40, 1)))))


@pytest.mark.parametrize(
    ("approximator", "inputs"),
    [(Table(), [LEVEL, FLAG]), (RBF(3), [X, FLAG, Y])],
    ids=["table", "rbf"],
)
def test_a_hidden_input_is_as_good_as_absent(approximator, inputs):
    learn = hiding(approximator, inputs)
    for hidden in np.eye(len(inputs), dtype=bool):
        seen = [x for x, flag in zip(inputs, hidden, strict=True) if not flag]
        expected = lessons(approximator.build(seen, 2), observed(0))
        np.testing.assert_allclose(learn(observed(0), hidden), expected, atol=1e-5)


def test_a_network_learns_nothing_from_a_hidden_input():
    """Its first weights depend on its width, so no narrower network would be the same."""
    learn = hiding(Network([4]), [LEVEL, X])
    for hidden, columns in [([True, False], [0]), ([False, True], [2, 3])]:
        other = observed(0)
        other[:, columns] = observed(1)[:, columns]
        hidden = np.array(hidden)
        np.testing.assert_array_equal(learn(other, hidden), learn(observed(0), hidden))
        assert (learn(other, ~hidden) != learn(observed(0), ~hidden)).any()


def test_labels_say_what_a_mask_holds():
    mask, genes = GRAPH.mask(NESTED), GRAPH.genes
    # While and until: holding, inside, not holding, not inside.
    assert mask[genes.conditions].astype(int).tolist() == [
        [[0, 0, 0, 0], [1, 0, 0, 1]],
        [[0, 1, 0, 0], [0, 0, 0, 0]],
    ]
    assert [mask[x].astype(int).tolist() for x in genes.hidden.values()] == [[0, 0], [1, 0], [0, 1]]
    assert GRAPH.hierarchy(mask) == NESTED
    assert (GRAPH.mask(dict(reversed(NESTED.items()))) == mask).all()


def test_any_hierarchy_reads_back_from_its_words(tmp_path):
    task = depot.task_of(
        jaxmaxq.discover(MOVES, {"a": EVENTS["inside"]}, [CELL], slots=4, evolves_inputs=True)
    )
    masks = sample(task.graph, 60)
    masks[::7, task.graph.genes.conditions[0]] = False
    hierarchies = list(map(task.graph.hierarchy, masks))
    for mask, hierarchy in zip(masks, hierarchies, strict=True):
        again = task.graph.mask(hierarchy)
        assert again.sum() == mask.sum() and task.graph.hierarchy(again) == hierarchy
        hierarchy.save(tmp_path / "h.yaml")
        assert as_hierarchy(task, str(tmp_path / "h.yaml"), "hierarchy") == hierarchy
    text = str(hierarchies)
    assert all(word in text for word in (" #2", "always", "seeing nothing", "while not a until"))


def test_a_designed_composite_may_evolve_its_inputs_whatever_its_name():
    name = "go until there"
    graph = Graph(
        [
            Composite("root", inputs=[CELL]),
            Composite(name, parents=["root"], inputs=[CELL, HOLDING], evolves_inputs=True),
            replace(MOVES[0], parents=[name]),
        ]
    )
    for label in (name, f"{name} seeing load"):
        hierarchy = {"root": [label], label: ["left"]}
        assert graph.hierarchy(graph.mask(hierarchy)) == hierarchy
    with fails_with("the inputs of this subtask do not evolve"):
        graph.mask({"root seeing cell": [name], name: ["left"]})


def under(*labels):
    return {"root": list(labels)} | {label: ["left"] for label in labels}


@pytest.mark.parametrize(
    ("hierarchy", "message"),
    [
        (under("until holdin"), "there is no event 'holdin'. Did you mean 'holding'?"),
        (under("until holding or inside"), "there is no event 'holding or inside'"),
        (under("always seeing cel"), "there is no input 'cel'. Did you mean 'cell'?"),
        (under("until"), "expected each clause at most once"),
        (under("always holding"), "expected each clause at most once"),
        (under("until holding until inside"), "expected each clause at most once"),
        (under("always", "until inside", "until holding"), "3 subtasks, and the task has 2 slots"),
        (under("fetch"), "There is no subtask 'fetch'"),
        ({"root": ["until inside"]}, "gives 'until inside' no children"),
        ({"root": ["left"], "always": ["left"]}, "Nothing in the hierarchy leads to 'always'"),
        ({"root": ["always"], "always": ["always"]}, "'always' cannot call 'always'"),
        ({"root": ["left"], "root seeing cell": ["left"]}, "one composite twice"),
        ({"root seeing cell until inside": ["left"]}, "conditions of this subtask do not evolve"),
    ],
)
def test_a_wrong_label_is_explained(hierarchy, message):
    with fails_with(message):
        as_hierarchy(discovered(), hierarchy, "hierarchy")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"slots": 0}, "`slots` must be a whole number from 1"),
        ({"events": {}}, "`events` must map"),
        ({"events": list(EVENTS.values())}, "`events` must map"),
        ({"events": {"door open": EVENTS["inside"]}}, "'door open' cannot name an event"),
        ({"events": {"until": EVENTS["inside"]}}, "'until' cannot name an event"),
        ({"events": {"open": None}}, "The event 'open' must be a function"),
        ({"events": {"near": lambda s: s.cell / 2}}, "The event 'near' of"),
        (
            {"inputs": [CELL, replace(HOLDING, name="cell")], "evolves_inputs": True},
            "Two inputs that evolve are named",
        ),
        ({"inputs": CELL}, "must be a list of Discrete and Continuous"),
        ({"inputs": ["cell"]}, "must be a list of Discrete and Continuous"),
        ({"leaves": []}, "`leaves` must list at least one"),
        ({"leaves": [Composite("fetch")]}, "not an Action, a Controller or a Skill"),
        ({"leaves": [replace(MOVES[0], name="always")]}, "'always' reads as a condition"),
    ],
)
def test_wrong_leaves_events_and_inputs_are_explained(changes, message):
    with fails_with(message):
        subtasks = jaxmaxq.discover(**{"leaves": MOVES, "events": EVENTS} | changes)
        jaxmaxq.check_task(depot.task_of(subtasks))
