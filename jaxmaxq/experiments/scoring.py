"""Scores of a cohort, in the task's own measure: steps or return per trial (Figs. 8, 10 and 11).

This is the paper's measure, the *lifetime score*: the individual goes on exploring and learning,
unless the run sets `evaluation.greedy` or `evaluation.polling`.

One in which the root has no child to run, or values diverge, scores as in `with_failures`.
"""

from collections.abc import Mapping

import numpy as np

from jaxmaxq.api.results import Result
from jaxmaxq.base.arrays import Floats, stack
from jaxmaxq.base.errors import UserError
from jaxmaxq.engine.engine import Engine, Scores
from jaxmaxq.experiments.cohort import Cohort, champions_of
from jaxmaxq.training.heldout import with_failures


def score(cohort: Cohort, repeats: int = 10) -> Floats:
    """[R, N, repeats] Lifetimes like those of evolution, each from the individual's own weights.

    `score(cohort)` against `score(cohort.reset())` is the paper's test of Lamarckian inheritance.
    """
    if repeats < 1:
        raise UserError(f"repeats must be at least 1, not {repeats}.")
    engine, jobs = Engine.of(cohort.setup), cohort.lifetimes(repeats, *cohort.schedule)
    rows = np.arange(len(jobs.trials)) // repeats
    scores = engine.run(engine.store(cohort.rows(), cohort.shape[1]), rows, jobs, keep=False)
    return _measure(cohort, scores)


def lifetime_score(result: Result) -> Floats:
    """[R] The paper's measure of each run's champion, over `evaluation.repeats` lifetimes."""
    cohort = champions_of(result)
    return score(cohort, cohort.setup.config.evaluation.repeats).mean((1, 2))


def cross_test(cohorts: Mapping[str, Cohort], repeats: int = 10) -> dict[tuple[str, str], Floats]:
    """Each cohort's scores in each one's world, by (where it is from, where it is tested)."""
    return {
        (home, away): score(cohorts[home].moved_to(cohorts[away].params), repeats)
        for home in cohorts
        for away in cohorts
    }


def learning_curve(cohort: Cohort, trials: int, block: int = 1) -> Floats:
    """[R, N, trials / block] The mean score in each block of trials, as learning goes on.

    Each block is a lifetime that keeps its weights, so it begins with the environment's `reset`.
    """
    if not 1 <= block <= trials or trials % block:
        raise UserError(f"trials ({trials}) must be a positive multiple of block ({block}).")
    engine, rows = Engine.of(cohort.setup), np.arange(np.prod(cohort.shape))
    store, points = engine.store(cohort.rows(), cohort.shape[1]), []
    for number in range(trials // block):
        jobs = cohort.lifetimes(1, block, block, stream=1 + number)
        points.append(engine.run(store, rows, jobs))
    return _measure(cohort, stack(points, axis=1))


def _measure(cohort: Cohort, scores: Scores) -> Floats:
    task = cohort.setup.task
    steps, returns = with_failures(scores, cohort.shape[0], task.environment.step_limit)
    return (steps if task.fitness == "steps" else returns).reshape(*cohort.shape, -1)
