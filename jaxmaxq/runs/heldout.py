"""Scores on random streams that selection never saw. A winner's own fitness is a lucky draw."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxmaxq.evolution.selection import Floats
from jaxmaxq.maxq.model import Memory
from jaxmaxq.runs.engine import Engine, assess
from jaxmaxq.runs.jobs import (
    Purpose,
    draw_keys,
    for_evaluation,
    generator,
    make_jobs,
    pick,
    run_rates,
)
from jaxmaxq.runs.records import Status
from jaxmaxq.runs.setup import Run, Setup
from jaxmaxq.task.graph import Mask


class HeldOut(NamedTuple):
    """[R, repeats]"""

    steps: Floats
    returns: Floats
    failed: Mask  # the root had no child to run, or its values diverged


def held_out(
    setup: Setup, runs: Sequence[Run], engine: Engine, masks: Mask, memory: Memory
) -> HeldOut:
    """More lifetimes of one individual for each run, all from the same `memory` [R]."""
    settings, environment = setup.config.evaluation, setup.task.environment
    run = np.repeat(np.arange(len(runs)), settings.repeats)
    trials, counted = np.array([(r.evolution.trials, r.evolution.counted) for r in runs])[run].T
    keys = [draw_keys(generator(r.seed, Purpose.HELD_OUT), settings.repeats) for r in runs]
    rates = pick(for_evaluation(run_rates(setup, runs), settings), run)
    jobs = make_jobs(masks[run], rates, environment.params, trials, counted, np.concatenate(keys))
    scores = engine.live(engine.store(memory, 1), run, jobs, keep=False)
    (status, steps, returns), shape = assess(scores, counted), (len(runs), -1)
    filled = with_failures(steps.reshape(shape), returns.reshape(shape), environment.step_limit)
    return HeldOut(*filled, status.reshape(shape) != Status.OK)


def with_failures(steps: Floats, returns: Floats, limit: int) -> tuple[Floats, Floats]:
    """[R, n] A failed lifetime, which has NaN, scores the step limit. Its return is minus that,
    or the run's worst, whichever is lower."""
    worst = np.nanmin(returns, axis=1, keepdims=True, initial=-limit)
    return np.nan_to_num(steps, nan=limit), np.where(np.isnan(returns), worst, returns)
