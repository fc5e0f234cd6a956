"""Skills are learned once for the same inputs."""

import pytest

import jaxmaxq
from jaxmaxq.engine import pretraining

pytestmark = pytest.mark.xdist_group("foraging")


def test_cached_skills_are_reused_only_for_the_same_inputs(tmp_path, monkeypatch):
    monkeypatch.setattr(pretraining, "cache_folder", lambda: tmp_path)

    def score(**more):
        settings = {"evolution.generations": 0, "evaluation.repeats": 1} | more
        result = jaxmaxq.evolve(hierarchy="reference", progress=False, **settings)
        return result.runs[-1].heldout_steps, {
            path: path.stat().st_ino for path in tmp_path.rglob("*-cache")
        }

    first, files = score()
    assert len(files) == 1
    assert score() == (first, files)
    (file,) = files
    file.write_bytes(bytes(64) + file.read_bytes()[64:])
    again, rewritten = score()
    assert again == first and rewritten != files
    assert len(score(seed=1)[1]) == 2
    assert len(score(**{"learning.leaf_alpha": 0.3})[1]) == 3
