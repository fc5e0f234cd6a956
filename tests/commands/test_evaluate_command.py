"""Scoring a stored run again."""

import json

import pytest
from driving import (
    contents,
    evaluate,
    refusal,
)

pytestmark = pytest.mark.xdist_group("corridor")


def test_evaluate_repeats_the_held_out_score_and_changes_nothing(run):
    before = contents(run)
    same = json.loads(evaluate(run, "--json").stdout)
    assert same["runs"] == json.loads((run / "summary.json").read_text())["runs"]
    costly = json.loads(evaluate(run, "--json", "task.reward=-2").stdout)["runs"][0]
    assert costly["heldout_return"] == -2 * costly["heldout_steps"]
    assert contents(run) == before


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("seed=4", "seed is fixed"),
        ("evaluation.repeat=4", "Did you mean 'evaluation.repeats'?"),
        ("learning.alpha=[0.1,0.2]", "one value"),
        ("task.length=40", "do not fit this task:\n  subtask 'root' was"),
    ],
)
def test_evaluate_refuses_what_cannot_change(run, word, message):
    assert message in refusal(evaluate(run, word))


def test_evaluate_needs_a_run():
    assert "nowhere does not exist" in refusal(evaluate("nowhere"))
    assert "holds no run" in refusal(evaluate("."))
