"""Verdicts on claims. The seed is the unit: evaluations of one run are not independent."""

from enum import Enum, StrEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from jaxmaxq.base.arrays import Floats
from jaxmaxq.base.errors import UserError

ERROR_RATE = 0.05
"""The chance that any interval in a family of comparisons misses its true value."""

MIN_SEEDS = 8
"""With fewer, a bootstrap has too little to resample, and every verdict is inconclusive."""

TAIL_RESAMPLES = 25
"""The bootstrap draws enough resamples for this many to fall beyond each end of an interval."""
MAX_RESAMPLES = 500_000


class Verdict(StrEnum):
    """What an interval says of a claim."""

    REPRODUCED = "reproduced"
    NOT_REPRODUCED = "not reproduced"
    INCONCLUSIVE = "inconclusive"


class Expect(Enum):
    """What a claim says of one condition, compared with another."""

    HIGHER = "higher"
    LOWER = "lower"
    SAME = "the same"
    NO_HIGHER = "no higher"

    def verdict(self, low: float, high: float, margin: float) -> Verdict:
        """For an effect between `low` and `high`. One within `margin` of zero is negligible."""
        supported, refuted = {
            Expect.HIGHER: (low > 0, high < margin),
            Expect.LOWER: (high < 0, low > -margin),
            Expect.SAME: (-margin < low and high < margin, low > 0 or high < 0),
            Expect.NO_HIGHER: (high < margin, low > 0),
        }[self]
        if supported:
            return Verdict.REPRODUCED
        return Verdict.NOT_REPRODUCED if refuted else Verdict.INCONCLUSIVE


class Contrast(NamedTuple):
    """Two conditions, paired by seed. Each is [seeds, ...], and further axes are averaged.

    Attributes:
        relative: Compare their ratio, in percent, rather than their difference.
    """

    first: Floats
    second: Floats
    relative: bool

    @classmethod
    def difference(cls, first: ArrayLike, second: ArrayLike) -> Self:
        """`second` may be one number, such as a bound that `first` is claimed to keep."""
        values = np.asarray(first, float)
        other = np.full_like(values, second) if np.ndim(second) == 0 else np.asarray(second, float)
        return cls(values, other, False)

    @classmethod
    def ratio(cls, first: ArrayLike, second: ArrayLike) -> Self:
        return cls.difference(first, second)._replace(relative=True)

    def by_seed(self) -> tuple[Floats, Floats]:
        if len(self.first) != len(self.second):
            raise UserError(f"Cannot pair {len(self.first)} seeds with {len(self.second)}.")
        first, second = (x.reshape(len(x), -1).mean(1) for x in (self.first, self.second))
        if not np.isfinite([first, second]).all():
            raise UserError("Cannot compare values that are not finite.")
        if self.relative and min(first.min(), second.min()) <= 0:
            raise UserError("A ratio needs positive values. Use `Contrast.difference`.")
        return first, second

    def t_tests(self, level: float) -> "TTests":
        """The paper's test: Student's t within one run, on evaluations along the last axis."""
        first, second = np.broadcast_arrays(self.first, self.second)
        summaries = [(x.mean(-1), x.std(-1, ddof=1), x.shape[-1]) for x in (first, second)]
        test = stats.ttest_ind_from_stats(*summaries[0], *summaries[1])
        p = np.nan_to_num(test.pvalue, nan=1.0)  # two equal constants
        lower, higher = (int(np.sum((p < level) & (test.statistic * s > 0))) for s in (-1, 1))
        return TTests(level, p.size, lower, higher, float(np.median(p)))


class TTests(NamedTuple):
    level: float
    tests: int
    lower: int  # tests in which the first condition was significantly lower
    higher: int
    median_p: float


class Finding(NamedTuple):
    """A verdict, with the figures that it rests on."""

    verdict: Verdict
    effect: float  # the mean difference, or the geometric mean ratio as a change in percent
    interval: tuple[float, float]
    seeds: int
    means: tuple[float, float]  # of each condition
    effect_size: float | None  # Cohen's d of the paired effects; None if they are all equal
    p_value: float | None  # a paired t-test over seeds, times the number of comparisons


def judge(contrast: Contrast, expect: Expect, margin: float, comparisons: int = 1) -> Finding:
    """Test one claim among `comparisons`, with Bonferroni's correction.

    `margin` is the least effect that would matter, in percent if the contrast is relative.
    """
    first, second = contrast.by_seed()
    effects = np.log(first / second) if contrast.relative else first - second
    estimates = np.array([effects.mean(), *mean_interval(effects, ERROR_RATE / comparisons)])
    effect, low, high = (100 * np.expm1(estimates) if contrast.relative else estimates).tolist()
    size = p_value = None
    if not np.allclose(effects, effects[0]):
        test = stats.ttest_1samp(effects, 0)
        size = float(test.statistic / np.sqrt(len(effects)))
        p_value = min(1.0, float(test.pvalue) * comparisons)
    enough = len(effects) >= MIN_SEEDS
    verdict = expect.verdict(low, high, margin) if enough else Verdict.INCONCLUSIVE
    means = float(first.mean()), float(second.mean())
    return Finding(verdict, effect, (low, high), len(effects), means, size, p_value)


def mean_interval(values: Floats, error_rate: float = ERROR_RATE) -> tuple[Floats, Floats]:
    """A bootstrap interval for the mean over the first axis; for very few seeds, their range.

    The plain percentile interval is too narrow for a small sample. So its percentiles are moved
    outward (the expanded percentile method), and it is never narrower than Student's interval.
    """
    seeds = len(values)
    if seeds < MIN_SEEDS:
        return values.min(0), values.max(0)
    t = stats.t.isf(error_rate / 2, seeds - 1)
    tail = stats.norm.sf(t * np.sqrt(seeds / (seeds - 1)))
    low, high = stats.bootstrap(
        (values,),
        np.mean,
        n_resamples=int(min(TAIL_RESAMPLES / tail, MAX_RESAMPLES)),
        batch=max(1, 2**22 // values.size),
        confidence_level=1 - 2 * tail,
        method="percentile",
        random_state=0,
    ).confidence_interval
    mean, reach = values.mean(0), t * stats.sem(values)
    return np.minimum(low, mean - reach), np.maximum(high, mean + reach)
