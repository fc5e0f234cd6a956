"""Our environments in Gymnasium, and gymnax's in jaxmaxq."""

from contextlib import closing
from dataclasses import replace
from functools import partial

import flax.struct
import gymnasium
import jax
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hallway import make_task
from jaxmaxq_envs import from_gymnax, taxi
from jaxmaxq_envs.to_gymnasium import BUILT_IN, GymnasiumEnv

import jaxmaxq
from jaxmaxq import UserError


@pytest.fixture
def gymnax():
    return pytest.importorskip("gymnax")


@pytest.mark.filterwarnings("error:.*WARN")  # the checker's own
@pytest.mark.parametrize("name", BUILT_IN)
def test_our_environments_pass_check_env(name):
    check_env(gymnasium.make(f"jaxmaxq/{name}-v0").unwrapped)


def test_our_taxi_has_gymnasiums_spaces_and_time_limit():
    ours, theirs = (
        gymnasium.make("jaxmaxq/Taxi-v0", rainy=True, render_mode=None),
        gymnasium.make("Taxi-v4"),
    )
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    ours.reset(seed=0)
    assert [ours.step(0)[3] for _ in range(200)] == [False] * 199 + [True]
    with pytest.raises(gymnasium.error.InvalidAction):
        ours.step(6)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_an_asynchronous_vector_plays_as_a_synchronous_one():
    @flax.struct.dataclass
    class Wrapped:  # which no new interpreter can import
        inner: object

    def reset(params, key):
        state, observation = plain.reset(params, key)
        return Wrapped(state), observation

    def step(params, noise, state, action):
        state, *rest = plain.step(params, noise, state.inner, action)
        return Wrapped(state), *rest

    def play(vector):
        with closing(vector([lambda: GymnasiumEnv(task, render_mode=None)])) as envs:
            return [envs.reset(seed=0), *(envs.step([action]) for action in range(6))]

    plain = (task := taxi.make_task(rainy=True)).environment
    task = replace(task, environment=replace(plain, reset=reset, step=step))
    expected = play(gymnasium.vector.SyncVectorEnv)  # JAX has its threads before the fork
    np.testing.assert_equal(
        play(partial(gymnasium.vector.AsyncVectorEnv, context="fork")), expected
    )


def test_rendering_shows_the_state():
    env = gymnasium.make("jaxmaxq/TwoRooms-v0", render_mode="rgb_array")
    start, _ = env.reset(seed=0)
    before = env.render()
    assert (before.shape, before.dtype) == ((400, 400, 3), np.uint8)
    assert any(env.step(action)[0] != start for action in range(4))
    assert (env.render() != before).any()
    with pytest.raises(UserError, match="render_mode"):
        GymnasiumEnv(make_task(), render_mode="ansi")


@pytest.mark.xdist_group("hallway")
def test_a_policy_plays_its_own_task_through_gymnasium():
    with pytest.raises(UserError, match="action_space"):
        GymnasiumEnv(make_task())
    env = GymnasiumEnv(make_task(), action_space=gymnasium.spaces.Discrete(3, start=-1))
    check_env(env, skip_render_check=True)
    policy = jaxmaxq.evolve(make_task(), hierarchy="learned", progress=False).policy()
    observation, _ = env.reset(seed=0)
    for left in reversed(range(observation["cell"] + 5)):
        observation, reward, terminated, *_ = env.step(policy.act(observation))
        assert (reward, terminated) == (-1, left == 0)


@pytest.mark.parametrize("approximator", ["rbf", "network"])
def test_mountain_car_reaches_the_flag_under_a_hierarchy(gymnax, approximator):
    task = {"name": "gymnax", "approximator": approximator}
    result = jaxmaxq.evolve(
        task, hierarchy="swings", runs=3, evaluation={"repeats": 2}, progress=False
    )
    assert np.median([run.heldout_steps for run in result.runs]) < 180
    env, policy = gymnasium.make("MountainCar-v0"), result.policy()
    observation, _ = env.reset(seed=0)
    terminated, truncated, subtasks = False, False, set()
    while not (terminated or truncated):
        observation, _, terminated, truncated, _ = env.step(policy.act(observation))
        subtasks.add(policy.running[1])
    assert terminated and subtasks == {"swing_left", "swing_right"}


def test_the_adapter_steps_as_gymnax_does(gymnax):
    ours = from_gymnax.Gymnax(
        "CartPole-v1", {"gravity": 20.0, "max_steps_in_episode": 7}
    ).environment
    theirs, params = gymnax.make("CartPole-v1")
    key = jax.random.key(0)
    state, _ = ours.reset(None, key)
    expected, *_ = theirs.step(key, state, 1, params.replace(gravity=20.0))
    np.testing.assert_allclose(ours.step(None, key, state, 1).observation, expected, rtol=1e-5)
    assert ours.step_limit == 7


@pytest.mark.parametrize(
    "id", ["Acrobot-v1", "Catch-bsuite", "FrozenLake-misc", "BernoulliBandit-misc"]
)
def test_other_gymnax_environments_make_sound_tasks(gymnax, id):
    task = from_gymnax.make_task(id)
    jaxmaxq.check_task(task)
    env, params = gymnax.make(id)
    assert len(task.graph.leaves) == env.num_actions
    assert (
        sum(getattr(x, "size", 1) for x in task.subtasks[0].inputs)
        == env.reset(jax.random.key(0), params)[0].size
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"id": "Pendulum-v1"}, "continuous actions"),
        ({"id": "Cartpole"}, "CartPole-v1"),
        ({"params": {"gravit": 1}}, "no parameter 'gravit'"),
        ({"id": "Catch-bsuite", "approximator": "rbf"}, "too large"),
    ],
)
def test_a_gymnax_environment_that_cannot_serve_is_explained(gymnax, options, message):
    with pytest.raises(UserError, match=message):
        jaxmaxq.evolve({"name": "gymnax", **options})


def test_gymnax_takes_lists_and_constructor_arguments(gymnax):
    own = {"reward_timestep": [2, 1, 3]}, {"n_actions": 3, "mapping_seed": 1}
    chain = from_gymnax.Gymnax("DiscountingChain-bsuite", *own)
    world, key = chain.environment, jax.random.key(0)
    rewards = [world.step(None, key, world.reset(None, key)[0], k).reward for k in range(3)]
    assert rewards == pytest.approx([0, 1.1, 0]) and len(chain.actions()) == 3
