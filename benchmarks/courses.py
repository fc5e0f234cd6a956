"""Runs of a search, followed generation by generation through ask and tell."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import entry_points
from typing import NamedTuple

import numpy as np

import jaxmaxq
from jaxmaxq.base.arrays import at
from jaxmaxq.experiments import lifetime_score

# The optimum by value iteration, the target, and a hierarchy that learns the optimum.
TARGETS = {"taxi": (7.93, 7.8, "dietterich"), "key_door": (-21.61, -21.8, "nested")}
CHECKS = {"repeats": 2}


@cache
def task_of(name, **options):
    """One object for each, so that it is traced once."""
    return entry_points(group="jaxmaxq.tasks")[name].load()(**options)


def generations(task, evolving_alpha=False, **settings) -> Iterator[jaxmaxq.Evolution]:
    """With `evolving_alpha`, each newborn's α is its parent's, mutated."""
    evolution, rng = jaxmaxq.Evolution(task, **settings), np.random.default_rng(settings["seed"])
    factors = np.ones(evolution.latest.merit.shape)
    alpha = task.defaults.get("learning", {}).get("alpha", 0.1)
    while not evolution.done:
        proposal = evolution.ask()
        if evolving_alpha:
            is_new = ~proposal.survivors(evolution.latest.masks)
            mutated = at(factors, proposal.parent) * rng.lognormal(0, 0.7 * is_new)
            factors = np.minimum(np.where(proposal.parent < 0, 1, mutated), 1 / alpha)
            proposal.pace[:] *= factors
        evolution.evaluate(proposal)
        evolution.tell()
        yield evolution


def finish(run: Iterator[jaxmaxq.Evolution]) -> jaxmaxq.Result:
    *_, evolution = run
    return evolution.result()


def column(result, name):
    return np.array([getattr(run, name) for run in result.runs])


@cache
def thresholds(name, seed, runs):
    """[runs] The target on each seed's own held-out starts, which may be easy or hard ones."""
    optimum, target, hierarchy = TARGETS[name]
    settings = {"seed": seed, "runs": runs, "evaluation": CHECKS, "progress": False}
    scores = [
        lifetime_score(
            jaxmaxq.evolve(
                task_of(name), hierarchy=hierarchy, evolution={"generations": count}, **settings
            )
        )
        for count in (20, 21, 22)
    ]
    return np.max(scores, axis=0) - (optimum - target)


class Course(NamedTuple):
    steps: np.ndarray  # [runs] until the champion is at the target, or infinity
    lapses: float  # the share of later generations whose champion is below it again
    result: jaxmaxq.Result


def follow(run: Iterator[jaxmaxq.Evolution], bar, to_the_end=False) -> Course:
    steps, later = np.full(len(bar), np.inf), []
    for evolution in run:
        result = evolution.result()
        good = lifetime_score(result) >= bar
        later += list(~good[np.isfinite(steps)])
        steps = np.minimum(steps, np.where(good, column(result, "env_steps"), np.inf))
        if np.isfinite(steps).all() and not to_the_end:
            break
    return Course(steps, np.mean(later or [0]), result)


def thousands(steps, budget):
    """The median and the mean. A run that never gets there counts as its budget."""
    capped, missed = np.minimum(steps, budget) / 1000, np.isinf(steps).sum()
    return f"{np.median(capped):,.0f} / {capped.mean():,.0f}" + f" ({missed} never)" * bool(missed)
