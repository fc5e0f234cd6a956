import numpy as np
import pytest
from scipy import stats

from jaxmaxq import UserError
from jaxmaxq.experiments import Contrast, Expect, judge, mean_interval

YES, NO, UNSURE = "reproduced", "not reproduced", "inconclusive"


def steps(change, noise, seeds=16, seed=0):
    """Seeds differ far more than the conditions do, as they do in foraging."""
    rng = np.random.default_rng(seed)
    base = rng.uniform(200, 600, seeds)
    return Contrast.ratio(base * (1 + change / 100) * np.exp(rng.normal(0, noise, seeds)), base)


@pytest.mark.parametrize(
    ("expect", "verdicts"),
    [
        (Expect.LOWER, [YES, NO, NO]),
        (Expect.HIGHER, [NO, NO, YES]),
        (Expect.SAME, [NO, YES, NO]),
        (Expect.NO_HIGHER, [YES, YES, NO]),
    ],
)
def test_verdicts_for_a_fall_no_effect_and_a_rise(expect, verdicts):
    found = [judge(steps(change, 0.05), expect, 10).verdict for change in (-20, 0, 20)]
    assert found == verdicts


@pytest.mark.parametrize("expect", Expect)
def test_noise_that_could_hide_an_effect_is_inconclusive(expect):
    assert judge(steps(0, 0.5), expect, 10).verdict == UNSURE


def test_a_few_seeds_settle_nothing():
    assert judge(steps(-50, 0.01, seeds=7), Expect.LOWER, 10).verdict == UNSURE


def test_reports_the_effect_and_its_size():
    finding = judge(Contrast.ratio([50, 25] * 8, [100, 100] * 8), Expect.LOWER, 10)
    assert finding.effect == pytest.approx(100 * (0.125**0.5 - 1))
    assert (finding.seeds, finding.means) == (16, (37.5, 100))
    assert finding.effect_size == pytest.approx(-3 * (15 / 16) ** 0.5)


def test_equal_effects_give_a_point_and_no_effect_size():
    finding = judge(Contrast.difference(np.ones(16), 1), Expect.SAME, 0.1)
    assert finding[:3] == (YES, 0, (0, 0))
    assert finding.effect_size is finding.p_value is None


def test_more_comparisons_ask_for_more_evidence():
    effects = stats.zscore(np.random.default_rng(0).normal(size=16), ddof=1) + 0.7  # t = 2.8
    alone, among = (judge(Contrast.difference(effects, 0), Expect.HIGHER, 0.1, n) for n in (1, 20))
    assert (alone.verdict, among.verdict) == (YES, UNSURE)
    assert among.p_value == pytest.approx(20 * 2 * stats.t.sf(2.8, 15))


def test_the_interval_misses_one_time_in_twenty():
    low, high = mean_interval(np.random.default_rng(0).normal(size=(16, 1000)))
    assert 0.035 < np.mean((low > 0) | (high < 0)) < 0.07


def test_many_evaluations_of_a_run_fool_the_papers_test_but_not_ours():
    rng = np.random.default_rng(0)
    first, second = rng.normal(300, 30, (2, 16, 1)) + rng.normal(0, 10, (2, 16, 80))
    contrast = Contrast.ratio(first, second)
    tests = contrast.t_tests(0.001)
    assert min(tests.lower, tests.higher) >= 4
    assert YES not in {judge(contrast, e, 1).verdict for e in (Expect.LOWER, Expect.HIGHER)}


def test_the_papers_test_is_students():
    first, second = np.random.default_rng(0).normal(size=(2, 9, 80))
    first[:3] -= 1
    first[3] += 1
    expected = np.median(stats.ttest_ind(first, second, axis=1).pvalue)
    tests = Contrast.difference(first, second).t_tests(0.001)
    assert tests == (0.001, 9, 3, 1, pytest.approx(expected))


@pytest.mark.parametrize(
    ("contrast", "message"),
    [
        (Contrast.ratio([1, -1], [1, 1]), "positive"),
        (Contrast.difference([1, np.nan], 0), "finite"),
        (Contrast.difference([1, 2, 3], [1, 2]), "3 seeds with 2"),
    ],
)
def test_refuses_what_cannot_be_compared(contrast, message):
    with pytest.raises(UserError, match=message):
        judge(contrast, Expect.LOWER, 1)
