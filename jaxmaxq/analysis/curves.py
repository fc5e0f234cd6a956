"""Held-out score against environment steps, and how many steps it takes to reach a target."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from jaxmaxq.analysis.statistics import ERROR_RATE
from jaxmaxq.base.arrays import Floats
from jaxmaxq.task.task import SIGNS
from jaxmaxq.training.curves import Point
from jaxmaxq.training.summary import RunResult

TARGET_SHARE = 0.95  # of the way from random play to the best method's final score


class Curve(NamedTuple):
    """The runs of one method at one point of a sweep."""

    method: str
    task: dict[str, Any]  # its values of the task's swept options
    runs: list[RunResult]
    points: list[list[Point]]  # [runs, marks]
    measure: str  # `return` or `steps`
    chosen_target: float | None

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.method, self.runs[0].point]))

    @property
    def marks(self) -> list[int]:
        return [point.env_steps for point in self.points[0]]

    @property
    def scores(self) -> Floats:
        """[runs, marks] By the task's own measure."""
        return self.column(f"heldout_{self.measure}")

    def column(self, name: str) -> Floats:
        return np.array([[getattr(point, name) for point in own] for own in self.points], float)

    def steps_to(self, target: float) -> Floats:
        """[runs] The first mark at which each is at least as good, or infinity."""
        reached = SIGNS[self.measure] * (self.scores - target) >= 0
        return np.where(reached, self.marks, np.inf).min(1)


def by_task(curves: Sequence[Curve]) -> dict[str, list[Curve]]:
    """By the task's swept options, in words. Without any, they are all at ""."""
    found: dict[str, list[Curve]] = {}
    for curve in curves:
        found.setdefault(", ".join(f"{k}={x}" for k, x in curve.task.items()), []).append(curve)
    return found


def target_of(curves: Sequence[Curve]) -> float | None:
    """For the curves of one task. None if none was chosen, and no method has learned anything."""
    if curves[0].chosen_target is not None:
        return curves[0].chosen_target
    sign = SIGNS[curves[0].measure]
    best = max(curves, key=lambda curve: sign * curve.scores[:, -1].mean())
    if np.mean([run.shortfall is None for run in best.runs]) < 0.5:
        return None
    random = np.mean(np.array([run.random_score for run in best.runs]))
    final, first = best.scores[:, -1].mean(), min(sign * x.scores[:, 0].mean() for x in curves)
    target = random + TARGET_SHARE * (final - random)
    is_trivial = first - sign * final > abs(final - target)  # the untrained did better still
    is_idle = first >= sign * target and not best.column("heldout_terminated").any()
    return None if is_trivial or is_idle else float(target)


def median_interval(values: Floats) -> tuple[float, float]:
    """Order statistics that hold the true median at least 95% of the time, whatever the
    distribution; for fewer than 6 values, their range."""
    ordered = np.sort(values)
    outside = max(int(stats.binom.ppf(ERROR_RATE / 2, len(values), 0.5)) - 1, 0)
    return float(ordered[outside]), float(ordered[-1 - outside])
