"""Starting from what another run has learned."""

import hallway
import jax
import numpy as np
import pytest
from hallway import make_task

import jaxmaxq
from jaxmaxq import UserError

pytestmark = pytest.mark.xdist_group("hallway")

UNTRAINED = {"generations": 0}


def train(task=None, hierarchy="learned", **settings):
    return jaxmaxq.evolve(task or make_task(), hierarchy=hierarchy, progress=False, **settings)


def weights(result, name):
    """[runs, weights]"""
    slot = result.champions.setup.task.graph.slot(name)
    arrays = jax.tree.leaves(result.champions.learners.weights[slot])
    return np.hstack([x.reshape(len(result.runs), -1) for x in arrays])


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return train(out=tmp_path_factory.mktemp("source"), runs=2, seed=5)


def test_reused_weights_play_well_before_any_training(source):
    assert train(evolution=UNTRAINED).best.heldout_steps == 40
    reused = train(evolution=UNTRAINED, reuse={"weights": source.folder})
    assert reused.best.heldout_steps == pytest.approx(7.5, abs=0.2)


def test_a_run_takes_the_weights_of_its_own_seed_and_other_seeds_take_turns(source):
    reused = train(evolution=UNTRAINED, reuse={"weights": source.folder}, seed=6, runs=2)
    theirs = weights(source, "fetch")
    assert (theirs[0] != theirs[1]).any()
    np.testing.assert_array_equal(weights(reused, "fetch"), theirs[::-1])


def test_on_a_changed_task_frozen_subtasks_stay_and_the_others_learn(source):
    reuse = {"weights": source.folder, "frozen": ["fetch"]}
    changed = train(make_task(door=3), reuse=reuse, seed=5, runs=2)
    np.testing.assert_array_equal(weights(changed, "fetch"), weights(source, "fetch"))
    assert (weights(changed, "leave") != weights(source, "leave")).any()
    assert changed.best.heldout_steps == pytest.approx(5.5, abs=0.2)


def test_crossover_does_not_reset_a_frozen_subtask(source):
    children_only = {"elites": 0, "generations": 6, "population": 4, "initial": ["learned"] * 4}
    reuse = {"weights": source.folder, "frozen": ["fetch"]}
    evolved = train(
        hierarchy=None,
        method="paper",
        evolution=children_only | {"stop_when_converged": False},
        reuse=reuse,
        seed=5,
        runs=2,
    )
    np.testing.assert_array_equal(weights(evolved, "fetch"), weights(source, "fetch"))


@pytest.mark.parametrize("inheritance", ["lamarckian", "darwinian"])
def test_mutation_does_not_reset_a_frozen_subtask(source, inheritance):
    evolved = train(
        hierarchy=None,
        evolution={"generations": 6, "inheritance": inheritance},
        search={"steps": 200},
        reuse={"weights": source.folder, "frozen": ["fetch"]},
        seed=5,
        runs=2,
    )
    np.testing.assert_array_equal(weights(evolved, "fetch"), weights(source, "fetch"))


def test_the_adaptive_searchs_first_population_starts_from_the_reused_weights(source):
    def first_trial(**reuse):
        evolution = jaxmaxq.Evolution(
            make_task(),
            evolution={"initial": ["learned"]},
            search={"steps": 1},
            reuse=reuse,
            runs=8,
        )
        return evolution.evaluate(evolution.ask()).mean_steps[:, 0].mean()

    assert first_trial(weights=source.folder) < 10 < 15 < first_trial()


def test_skills_are_those_of_the_other_run_and_stay_frozen(tmp_path):
    updated = train(make_task(lessons=1), "skilled", out=tmp_path, seed=1)
    borrower = train(hierarchy="skilled", reuse={"skills": tmp_path}, seed=2)
    np.testing.assert_array_equal(weights(borrower, "onward"), weights(updated, "onward"))
    assert (
        weights(train(hierarchy="skilled", seed=2), "onward") != weights(updated, "onward")
    ).any()
    assert borrower.best.heldout_steps == pytest.approx(7.5, abs=0.2)


def test_a_subtask_of_another_shape_starts_afresh_with_a_warning_and_cannot_be_frozen(source):
    task, reuse = make_task(network=True), {"weights": source.folder}
    with pytest.warns(UserWarning, match="afresh: fetch"):
        reused = train(task, evolution=UNTRAINED, reuse=reuse, seed=5, runs=2)
    np.testing.assert_array_equal(weights(reused, "leave"), weights(source, "leave"))
    with pytest.raises(UserError, match="'fetch' has other"):
        train(task, reuse=reuse | {"frozen": "fetch"})


def test_a_subtask_that_the_other_champion_never_ran_cannot_be_frozen(tmp_path):
    train(hierarchy="by_rule", out=tmp_path)
    with pytest.raises(UserError, match="does not hold 'fetch'"):
        train(reuse={"weights": tmp_path, "frozen": "fetch"})


def test_faulty_reuse_is_explained(source, tmp_path):
    for reuse, message in [
        ({"weights": tmp_path}, "reuse.weights"),
        ({"frozen": "fetch"}, "needs reuse.weights"),
        ({"weights": source.folder, "frozen": "fech"}, "Did you mean 'fetch'"),
    ]:
        with pytest.raises(UserError, match=message):
            train(reuse=reuse)


def test_a_controller_acts_without_any_training():
    policy = train(hierarchy=hallway.HIERARCHIES["by_rule"], evolution=UNTRAINED).policy()
    assert [policy.act({"cell": 2, "key": key}) for key in (False, True)] == [-1, 1]
    assert policy.running == ["root", "rule"]
