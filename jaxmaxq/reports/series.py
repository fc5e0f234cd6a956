"""Groups of runs to compare: each folder, or each point of a sweep."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from pandas import DataFrame

from jaxmaxq.base.arrays import Floats
from jaxmaxq.reports.page import rounded, short
from jaxmaxq.training.summary import RunResult

MOST_POINTS = 200  # of a curve


class Curves(NamedTuple):
    """[R, X] A run that has stopped keeps its last values. One that never scored is left out."""

    positions: Floats  # [X]
    best: Floats  # the individual that selection ranked first
    median: Floats  # of those that have a score


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    runs: Sequence[RunResult]
    records: DataFrame  # with a `score`
    measure: str  # `steps` or `return`

    @property
    def heldout(self) -> Floats:
        """[R], or empty while the runs are unfinished."""
        scores = np.array([getattr(run, f"heldout_{self.measure}") for run in self.runs])
        return scores[:0] if np.isnan(scores).all() else scores

    def curves(self) -> dict[str, Curves]:
        """Along generations, and along each run's environment steps."""
        keys = ["run", "generation"]
        groups = self.records.groupby(keys)
        best = self.records[self.records["rank"] == 1].set_index(keys)["score"].unstack()
        scored = best.notna().any(axis=1)
        if not scored.any():
            return {}
        tables = best, groups["score"].median().unstack()
        scores = [x[scored].ffill(axis=1).bfill(axis=1).to_numpy() for x in tables]
        spent = groups["env_steps"].sum().unstack(fill_value=0)[scored].cumsum(axis=1).to_numpy()
        count = spent.shape[1]
        generations = np.linspace(0, count - 1, min(count, MOST_POINTS)).round().astype(int)
        steps = np.unique(np.linspace(spent[:, 0].max(), spent.max(), min(2 * count, MOST_POINTS)))
        done = np.array([np.searchsorted(own, steps, "right") - 1 for own in spent])
        return {
            "generation": Curves(generations + 1.0, *(x[:, generations] for x in scores)),
            "steps": Curves(steps, *(np.take_along_axis(x, done, 1) for x in scores)),
        }

    def to_dict(self, baseline: "Series") -> dict[str, Any]:
        heldout = self.heldout
        return {
            "name": self.name,
            "runs": len(self.runs),
            "scores": rounded(heldout),
            "heldout": _band(heldout[:, None]) if len(heldout) else None,
            "difference": None if self is baseline else self._difference_from(baseline),
            "curves": {
                along: {"x": positions.round().tolist(), "best": _band(best), "median": _band(half)}
                for along, (positions, best, half) in self.curves().items()
            },
        }

    def _difference_from(self, baseline: "Series") -> dict[str, Any] | None:
        """With Student's 95% interval: paired if the seeds are the same, and Welch's if not."""
        ours, theirs = self.heldout, baseline.heldout
        if not (len(ours) and len(theirs)):
            return None
        paired = [run.seed for run in self.runs] == [run.seed for run in baseline.runs]
        low, high = rounded(_student_interval(ours, theirs, paired))
        return {"mean": short(float(ours.mean() - theirs.mean())), "low": low, "high": high}


def _student_interval(ours: Floats, theirs: Floats, paired: bool) -> tuple[float, float]:
    from scipy import stats

    if min(len(ours), len(theirs)) < 2:
        return np.nan, np.nan
    if not (np.ptp(ours - theirs) if paired else np.ptp(ours) + np.ptp(theirs)):
        return (ours[0] - theirs[0],) * 2
    if paired:
        return stats.ttest_rel(ours, theirs).confidence_interval()
    return stats.ttest_ind(ours, theirs, equal_var=False).confidence_interval()


def _band(values: Floats) -> dict[str, Any]:
    """The mean over runs [R, X]. Several runs have an interval too."""
    band: dict[str, Any] = {"mean": rounded(values.mean(0))}
    if len(values) == 1:  # so that a single run does not wait for scipy
        return band
    from jaxmaxq.analysis.statistics import MIN_SEEDS, mean_interval

    low, high = mean_interval(values)
    kind = "95% interval" if len(values) >= MIN_SEEDS else "range"
    return band | {"low": rounded(low), "high": rounded(high), "kind": kind}
