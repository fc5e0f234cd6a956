"""A flax network as a subtask's value function."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import linen
from hallway import make_task

import jaxmaxq
from jaxmaxq import Continuous, Network

pytestmark = pytest.mark.xdist_group("hallway")

TASK = make_task(network=True)
X = Continuous("x", lambda o: o, low=0, high=4)


def updates(result):
    """Adam's count of the updates to the champion's `fetch`."""
    weights = result.champions.learners.weights[TASK.graph.slot("fetch")].shaped
    return optax.tree.get(weights, "count").item()


def test_an_update_is_the_optimizers_step_on_one_output_times_the_rate():
    def module(outputs):
        return linen.Dense(outputs, kernel_init=linen.initializers.zeros)

    function = Network(module=module, optimizer=optax.sgd(0.5)).build([X], 2)
    seen, zero = jnp.float32(3), jnp.int32(0)  # its feature is 0.5
    weights = function.update(function.init(jax.random.key(0)), seen, zero, 1, 8.0, 0.25)
    value = function.value(weights, seen, zero)
    assert (value(0), value(1)) == pytest.approx((0, 0.5 * 0.25 * 8 * (1 + 0.5**2)))


def test_a_rate_of_zero_changes_neither_weights_nor_the_optimizers_state():
    function = Network([4]).build([X], 2)
    before = function.init(jax.random.key(0))
    after = jax.jit(function.update)(before, 3.0, 0, 1, jnp.nan, 0.0)
    jax.tree.map(np.testing.assert_array_equal, before, after)


@pytest.mark.parametrize("method", ["adaptive", "paper"])
def test_the_optimizers_state_is_inherited_and_a_resumed_run_equals_a_whole_one(tmp_path, method):
    def train(generations, **options):
        settings = {"generations": generations, "population": 4, "stop_when_converged": False}
        settings["initial"] = ["learned"] * 4
        return jaxmaxq.evolve(TASK, method=method, evolution=settings, progress=False, **options)

    train(2, out=tmp_path)
    resumed, whole = train(4, out=tmp_path, resume=True), train(4)
    jax.tree.map(
        np.testing.assert_array_equal, resumed.champions.learners, whole.champions.learners
    )
    assert resumed.runs == whole.runs


def test_a_network_learns_and_goes_on_counting_over_generations():
    def train(generations):
        settings = {"generations": generations}
        return jaxmaxq.evolve(TASK, hierarchy="learned", evolution=settings, progress=False)

    first, later = train(1), train(10)
    assert updates(later) >= updates(first) + 9 * 30 * 2  # two steps in each trial at least
    assert later.best.heldout_steps == pytest.approx(7.5, abs=0.2)
