"""Large tables are updated in place and inherited by the page, and nothing else changes."""

import re
from dataclasses import replace

import chex
import errands
import jax
import numpy as np
import pytest

import jaxmaxq
from jaxmaxq.approximators import grid_group
from jaxmaxq.base.arrays import stack
from jaxmaxq.config.settings import ComputeSettings, LearningSettings
from jaxmaxq.engine import paging
from jaxmaxq.engine.engine import Engine
from jaxmaxq.engine.jobs import draw_keys, make_jobs, make_rates
from jaxmaxq.model.model import Model

ROWS = 6


@pytest.fixture(scope="module")
def engines():
    """For one task: as it is, and with its small tables taken for large."""
    usual = Model(errands.make_task(3), robust=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grid_group, "LARGE", 1)
        patch.setattr(grid_group, "PAGE", 4)
        paged = Model(usual.task, robust=True)
    assert paged.layout.paged and not usual.layout.paged
    return [(model, Engine(model, ComputeSettings(), ROWS)) for model in (usual, paged)]


def newborns(model, engine):
    return engine.store(stack([model.newborn(jax.random.key(0), 1.0)] * ROWS), ROWS)


def jobs_of(model, rng, count, **learning):
    rates = stack([make_rates(model, LearningSettings(**learning))] * count)
    masks = np.ones((count, model.graph.width), bool)
    return make_jobs(model.task.environment, masks, rates, draw_keys(rng, count), trials=2)


def test_any_course_of_learning_and_inheritance_gives_the_weights_of_plain_copies(engines):
    def course(model, engine):
        rng, store, seen = np.random.default_rng(0), newborns(model, engine), []
        for _ in range(25):
            sources = rng.integers(ROWS, size=(ROWS, len(model.graph.subtasks)))
            sources = np.where(rng.random((ROWS, 1)) < 0.5, sources, sources[:, :1])
            heir, rows = store.inherit(sources), rng.permutation(ROWS)[:4]
            scores = engine.run(heir, rows, jobs_of(model, rng, 4), keep=rng.random() < 0.8)
            seen.append(jax.tree.map(np.copy, (scores, store.to_host(), heir.to_host())))
            store = heir if rng.random() < 0.8 else store  # a generation may be dropped
        return seen

    chex.assert_trees_all_equal(*(course(*pair) for pair in engines))


def test_neither_a_lifetime_nor_an_heir_copies_a_table(engines):
    model, engine = engines[1]
    ((table, written),) = model.layout.shapes.weights
    copier = paging._page_copier((1, 1, *table.shape), written.size)
    for program in (engine.program, copier):
        copies = re.findall(r"= f32\[([\d,]+)\]\S* copy\(", program.run.as_text())
        assert table.size not in [np.prod(np.int64(shape.split(","))) for shape in copies]
    store = newborns(model, engine)
    (tables,) = store._large.values()
    place = tables.own[0].array.unsafe_buffer_pointer()
    engine.run(store, np.array([0]), jobs_of(model, np.random.default_rng(0), 1))
    assert tables.own[0].array.unsafe_buffer_pointer() == place
    assert 0 < np.count_nonzero(tables.own[0].stamps) < written.size


def test_values_that_diverge_in_a_large_table_are_noticed(engines):
    model, engine = engines[1]
    jobs = jobs_of(model, np.random.default_rng(0), 2)
    jobs.rates.gamma[1] = np.inf
    assert engine.run(newborns(model, engine), np.arange(2), jobs).finite.tolist() == [True, False]


def test_a_run_with_a_large_table_resumes_to_the_same_records(tmp_path):
    task = errands.make_task(3)
    root, *others = task.graph.subtasks
    padding = jaxmaxq.Discrete("padding", lambda o: 0, 20_000)
    root = replace(root, inputs=[*root.inputs, padding], edge_inputs={})
    task = replace(task, subtasks=[root, *others])
    assert Model(task).layout.paged
    settings = {"progress": False, "evolution.population": 6}
    whole = jaxmaxq.evolve(task, **settings, evolution={"generations": 5})
    jaxmaxq.evolve(task, out=tmp_path, **settings, evolution={"generations": 2})
    resumed = jaxmaxq.evolve(task, out=tmp_path, resume=True, evolution={"generations": 5})
    assert resumed.runs == whole.runs
    chex.assert_trees_all_equal(resumed.champions.learners, whole.champions.learners)
