"""When a run stops, and when a trial of training is cut off short of a generous step limit."""

from collections.abc import Sequence

import numpy as np

from jaxmaxq.base.arrays import Floats, Indices, Mask, at
from jaxmaxq.config.setup import Run, Setup
from jaxmaxq.engine.engine import Status
from jaxmaxq.lifetime.job import longest_trial
from jaxmaxq.lifetime.usage import Extreme
from jaxmaxq.search.generation import Past
from jaxmaxq.search.records import Records
from jaxmaxq.search.selection import ranking

NONE_FUNCTIONS = "no hierarchy can function"
"""Why a run stopped, if its last generation had only non-functional and diverged individuals."""

LEAST_STEPS = 2000
SLACK = 4  # times the longest trial that has terminated
BLIND_SHARE = 1 / 16  # of the steps so far, until one has


class Limits:
    """Methods take each run's latest records [R, P], and its generations and steps so far [R]."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._population = np.array([run.evolution.population for run in runs])
        self._cap = np.array([run.evolution.generations for run in runs])
        self._budget = np.array([run.evolution.budget for run in runs])
        self._may_converge = np.array([run.evolution.stop_when_converged for run in runs])

    def reasons(self, latest: Records, generations: Indices, env_steps: Indices) -> np.ndarray:
        """[R] Why each run has stopped, or an empty string."""
        reached = self._reached(latest, generations, env_steps)
        return np.select(list(reached.values()), list(reached), "")

    def left(self, latest: Records, generations: Indices, env_steps: Indices) -> np.ndarray:
        """[R] The most generations that each run may still take, at its pace so far."""
        pace = np.maximum(env_steps, 1) / np.maximum(generations, 1)
        most = np.minimum(self._cap - generations, np.ceil((self._budget - env_steps) / pace))
        return most * ~np.any(list(self._reached(latest, generations, env_steps).values()), axis=0)

    def _reached(
        self, latest: Records, generations: Indices, env_steps: Indices
    ) -> dict[str, Mask]:
        fitness, begun = latest.merit, generations > 0
        converged = begun & self._may_converge
        if converged.any():
            converged &= has_converged(latest.masks, fitness, self._population)
            present = (latest.status != Status.ABSENT).sum(1)  # an empty place has a mask too
            converged &= present >= _half(self._population)
        return {
            NONE_FUNCTIONS: begun & ~np.isfinite(fitness).any(1),
            "converged": converged,
            "generation cap": generations >= self._cap,
            "step budget": env_steps >= self._budget,
        }


def has_converged(masks: Mask, fitness: Floats, population: Indices) -> Mask:
    """[R] Whether the best half is identical in structure (Alg. 1).

    Non-functional hierarchies count, or a lone survivor would end the search. For the same reason,
    the half is at least two.
    """
    ranked = at(masks, ranking(fitness))
    ignored = np.arange(fitness.shape[1]) >= _half(population)[:, None]
    return np.all((ranked == ranked[:, :1]).all(-1) | ignored, axis=1)


def _half(population: Indices) -> Indices:
    return np.clip(population // 2, 2, population)


def cutoffs(setup: Setup, past: Past) -> Indices:
    """[R] A trial that is stuck must not take the budget, and a long one must get to end."""
    limit = longest_trial(setup.task.environment)
    if setup.config.method == "paper" and not setup.model.robust:
        return np.full(len(past.runs), limit)
    longest = past.notes.extremes[:, Extreme.LENGTH]
    growing = np.where(longest > 0, SLACK * longest, BLIND_SHARE * past.env_steps)
    least = max(LEAST_STEPS, setup.config.search.steps)
    return np.minimum(np.maximum(growing, least), limit).astype(int)
