"""Runs that were written in each format."""

import shutil
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest
from driving import (
    CORRIDOR,
    STORED,
    assert_goes_on,
    rows,
    trained,
)

import jaxmaxq
from jaxmaxq import Table
from jaxmaxq.config.request import Request
from jaxmaxq.storage import checkpoints
from jaxmaxq.storage.opening import open_run

pytestmark = pytest.mark.xdist_group("corridor")

FURTHER = "evolution.generations=5"


@pytest.mark.parametrize("number", range(1, checkpoints.FORMAT + 1))
@pytest.mark.usefixtures("reporting")
def test_a_stored_run_of_each_format_resumes(number):
    run = Path(shutil.copytree(STORED / f"format-{number}" / "corridor", "run"))
    setup, snapshot = open_run(run, Request.of("corridor:make_task"))
    (mask,), learner = snapshot.champions()
    assert setup.task.graph.hierarchy(mask) == setup.task.hierarchies["by_hand"]
    # Under the paper's rule a leaf knows what every step costs. Else its caller does, with slips.
    name, cost = ("right", -1) if number < 3 else ("get_key", -1.25)
    slot = setup.task.graph.slot(name)
    own = learner.weights[slot].shaped if number < 3 else learner.weights[slot].unshaped
    subtask, choices = setup.task.graph.subtasks[slot], setup.model.nodes.choices_of(slot)
    function = Table().build(subtask.inputs, int(setup.model.nodes.exists[choices].sum()))
    weights = [jax.tree.leaves(own)[0][0, ..., None]]
    value = function.value(weights, jnp.array([1, 0]), jnp.int32(0))
    assert value(jnp.int32(0)) == pytest.approx(cost, abs=1e-4 if number < 3 else 0.2)

    before = rows(run)
    result = trained("--resume", "--out", run, CORRIDOR, FURTHER)
    assert "damaged" not in result.stderr
    assert_goes_on(run, before, 5)


@pytest.mark.parametrize(("number", "method"), [(1, "paper"), (2, "adaptive")])
def test_an_old_run_goes_on_as_if_unbroken_by_the_rule_that_it_began_with(number, method):
    stored = STORED / f"format-{number}" / "corridor"
    run = Path(shutil.copytree(stored, "run"))
    trained("--resume", "--out", run, CORRIDOR, FURTHER)
    trained(stored / "config.yaml", CORRIDOR, FURTHER, "--out", "whole")
    assert f"method: {method}" in Path("whole", "config.yaml").read_text()
    assert_goes_on(Path("whole"), rows(stored), 5)
    before = len(rows(stored))
    assert rows(run)[before:] == rows(Path("whole"))[before:]
    assert jaxmaxq.Result.load(run).best.greedy is True
