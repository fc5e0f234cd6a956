"""Steps to a target, on worked numbers."""

from types import SimpleNamespace

import numpy as np
import pytest

from jaxmaxq.analysis.curves import Curve, median_interval, target_of
from jaxmaxq.training.curves import Point, marks


def curve(scores, measure="return", shortfall=None, ended=1.0):
    points = [[Point(10**k, 0, x, x, ended) for k, x in enumerate(own, 1)] for own in scores]
    runs = [SimpleNamespace(random_score=-10.0, shortfall=shortfall) for _ in scores]
    return Curve("any", {}, runs, points, measure, None)


def test_a_target_is_reached_at_the_first_mark_that_is_as_good():
    scores = [[0, 5, 3], [9, 9, 9], [1, 2, 4]]
    assert curve(scores).steps_to(5).tolist() == [100, 10, np.inf]
    assert curve(scores, "steps").steps_to(1).tolist() == [10, np.inf, 10]


def test_the_default_target_lies_most_of_the_way_from_random_play_to_the_best():
    assert target_of([curve([[0, 1]]), curve([[0, 8], [0, 12]])]) == pytest.approx(9)
    assert target_of([curve([[-10, -10]], shortfall="never reached a reward")]) is None
    assert target_of([curve([[5, 2]]), curve([[6, 1]])]) is None


def test_doing_nothing_from_the_start_sets_no_target_though_it_beats_random_play():
    assert target_of([curve([[-5, -5]], ended=0.0), curve([[-5, -7]], ended=0.0)]) is None
    assert target_of([curve([[-9, -5]], ended=0.0)]) == pytest.approx(-5.25)


@pytest.mark.parametrize(("count", "ranks"), [(1, (1, 1)), (8, (1, 8)), (9, (2, 8)), (20, (6, 15))])
def test_the_medians_interval_is_that_of_the_sign_tests_tables(count, ranks):
    assert median_interval(np.arange(count, 0, -1.0)) == ranks


def test_marks_end_at_the_budget():
    assert (marks(2200), marks(1250), marks(7)) == (
        [1000, 1250, 1600, 2000, 2200],
        [1000, 1250],
        [7],
    )
