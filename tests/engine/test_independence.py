"""No result depends on how lifetimes are batched, and one program serves a whole evolution."""

from dataclasses import replace

import chex
import errands
import jax
import numpy as np
import pytest

import jaxmaxq
from jaxmaxq.base.arrays import pick, stack
from jaxmaxq.compute import xla
from jaxmaxq.config.request import Request
from jaxmaxq.config.settings import ComputeSettings, LearningSettings
from jaxmaxq.config.setup import resolve
from jaxmaxq.engine.engine import Engine
from jaxmaxq.engine.jobs import draw_keys, make_jobs, make_rates
from jaxmaxq.lifetime import block
from jaxmaxq.search.paper.breeding import random_masks

JOBS, HISTORY = 20, 2
LESSON = jaxmaxq.Lesson({"root": ["shuffle", "grab"]}, trials=3, beta=2.0)
TASK = replace(errands.make_task(cells=3), pretraining=[LESSON, LESSON])


def evolve(**settings):
    evolution = {"population": 6, "generations": 4, "trials": 6, "stop_when_converged": False}
    learning = {"all_states": HISTORY}
    return jaxmaxq.evolve(TASK, progress=False, evolution=evolution, learning=learning, **settings)


@pytest.fixture(scope="module", autouse=True)
def traces():
    """Notes every trace of the lifetime, from before this task's first."""
    lanes, live = [], block.run

    def noted(model, width, *arguments):
        lanes.append(width)
        return live(model, width, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(block, "run", noted)
        yield lanes


def live(order, **compute):
    """The outcomes of the same lifetimes, of all lengths, when they run in this order."""
    model = resolve(Request.of(TASK, learning={"all_states": HISTORY})).model
    rng = np.random.default_rng(0)
    masks = random_masks(model.graph, rng, JOBS, (0.3, 0.9))
    rates = stack([make_rates(model, LearningSettings(alpha=a)) for a in rng.random(JOBS)])
    trials, keys = rng.integers(1, 40, JOBS), draw_keys(rng, JOBS)
    jobs = make_jobs(TASK.environment, masks, rates, keys, trials=trials, warm_up=trials - 1)
    engine = Engine(model, ComputeSettings(**compute), JOBS)
    store = engine.store(stack([model.newborn(jax.random.key(0), b + 1) for b in range(JOBS)]), 1)
    scores = engine.run(store, order, pick(jobs, order))
    return pick(scores, np.argsort(order)), pick(store.to_host(), np.sort(order))


@pytest.mark.parametrize("lanes", [1, 3])
def test_a_lifetime_does_not_depend_on_its_place_or_company(lanes):
    usual = live(np.arange(JOBS), lanes=lanes, threads=1)
    assert set(usual[0].tally.functional) == {True, False}
    shuffled = np.random.default_rng(0).permutation(JOBS)
    for order, threads in [(shuffled, 1), (shuffled, 2), (shuffled[:7], 1), (shuffled[:1], 1)]:
        outcomes = live(order, lanes=lanes, threads=threads)
        chex.assert_trees_all_equal(outcomes, pick(usual, np.sort(order)))


def test_branching_and_masked_code_live_the_same_lives():
    alone, side_by_side = (live(np.arange(JOBS), lanes=lanes) for lanes in (1, 3))
    chex.assert_trees_all_close(alone, side_by_side, rtol=1e-4, atol=1e-5)


def test_the_program_for_a_gpu_lives_them_too(monkeypatch):
    alone = live(np.arange(JOBS), lanes=1)
    monkeypatch.setattr(xla, "in_few_kernels", xla.unrolled)
    monkeypatch.setattr(xla, "CPU_OPTIONS", xla.UNOPTIMIZED)
    chex.assert_trees_all_close(alone, live(np.arange(JOBS), lanes=4), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("method", ["adaptive", "paper"])
def test_run_k_is_the_single_run_with_seed_plus_k(method):
    together = evolve(method=method, seed=5, runs=3, compute={"threads": 2}).runs
    alone = [evolve(method=method, seed=5 + k, compute={"threads": 1}) for k in range(3)]
    assert together == [result.runs[0] for result in alone]
    assert len({run.heldout_return for run in together}) == 3


def test_pretraining_all_generations_and_held_out_trials_share_one_trace(traces):
    for method in ("adaptive", "paper"):
        assert evolve(method=method, runs=2).runs[0].generations == 4
    assert traces.count(1) == 1
