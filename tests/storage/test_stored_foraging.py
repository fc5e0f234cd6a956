"""Foraging runs that were written in each format."""

import shutil
from pathlib import Path

import pytest
from driving import (
    STORED,
    assert_goes_on,
    rows,
    trained,
)

import jaxmaxq
from jaxmaxq.storage import checkpoints

pytestmark = pytest.mark.xdist_group("foraging")


@pytest.mark.parametrize("number", range(1, checkpoints.FORMAT + 1))
def test_a_stored_foraging_run_of_each_format_keeps_its_skills_and_its_arena(number):
    """Its arena's file is long gone, and it forages well only if its skills' weights read right."""
    run = Path(shutil.copytree(STORED / f"format-{number}" / "foraging", "run"))
    before = rows(run)
    result = trained("--resume", "--out", run, "evolution.generations=2")
    assert "Pretraining" not in result.stderr
    assert_goes_on(run, before, 2)
    assert jaxmaxq.Result.load(run).best.heldout_steps < 600


def test_the_lifetime_score_of_a_stored_champion_is_what_its_version_reported():
    folder = STORED / "format-2" / "foraging"
    found = jaxmaxq.experiments.lifetime_score(jaxmaxq.evaluate_run(folder))
    # Other versions of JAX round differently, and then take other paths.
    assert found == pytest.approx([jaxmaxq.Result.load(folder).best.heldout_steps], rel=0.15)
