"""Hierarchies as values, and as settings of the command."""

import csv
import json
import pickle

import hallway
import pytest
from typer.testing import CliRunner

from jaxmaxq import Hierarchy, Result, UserError
from jaxmaxq.__main__ import app

SHARED = Hierarchy({"root": ["go(a)", "put"], "put": ["go(b)", "drop"], "go": ["left", "right"]})


def test_equality_and_hash_ignore_order():
    first, second = (
        Hierarchy({"r": ["a", "b"], "a": ["x"]}),
        Hierarchy({"a": ["x"], "r": ["b", "a"]}),
    )
    assert first == second == {"r": ["a", "b"], "a": ["x"]}
    assert len({first, second}) == 1
    for other in ({"r": ["a"], "a": ["x"]}, {"r": 1}, {"r": "ab", "a": "x"}, "r"):
        assert first != other


def test_it_prints_as_a_tree_that_shows_a_shared_subtask_once():
    assert str(SHARED).splitlines() == [
        "root",
        "├── go(a)",
        "│   ├── left",
        "│   └── right",
        "└── put",
        "    ├── go(b) (as above)",
        "    └── drop",
    ]


def test_a_cycle_prints_too():
    assert str(Hierarchy({"a": ["b"], "b": ["a"]})).splitlines() == [
        "a",
        "└── b",
        "    └── a (as above)",
    ]


def test_it_survives_a_file_a_pickle_and_its_repr(tmp_path):
    SHARED.save(tmp_path / "h.yaml")
    assert Hierarchy.load(tmp_path / "h.yaml").to_dict() == SHARED.to_dict()
    assert pickle.loads(pickle.dumps(SHARED)) == eval(repr(SHARED)) == SHARED


@pytest.mark.parametrize(
    ("hierarchy", "message"),
    [
        (["root"], "maps each composite"),
        ({"root": "left"}, "must be a list"),
        ({"root": ["lift"]}, "Did you mean 'left'"),
        ({"root": ["fetch"], "fetch": ["rule"]}, "'fetch' cannot call 'rule'"),
        ({"root": ["fetch"]}, "gives 'fetch' no children"),
        ({"root": ["left"], "fetch": ["left"]}, "Nothing in the hierarchy leads to 'fetch'"),
        ({"root": ["left"], "left": ["right"]}, "is a leaf"),
        ({}, "gives 'root' no children"),
    ],
)
def test_an_illegal_hierarchy_is_explained(hierarchy, message):
    with pytest.raises(UserError, match=message):
        hallway.make_task().graph.mask(hierarchy)


def command(folder, *settings):
    """The hierarchies of each generation."""
    words = ["train", "task.name=hallway:make_task", *settings, "--out", str(folder)]
    done = CliRunner().invoke(app, words)
    assert done.exit_code == 0, done.output
    generations = {}
    with (folder / "generations.csv").open() as file:
        for row in csv.DictReader(file):
            generations.setdefault(row["generation"], []).append(
                Hierarchy(json.loads(row["hierarchy"]))
            )
    return list(generations.values())


@pytest.mark.parametrize("way", ["name", "file", "mapping"])
def test_the_command_trains_one_fixed_hierarchy(tmp_path, way):
    fixed = Hierarchy(hallway.HIERARCHIES["skilled"])
    fixed.save(tmp_path / "h.yaml")
    inline = "{root: [fetch, onward], fetch: [left]}"
    given = {"name": "skilled", "file": tmp_path / "h.yaml", "mapping": inline}[way]
    assert command(tmp_path / "run", f"hierarchy={given}") == [[fixed]] * 3
    assert Result.load(tmp_path / "run").best.hierarchy == fixed


def test_the_command_seeds_the_first_population(tmp_path):
    first, *_ = command(tmp_path, "evolution.initial=[by_rule, flat, {root: [left]}]")
    flat = {"root": ["left", "right", "rule", "onward"]}
    assert first[:3] == [hallway.HIERARCHIES["by_rule"], flat, {"root": ["left"]}]
    assert len(set(first)) > 8
