"""The genes of blanks and hidden inputs, and the words for them."""

from dataclasses import replace

import depot
import pytest
from depot import CELL, EVENTS, HOLDING, MOVES, NESTED, discovered, sample
from driving import fails_with

import jaxmaxq
from jaxmaxq import Composite
from jaxmaxq.config.hierarchies import as_hierarchy
from jaxmaxq.task.graph import Graph

GRAPH = discovered().graph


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
