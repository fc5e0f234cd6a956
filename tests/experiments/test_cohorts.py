"""The experiments on a user's task: a corridor, where walking takes a step for each cell."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxmaxq
from jaxmaxq import Action, Composite, Discrete, Environment, Task, UserError
from jaxmaxq.experiments import (
    Cohort,
    Evolved,
    cross_test,
    learning_curve,
    runnable_leaves,
    score,
    trace,
)

LIMIT, WALKING, STUCK = 60, {"root": ["walk"]}, {"root": ["start"], "start": ["walk"]}


def step(length, key, cell, stride):
    slip = (stride < 0) & jax.random.bernoulli(key)
    cell = jnp.maximum(cell + stride - slip, 0)
    return cell, cell, -1.0, cell >= length


CELL = [Discrete("cell", lambda cell: cell, 9)]
TASK = Task(
    Environment(lambda length, key: (jnp.int32(0), jnp.int32(0)), step, LIMIT, np.int32(5)),
    [
        Composite("root", inputs=CELL),
        Composite("start", parents=["root"], goal=lambda cell: cell >= 2, inputs=CELL),
        Action("walk", 1, parents=["root", "start"]),
        Action("back", -1, parents=["root", "start"]),
    ],
    fitness="steps",
)


def start(hierarchy):
    return Cohort.start(TASK, hierarchy, runs=2)


@pytest.fixture(scope="module")
def evolved(tmp_path_factory):
    """With a single hierarchy to inherit, all that the generations add is learning."""
    folder = tmp_path_factory.mktemp("run")
    evolution = {"population": 4, "elites": 4, "initial": ["flat"] * 4, "trials": 4}
    evolution |= {"generations": 12, "stop_when_converged": False}
    slowly = {"evolution": evolution, "learning": {"advantage": 0}}
    result = jaxmaxq.evolve(TASK, method="paper", out=folder, runs=2, progress=False, **slowly)
    return Evolved(folder, TASK), result


def test_cross_test_scores_each_cohort_in_each_world():
    cohorts = {"short": start(WALKING), "long": start(STUCK).moved_to(np.int32(8))}
    scores = cross_test(cohorts, repeats=3)
    assert {pair: np.unique(x).tolist() for pair, x in scores.items()} == {
        ("short", "short"): [5],
        ("short", "long"): [8],
        ("long", "short"): [LIMIT],
        ("long", "long"): [LIMIT],
    }
    assert scores["short", "long"].shape == (2, 1, 3)


def test_inherited_weights_beat_reset_ones_where_there_is_something_to_learn(evolved):
    best = evolved[0].best_half()
    assert score(best).mean() < 0.7 * score(best.reset()).mean()
    assert (score(evolved[0].founders()) == score(best.reset())).all()


def test_the_best_half_begins_with_the_champion(evolved):
    history, champions = evolved[0].history, evolved[0].best_half().champions()
    assert history.scores.shape == (2, 12, 2)
    assert (history.scores[..., 0] <= history.scores[..., 1]).all()
    assert [champions.hierarchy(k) for k in (0, 1)] == [run.hierarchy for run in evolved[1].runs]


def test_a_learning_curve_keeps_what_it_learns_and_leaves_the_cohort_alone():
    cohort = start("flat")
    curve = learning_curve(cohort, 100, 10)
    assert curve.shape == (2, 1, 10)
    assert curve[..., 0].mean() > 7.5 and curve[..., -1].mean() < 6
    assert (learning_curve(cohort, 100, 10) == curve).all()


def test_a_trace_shows_the_lifetime_that_was_scored():
    cohort = start("flat")
    trials = trace(cohort, run=1)
    assert len(trials) == 8
    assert np.mean([len(trial.leaves) for trial in trials]) == score(cohort, 1)[1, 0, 0]
    for states, observations, leaves in trials:
        assert states[0] == 0 and (states == observations).all()
        assert ((np.diff(states, append=5) == 1) == (leaves == "walk")).all()


@pytest.mark.parametrize(
    ("hierarchy", "counts"),
    [
        (STUCK, [1, 0]),
        ({"root": ["start", "walk"], "start": ["walk"]}, [1, 1]),
        ({"root": ["start", "walk"], "start": ["back"]}, [2, 1]),
    ],
)
def test_counts_each_primitive_that_can_run_once(hierarchy, counts):
    assert runnable_leaves(start(hierarchy), [0, 3])[0, 0].tolist() == counts


def test_refuses_bad_arguments():
    cohort = start(WALKING)
    with pytest.raises(UserError, match="shape"):
        cohort.moved_to(np.zeros(2))
    with pytest.raises(UserError, match="multiple of block"):
        learning_curve(cohort, 10, 3)
    with pytest.raises(UserError, match="at least 1"):
        score(cohort, 0)
