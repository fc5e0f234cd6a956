"""Blanks as they learn and evolve, against the designed subtasks that they stand for."""

from dataclasses import replace

import chex
import depot
import jax
import numpy as np
import pytest
from depot import CELL, FROM_EVENTS, HOLDING, MOVES, NESTED, discovered, sample
from driving import fails_with

from jaxmaxq import Composite
from jaxmaxq.engine import engine

pytestmark = pytest.mark.xdist_group("depot")

GRAPH, BUDGET = discovered().graph, {"max_env_steps": 60_000}


def test_a_discovered_subtask_learns_exactly_what_the_same_designed_composite_does():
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
        model = depot.model_of(task)
        jobs = depot.jobs_for(model, [mask[: task.graph.width]] * 4, trials=30, seeds=range(4))
        outcomes.append(depot.live(model, jobs))
    (scores, learner), (twin_scores, twin_learner) = outcomes
    chex.assert_trees_all_equal(scores.tally, twin_scores.tally)
    np.testing.assert_array_equal(scores.usage.uses, twin_scores.usage.uses)
    np.testing.assert_array_equal(learner.beta, twin_learner.beta)
    assert (scores.usage.uses > 0).tolist() == [mask[: len(GRAPH.edges)].tolist()] * 4

    for slot, seen in enumerate([np.s_[:], np.s_[:, 0], np.s_[:, :, 0]]):
        own, theirs = (jax.tree.leaves(x.weights[slot]) for x in (learner, twin_learner))
        for table, expected in zip(own, theirs, strict=True):
            table = table.reshape(4, depot.LENGTH, 2, -1)
            np.testing.assert_array_equal(table[seen].ravel(), expected.ravel())
            assert np.count_nonzero(table) == np.count_nonzero(expected) > 0


def test_lanes_side_by_side_live_the_lives_of_one_lane():
    model = depot.model_of(discovered())
    masks = [*map(GRAPH.mask, [NESTED, FROM_EVENTS, under("until holding")]), *sample(GRAPH, 9)]
    jobs = depot.jobs_for(model, masks, trials=50, seeds=range(12))
    jobs = jobs._replace(allowance=np.arange(12, dtype=np.int32) * 40 + 100)
    alone, together = (depot.live(model, jobs, lanes) for lanes in (1, 3))
    assert set(alone[0].tally.functional) == {True, False}
    alone, together = (
        (scores.tally, scores.usage.uses, scores.usage.situations[:, :-1], learner)
        for scores, learner in (alone, together)
    )
    chex.assert_trees_all_close(alone, together, rtol=1e-4, atol=1e-5)


def test_evolution_builds_subtasks_that_solve_the_task_without_recompiling(monkeypatch, tmp_path):
    task, compiled, compile_fastest = replace(discovered()), [], engine.compile_fastest
    monkeypatch.setattr(
        engine, "compile_fastest", lambda *a: compiled.append(1) or compile_fastest(*a)
    )
    result = depot.evolve(task, runs=2, evolution=BUDGET)
    blind = depot.evolve(
        task, hierarchy={"root seeing nothing": ["left", "right"]}, evolution=BUDGET
    )
    by_hand = depot.evolve(
        task, hierarchy=FROM_EVENTS, evolution=BUDGET, evaluation={"repeats": 16}
    )
    assert blind.best.heldout_return < 1.5 * by_hand.best.heldout_return
    for run in result.runs:
        assert run.heldout_return > 1.2 * by_hand.best.heldout_return
    assert len(compiled) == 1

    result.best.hierarchy.save(file := tmp_path / "champion.yaml")
    again = depot.evolve(task, hierarchy=str(file), evolution=BUDGET)
    assert again.best.hierarchy == result.best.hierarchy


def test_a_stored_discovery_resumes_and_acts_by_its_conditions(tmp_path):
    task, settings = discovered(), {"evolution.initial": [NESTED], "evolution.population": 6}
    depot.evolve(task, out=tmp_path, **settings, **{"evolution.generations": 2})
    settings["evolution.generations"] = 4
    resumed = depot.evolve(task, out=tmp_path, resume=True, **settings)
    assert resumed.runs == depot.evolve(task, **settings).runs

    with pytest.warns(UserWarning, match="afresh: root, blank_1, blank_2"):
        reuse = {"weights": tmp_path}
        policy = depot.evolve(task, hierarchy=FROM_EVENTS, evolution=BUDGET, reuse=reuse).policy()
    assert [policy.act(depot.View(1, 0, holding)) for holding in (False, True)] == [-1, 1]
    assert policy.running == ["root", "while holding", "right"]
    with fails_with("only leaves can be reused"):
        depot.evolve(task, reuse={"weights": tmp_path, "frozen": "blank_1"})


def under(*labels):
    return {"root": list(labels)} | {label: ["left"] for label in labels}
