"""The factored RBF network against Eqs. 18 to 20, written out."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from recursive_maxq import gaussians, one_hot

from jaxmaxq import RBF, Continuous, Discrete

LOW, HIGH, OUTPUTS, LEVELS, INITIAL = -2.0, 3.0, 2, 2, -0.5


def build(counts):
    def continuous(k):
        return Continuous(
            f"x{k}", lambda o: o[0][k], LOW, HIGH, known=lambda o: ~jnp.isnan(o[0][k])
        )

    inputs = [*map(continuous, range(len(counts))), Discrete("level", lambda o: o[1], LEVELS)]
    centers = {f"x{k}": count for k, count in enumerate(counts)}
    return RBF(centers, INITIAL).build(inputs, OUTPUTS)


def learn(function, points, levels, outputs, targets, rates):
    """The value at each point, before and after the update there."""

    def step(weights, example):
        observation, output, target, rate = example
        zero = jnp.int32(0)
        learned = function.update(weights, observation, zero, output, target, rate)
        return learned, [function.value(w, observation, zero)(output) for w in (weights, learned)]

    examples = (points, levels), outputs, targets, rates
    return np.transpose(jax.lax.scan(step, function.init(jax.random.key(0)), examples)[1])


@pytest.mark.parametrize("counts", [[2], [300], [40, 30], [2] * 6 + [3], [5, 7, 3, 4], [4] * 6])
def test_values_and_updates_are_those_of_the_explicit_grid(counts):
    rng, count = np.random.default_rng(0), 150
    places = rng.uniform(LOW, HIGH, (10, len(counts)))  # few, so that updates overlap
    spacing = (HIGH - LOW) / (np.array(counts) - 1)
    places[6:, 0] = [np.nan, -1e4, 1e4, HIGH + 2 * spacing[0]]  # NaN stands for unknown
    places[[5, 8], -1] = np.nan, -50
    points = places[rng.integers(10, size=count)] + spacing * rng.normal(size=(count, len(counts)))
    points = points.astype(np.float32)
    examples = *rng.integers(2, size=(2, count)), rng.normal(size=count), rng.random(count)

    features, theta, expected = gaussians(counts, LOW, HIGH), {}, []
    for point, level, output, target, rate in zip(points, *examples, strict=True):
        phi = np.outer(one_hot([level], LEVELS), features(point)).ravel()
        weights = theta.setdefault(output, np.full(len(phi), INITIAL))
        before = weights @ phi
        weights += rate * (target - before) * phi
        expected.append([before, weights @ phi])
    np.testing.assert_allclose(learn(build(counts), points, *examples), expected, atol=1e-4)


def test_a_rate_of_zero_changes_nothing_whatever_the_target():
    targets, zeros = np.float32([np.nan, np.inf, -np.inf, 1]), np.zeros(4, np.int32)
    values = learn(build([3]), np.zeros((4, 1)), zeros, zeros, targets, np.zeros(4))
    np.testing.assert_allclose(values, INITIAL, rtol=1e-6)
