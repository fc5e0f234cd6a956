"""When a run stops."""

from collections.abc import Sequence

import numpy as np

from jaxmaxq.evolution.selection import has_converged
from jaxmaxq.runs.records import Records
from jaxmaxq.runs.results import NONE_FUNCTIONS
from jaxmaxq.runs.setup import Run
from jaxmaxq.task.graph import Indices


class Limits:
    """Methods take each run's latest records [R, P], and its generations and steps so far [R]."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._population = np.array([run.evolution.population for run in runs])
        self._cap = np.array([run.evolution.generations for run in runs])
        self._budget = np.array([run.evolution.budget for run in runs])
        self._may_converge = np.array([run.evolution.stop_when_converged for run in runs])

    def reasons(self, latest: Records, generations: Indices, env_steps: Indices) -> np.ndarray:
        """[R] Why each run has stopped, or an empty string."""
        fitness, begun = latest.merit, generations > 0
        converged = has_converged(latest.masks, fitness, self._population)
        reasons = {
            NONE_FUNCTIONS: begun & ~np.isfinite(fitness).any(1),
            "converged": begun & self._may_converge & converged,
            "generation cap": generations >= self._cap,
            "step budget": env_steps >= self._budget,
        }
        return np.select(list(reasons.values()), list(reasons), "")

    def left(self, latest: Records, generations: Indices, env_steps: Indices) -> np.ndarray:
        """[R] The most generations that each run may still take, at its pace so far."""
        pace = np.maximum(env_steps, 1) / np.maximum(generations, 1)
        most = np.minimum(self._cap - generations, np.ceil((self._budget - env_steps) / pace))
        return most * (self.reasons(latest, generations, env_steps) == "")
