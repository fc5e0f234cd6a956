"""Skills are learned once for the same inputs."""

import chex
import hallway
import jax.numpy as jnp
import pytest
from flax import linen

import jaxmaxq
from jaxmaxq import Composite, Lesson, Network, Skill, Task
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


def test_cached_skills_of_any_float_type_come_back_as_they_were_learned(tmp_path, monkeypatch):
    monkeypatch.setattr(pretraining, "cache_folder", lambda: tmp_path)
    network = Network(module=lambda outputs: linen.Dense(outputs, param_dtype=jnp.bfloat16))
    skill = Skill("walk", [-1, 1], parents=["root"], inputs=[hallway.CELL], approximator=network)
    lesson = Lesson({"root": ["walk"]}, trials=3, beta=1.0)
    task = Task(hallway.make_task().environment, [Composite("root"), skill], pretraining=[lesson])

    def weights():
        result = jaxmaxq.evolve(task, evolution={"generations": 0}, progress=False)
        return result.champions.learners

    learned = weights()
    monkeypatch.delattr(pretraining, "_after_lessons")
    chex.assert_trees_all_equal(weights(), learned)
