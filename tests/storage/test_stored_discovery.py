"""A run on Taxi whose champion has a discovered subtask, as format 2 wrote it."""

import shutil
from pathlib import Path

import pytest
from driving import STORED

import jaxmaxq

pytestmark = pytest.mark.xdist_group("stored_discovery")


@pytest.fixture
def folder():
    return Path(shutil.copytree(STORED / "format-2" / "discovery", "run"))


def test_its_champion_acts_in_every_state_as_the_version_that_trained_it_did(folder):
    policy, actions = jaxmaxq.load_policy(folder), ""
    for state in range(500):
        policy.reset()
        actions += str(policy.act(state))
    assert actions == (folder / "actions.txt").read_text().strip()


def test_it_evaluates_and_reports(folder):
    result = jaxmaxq.evaluate_run(folder)
    assert result.best.hierarchy["while at_destination"] == ("putdown",)
    assert result.best.heldout_return == pytest.approx(7.93, abs=0.2)  # Taxi's optimum
    jaxmaxq.Result.load(folder).report().save("report.html")
    assert "while at_destination" in Path("report.html").read_text(encoding="utf-8")
