"""Scores of champions as they are loaded, on random streams that selection never saw."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from jaxmaxq.evolution.selection import Floats, at, ranking
from jaxmaxq.maxq.model import Rates
from jaxmaxq.maxq.usage import Extreme
from jaxmaxq.runs.engine import Engine, Scores, assess
from jaxmaxq.runs.jobs import Purpose, as_policy, draw_keys, generator, make_jobs, pick
from jaxmaxq.runs.records import Status
from jaxmaxq.runs.setup import Run, Setup
from jaxmaxq.runs.snapshot import Snapshot
from jaxmaxq.task.graph import Indices, Mask
from jaxmaxq.task.task import Task

WANTED_STEPS, TRAINING_SHARE = 20_000, 1 / 128
"""A held-out lifetime has trials for about so many steps, or this share of the run's if fewer."""

MOST_STEPS = 2**20
"""Of a held-out trial. Nor does one start after so many, unless many trials were asked for."""

RANDOM_STEPS = 4000
"""The same, for random play."""

SURE = 3.0
"""The standard errors by which exploring must win, for a champion to go on with it."""

ENOUGH_LIFETIMES = 8


class Score(NamedTuple):
    """[R] Means per trial."""

    steps: Floats
    returns: Floats
    fitness: Floats  # one of those; higher is better
    error: Floats  # its standard error
    failures: Indices  # lifetimes in which no leaf could run, or values had diverged
    ceiling: Floats  # the fitness of the best lifetime, if there are enough to tell

    def beats(self, other: "Score", errors: float) -> Mask:
        """One disaster gives the other a huge standard error, but no claim to be better."""
        upside = np.minimum(errors * other.error, other.ceiling - other.fitness)
        rounding = 1e-6 * np.abs(other.fitness)
        return self.fitness - other.fitness > np.hypot(errors * self.error, upside) + rounding


class Examiner:
    """Plays the champion of each run in a snapshot."""

    def __init__(
        self, setup: Setup, runs: Sequence[Run], engine: Engine, snapshot: Snapshot
    ) -> None:
        self._setup, self._runs, self._engine = setup, runs, engine
        self._masks, memory = snapshot.champions()
        self._store, latest = engine.store(memory, 1), snapshot.latest()
        self._least = np.array([run.evolution.trials for run in runs])
        trial_steps = at(latest.mean_steps, ranking(latest.merit)[:, :1])[:, 0]
        wanted = np.minimum(snapshot.env_steps * TRAINING_SHARE, WANTED_STEPS) / trial_steps
        self._trials = np.fmax(self._least, wanted).astype(int)

    def choose(self, greedy: Mask | bool | None) -> tuple[Mask, Score]:
        """[R] Who is to be greedy, unless that is given, and scores by which to rank the runs.

        Where observations hide part of the state, a greedy policy can get stuck for good.
        """
        if greedy is not None:
            return np.full(len(self._runs), greedy), self.score(greedy, Purpose.CHOOSING)
        firm, exploring = (self.score(x, Purpose.CHOOSING) for x in (True, False))
        greedy = ~exploring.beats(firm, SURE)
        return greedy, jax.tree.map(partial(np.where, greedy), firm, exploring)

    def score(self, greedy: Mask | bool, purpose: Purpose) -> Score:
        rates = as_policy(self._setup, self._runs, greedy, self._setup.config.evaluation.polling)
        allowance = np.clip(self._least * RANDOM_STEPS, MOST_STEPS, 2**30)
        return self._play(self._masks, rates, purpose, allowance, MOST_STEPS)

    def score_random_play(self) -> Score:
        """A hierarchy without edges improvises at every step."""
        rates = as_policy(self._setup, self._runs, greedy=False, polling=False)
        rates = rates._replace(epsilon=rates.epsilon * 0 + 1)
        allowance, nothing = np.full(len(self._runs), RANDOM_STEPS), np.zeros_like(self._masks)
        return self._play(nothing, rates, Purpose.CHOOSING, allowance, 8 * RANDOM_STEPS)

    def _play(
        self,
        masks: Mask,
        rates: Rates,
        purpose: Purpose,
        allowance: Indices,
        cutoff: int,
    ) -> Score:
        task, count, repeats = self._setup.task, len(masks), self._setup.config.evaluation.repeats
        run = np.repeat(np.arange(count), repeats)
        keys = [draw_keys(generator(r.seed, purpose), repeats) for r in self._runs]
        trials = self._trials[run]
        lives = masks[run], pick(rates, run), trials, trials, np.concatenate(keys)
        jobs = make_jobs(task.environment, *lives, allowance=allowance[run], cutoff=cutoff)
        scores = self._engine.live(self._store, run, jobs, keep=False)
        return _pooled(scores, count, task)


def _pooled(scores: Scores, runs: int, task: Task) -> Score:
    """Over all the trials of each run's lifetimes."""
    tally, by_steps = scores.tally, task.fitness == "steps"
    steps, returns = with_failures(scores, runs, task.environment.step_limit)
    failed = assess(scores)[0].reshape(runs, -1) != Status.OK
    trials = np.maximum(tally.counted_trials, 1).reshape(runs, -1)
    weights = np.where(failed, trials.max(1, keepdims=True), trials)

    def mean(values: Floats) -> Floats:
        return np.average(values, 1, weights)

    own = steps if by_steps else returns
    within = tally.counted_squares.reshape(runs, -1) / trials
    within = np.where(failed, 0, within - (own - tally.first_score.reshape(runs, -1)) ** 2)
    variance = mean(np.maximum(within, 0) + (own - mean(own)[:, None]) ** 2)
    fitness, error = -own if by_steps else own, np.sqrt(variance / weights.sum(1))
    ceiling = fitness.max(1) + (0 if fitness.shape[1] >= ENOUGH_LIFETIMES else np.inf)
    return Score(mean(steps), mean(returns), mean(fitness), error, failed.sum(1), ceiling)


def with_failures(scores: Scores, runs: int, limit: int) -> tuple[Floats, Floats]:
    """[R, n] Each lifetime's mean steps and return. A failed one scores the step limit, and the
    return of so many steps at the highest cost that its run has met, or at a cost of 1."""
    _, steps, returns = (x.reshape(runs, -1) for x in assess(scores))
    costs = scores.usage.extremes[..., Extreme.COST].reshape(runs, -1).astype(float)
    worst = -float(limit) * np.max(costs, 1, keepdims=True, initial=1, where=np.isfinite(costs))
    return np.nan_to_num(steps, nan=limit), np.where(np.isnan(returns), worst, returns)
