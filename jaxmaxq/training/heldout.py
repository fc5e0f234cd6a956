"""Scores of champions as they are loaded, on random streams that selection never saw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import jax
import numpy as np

from jaxmaxq.base.arrays import Floats, Indices, Mask, pick
from jaxmaxq.config.setup import Run, Setup
from jaxmaxq.engine import cluster
from jaxmaxq.engine.engine import Engine, Scores, Status, assess
from jaxmaxq.engine.jobs import Purpose, jobs_by_run, policy_rates
from jaxmaxq.engine.store import Store
from jaxmaxq.lifetime.usage import Extreme
from jaxmaxq.model.model import Rates
from jaxmaxq.policy.policy import Champions
from jaxmaxq.search.records import Snapshot
from jaxmaxq.search.selection import fittest
from jaxmaxq.search.stopping import Limits
from jaxmaxq.storage.generations_csv import write_csv
from jaxmaxq.task.task import SIGNS, Task
from jaxmaxq.training.summary import LIKE_RANDOM, NO_REWARD, RunResult, Summary, greedy_as_in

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
    terminated: Floats  # the share of trials that were not truncated

    def beats(self, other: "Score", errors: float) -> Mask:
        """One disaster gives the other a huge standard error, but no claim to be better."""
        upside = np.minimum(errors * other.error, other.ceiling - other.fitness)
        rounding = 1e-6 * np.abs(other.fitness)
        return self.fitness - other.fitness > np.hypot(errors * self.error, upside) + rounding


@dataclass(frozen=True)
class Evaluator:
    """Plays the champion of each run. Arrays are [R]."""

    setup: Setup
    runs: Sequence[Run]
    engine: Engine
    masks: Mask
    store: Store
    rows: Indices  # of the store
    lifetimes: int
    trials: Indices | int  # of each lifetime, at most
    allowances: Mapping[Purpose, Indices | int]  # no trial starts after so many steps
    cutoff: int = MOST_STEPS

    @classmethod
    def of(cls, setup: Setup, runs: Sequence[Run], engine: Engine, snapshot: Snapshot) -> Self:
        (masks, learners), latest = snapshot.champions(), snapshot.latest()
        least = np.array([run.evolution.trials for run in runs])
        trial_steps = latest.mean_steps[fittest(latest.merit)]
        wanted = np.minimum(snapshot.env_steps * TRAINING_SHARE, WANTED_STEPS) / trial_steps
        allowance = np.clip(least * RANDOM_STEPS, MOST_STEPS, 2**30)
        limits = np.fmax(least, wanted).astype(int), dict.fromkeys(Purpose, allowance)
        store, rows = engine.store(learners, 1), np.arange(len(runs))
        return cls(
            setup, runs, engine, masks, store, rows, setup.config.evaluation.repeats, *limits
        )

    def choose(self, greedy: Mask | bool | None, errors: float = SURE) -> tuple[Mask, Score]:
        """[R] Who is to be greedy, unless that is given, and scores by which to rank the runs.

        Where observations hide part of the state, a greedy policy can get stuck for good.
        """
        if greedy is not None:
            return np.full(len(self.runs), greedy), self.score(greedy, Purpose.CHOOSING)
        firm, exploring = (self.score(x, Purpose.CHOOSING) for x in (True, False))
        greedy = ~exploring.beats(firm, errors)
        return greedy, jax.tree.map(partial(np.where, greedy), firm, exploring)

    def score(self, greedy: Mask | bool, purpose: Purpose) -> Score:
        setup = self.setup
        rates = policy_rates(setup.model, self.runs, greedy, setup.config.evaluation.polling)
        return self._play(self.masks, rates, purpose, self.allowances[purpose], self.cutoff)

    def score_random_play(self) -> Score:
        """A hierarchy without edges falls back on a random leaf at every step."""
        rates = policy_rates(self.setup.model, self.runs, greedy=False, polling=False)
        rates = rates._replace(epsilon=rates.epsilon * 0 + 1)
        nothing = np.zeros_like(self.masks)
        return self._play(nothing, rates, Purpose.CHOOSING, RANDOM_STEPS, 8 * RANDOM_STEPS)

    def _play(
        self, masks: Mask, rates: Rates, purpose: Purpose, allowance: Indices | int, cutoff: int
    ) -> Score:
        task, repeats = self.setup.task, self.lifetimes
        masks = np.repeat(masks[:, None], repeats, axis=1)
        limits = {"trials": self.trials, "allowance": allowance, "cutoff": cutoff}
        world = task.environment.held_out() if purpose == Purpose.HELD_OUT else task.environment
        jobs = jobs_by_run(world, self.runs, (purpose, 0), masks, rates, **limits)
        rows = np.repeat(self.rows, repeats)
        return _pooled(self.engine.run(self.store, rows, jobs, keep=False), len(masks), task)


def summarize(
    setup: Setup, engine: Engine, snapshot: Snapshot, earlier: Summary | None = None
) -> Summary:
    """Score every run's champion on held-out trials. Training's time is left at zero.

    Champions explore, or not, as they did for an `earlier` result.
    """
    task, runs, env_steps = setup.task, setup.runs, snapshot.env_steps
    masks, learners = snapshot.champions()
    own = cluster.own_share(len(runs))
    evaluator = Evaluator.of(setup, runs[own], engine, pick(snapshot, own))
    # What is chosen by one set of trials owes part of its score in those to luck.
    given = greedy_as_in(earlier, setup)[own] if earlier else setup.greedy
    greedy, choosing = evaluator.choose(given)
    scores = evaluator.score(greedy, Purpose.HELD_OUT)
    examined = greedy, scores, choosing, evaluator.score_random_play()
    greedy, scores, choosing, random = cluster.gather(examined, len(runs))
    stopped = Limits(runs).reasons(snapshot.latest(), snapshot.generations, env_steps)
    unrewarded = _never_rewarded(snapshot.notes.extremes, task.fitness)
    shortfall = np.select([unrewarded, ~scores.beats(random, 2)], [NO_REWARD, LIKE_RANDOM], "")
    sign = SIGNS[task.fitness]
    results = [
        RunResult(
            seed=run.seed,
            generations=int(snapshot.generations[k]),
            env_steps=int(env_steps[k]),
            heldout_steps=float(scores.steps[k]),
            heldout_return=float(scores.returns[k]),
            hierarchy=task.graph.hierarchy(masks[k]),
            heldout_failures=int(scores.failures[k]),
            diverged=int(np.sum(snapshot.records.status[k] == Status.DIVERGED)),
            stopped=str(stopped[k]) or "unfinished",
            sweep=run.swept,
            heldout_error=float(scores.error[k]),
            greedy=bool(greedy[k]),
            choosing_score=float(sign * choosing.fitness[k]),
            random_score=float(sign * random.fitness[k]),
            shortfall=str(shortfall[k]) or None,
            heldout_terminated=float(scores.terminated[k]),
        )
        for k, run in enumerate(runs)
    ]
    champions = Champions(setup, masks, learners, greedy)
    summary = Summary(int(env_steps.sum()), 0.0, engine.compile_seconds, task.fitness, results)
    write_records = partial(write_csv, setup, snapshot.records)
    return replace(summary, champions=champions, write_records=write_records)


def _never_rewarded(extremes: Floats, fitness: str) -> Mask:
    """[R] Whether training met nothing to tell a good trial from a bad one."""
    highest, lowest = extremes[:, Extreme.REWARD], -extremes[:, Extreme.COST]
    never_ended = extremes[:, Extreme.LENGTH] == 0
    if fitness == "steps":
        return never_ended
    return (highest == lowest) & ((highest == 0) | (highest < 0) & never_ended)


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
    fitness, error = SIGNS[task.fitness] * own, np.sqrt(variance / weights.sum(1))
    ceiling = fitness.max(1) + (0 if fitness.shape[1] >= ENOUGH_LIFETIMES else np.inf)
    terminated = mean(np.where(failed, 0, tally.counted_endings.reshape(runs, -1) / trials))
    means = mean(steps), mean(returns), mean(fitness)
    return Score(*means, error, failed.sum(1), ceiling, terminated)


def with_failures(scores: Scores, runs: int, limit: int) -> tuple[Floats, Floats]:
    """[R, n] Each lifetime's mean steps and return. A failed one scores the step limit, and the
    return of so many steps at the highest cost that its run has met, or at a cost of 1."""
    _, steps, returns = (x.reshape(runs, -1) for x in assess(scores))
    costs = scores.usage.extremes[..., Extreme.COST].reshape(runs, -1).astype(float)
    worst = -float(limit) * np.max(costs, 1, keepdims=True, initial=1, where=np.isfinite(costs))
    return np.nan_to_num(steps, nan=limit), np.where(np.isnan(returns), worst, returns)
