"""Hierarchies as values."""

import pickle

import hallway
import pytest

from jaxmaxq import Hierarchy, UserError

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
