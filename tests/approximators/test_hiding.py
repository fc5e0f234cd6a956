"""An input that a gene hides has no effect on what is learned."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxmaxq import RBF, Continuous, Discrete, Network, Table
from jaxmaxq.approximators.abstraction import MaskedObservation, hideable

LEVEL, FLAG = Discrete("level", lambda o: o[0], 3), Discrete("flag", lambda o: o[1] > 0, 2)
X = Continuous("x", lambda o: o[2:4], low=0, high=2, size=2)
Y = Continuous("y", lambda o: o[4], low=0, high=2, known=lambda o: o[0] > 0)


def lessons(function, observations):
    """The first output's value at each observation, after an update at each."""

    def one(weights, lesson):
        observation, target = lesson
        weights = function.update(weights, observation, 0, 0, target, 0.5)
        return weights, function.value(weights, observation, 0)(0)

    targets = np.random.default_rng(1).normal(size=len(jax.tree.leaves(observations)[0]))
    return jax.lax.scan(one, function.init(jax.random.key(0)), (observations, targets))[1]


def observed(seed):
    rng = np.random.default_rng(seed)
    return np.hstack([rng.integers(3, size=(40, 2)), rng.uniform(0, 2, (40, 3))], dtype=np.float32)


def hiding(approximator, inputs):
    function = approximator.build([hideable(x, k) for k, x in enumerate(inputs)], 2)
    return jax.jit(
        lambda seen, hidden: lessons(function, MaskedObservation(seen, jnp.tile(hidden, (40, 1))))
    )


@pytest.mark.parametrize(
    ("approximator", "inputs"),
    [(Table(), [LEVEL, FLAG]), (RBF(3), [X, FLAG, Y])],
    ids=["table", "rbf"],
)
def test_a_hidden_input_is_as_good_as_absent(approximator, inputs):
    learn = hiding(approximator, inputs)
    for hidden in np.eye(len(inputs), dtype=bool):
        seen = [x for x, flag in zip(inputs, hidden, strict=True) if not flag]
        expected = lessons(approximator.build(seen, 2), observed(0))
        np.testing.assert_allclose(learn(observed(0), hidden), expected, atol=1e-5)


def test_a_network_learns_nothing_from_a_hidden_input():
    """Its first weights depend on its width, so no narrower network would be the same."""
    learn = hiding(Network([4]), [LEVEL, X])
    for hidden, columns in [([True, False], [0]), ([False, True], [2, 3])]:
        other = observed(0)
        other[:, columns] = observed(1)[:, columns]
        hidden = np.array(hidden)
        np.testing.assert_array_equal(learn(other, hidden), learn(observed(0), hidden))
        assert (learn(other, ~hidden) != learn(observed(0), ~hidden)).any()
