"""A champion that is loaded from its folder."""

from collections import namedtuple
from dataclasses import replace

import numpy as np
import pytest
from hallway import make_task

import jaxmaxq
from jaxmaxq import UserError, load_policy

pytestmark = pytest.mark.xdist_group("hallway")

NO_KEY, KEY = {"cell": 2, "key": False}, {"cell": 2, "key": True}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Run 0 learns nothing, and run 1 learns well."""
    settings = {"hierarchy": "learned", "learning": {"alpha": [0.0, 0.5], "epsilon": 0.5}}
    out = tmp_path_factory.mktemp("policy")
    return jaxmaxq.evolve("hallway:make_task", out=out, progress=False, **settings).folder


def test_the_best_run_is_loaded_unless_another_is_named(folder):
    assert load_policy(folder).act(KEY) == load_policy(folder, 1).act(KEY) == 1
    assert load_policy(folder, 0).act(KEY) == -1
    with pytest.raises(UserError, match="no run 2"):
        load_policy(folder, 2)


def test_it_takes_and_gives_python_numbers_and_tells_what_runs(folder):
    policy = load_policy(folder)
    assert policy.running == []
    assert type(policy.act(NO_KEY)) is int
    assert policy.running == ["root", "fetch", "left"]
    policy.act(KEY)
    assert policy.running == ["root", "leave", "right"]
    policy.reset()
    assert policy.running == []


def test_it_explores_only_if_asked_and_then_by_its_seed(folder):
    def actions(**options):
        policy = load_policy(folder, **options)
        return [policy.act(NO_KEY) for _ in range(60)]

    assert set(actions()) == {-1}
    assert actions(greedy=False) == actions(greedy=False) != actions(greedy=False, seed=1)


def test_an_observations_fields_are_matched_by_name_whatever_holds_them(folder):
    policy, Backwards = load_policy(folder), namedtuple("Backwards", ["key", "cell"])
    assert policy.observation == {"cell": "int32[]", "key": "bool[]"}
    assert policy.act(Backwards(False, 2)) == -1
    assert policy.act({"key": np.array([1]), "cell": [2]}) == 1


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        (None, "Expected an observation like"),
        ({"cell": 2}, "Expected an observation like"),
        ({"cell": "two", "key": False}, "Expected an observation like"),
        (3, "Expected an observation like"),
        (({"cell": 2, "key": False}, {}), "Expected an observation like"),
        ({"cell": [1, 2], "key": False}, "Expected an observation like"),
    ],
)
def test_an_observation_of_another_shape_is_refused(folder, observation, message):
    with pytest.raises(UserError, match=message):
        load_policy(folder).act(observation)


def test_it_takes_any_leaf_where_its_hierarchy_has_none_and_says_so_where_the_task_has_none():
    stuck = {"root": ["fetch"], "fetch": ["left"]}
    result = jaxmaxq.evolve(make_task(), hierarchy=stuck, progress=False)
    policy, taken = result.policy(), set()
    for _ in range(40):
        policy.act(KEY)
        taken.add(tuple(policy.running))
    assert taken == {("root", leaf) for leaf in ("left", "right", "rule", "onward")}
    subtasks = make_task().subtasks
    leaves = [replace(leaf, active=lambda o: ~o["key"]) for leaf in subtasks[3:]]
    with pytest.raises(UserError, match="No leaf"):
        result.policy(task=replace(make_task(), subtasks=subtasks[:3] + leaves)).act(KEY)


def test_a_task_that_was_an_object_is_passed_again(tmp_path):
    jaxmaxq.evolve(make_task(), hierarchy="learned", out=tmp_path, progress=False)
    with pytest.raises(UserError, match="task="):
        load_policy(tmp_path)
    assert load_policy(tmp_path, task=make_task()).act(KEY) == 1
