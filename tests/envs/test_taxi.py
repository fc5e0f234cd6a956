"""Taxi, against Gymnasium's own."""

from functools import cache

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from exact import merged, optimal_values, outcomes_of, values_of
from jaxmaxq_envs import taxi
from jaxmaxq_envs.taxi import world

import jaxmaxq

pytestmark = pytest.mark.xdist_group("foraging")

OPTIMUM = {"dry": 7.93, "rainy": 3.9546, "fickle": 8.38}


@cache
def theirs(variant="dry"):
    options = {"is_rainy": variant == "rainy", "fickle_passenger": variant == "fickle"}
    return gymnasium.make("Taxi-v4", **options).unwrapped


@cache
def ours(**options):
    return taxi.make_task(**options)


STARTS = np.flatnonzero(theirs().initial_state_distrib).tolist()


def mean_return(policy, variant="dry", episodes=1):
    env, total = theirs(variant), 0
    for seed, start in enumerate(STARTS * episodes):
        env.reset(seed=seed)
        env.s = state = start
        policy.reset()
        for _ in range(world.STEP_LIMIT):
            state, reward, terminated, *_ = env.step(policy.act(state))
            total += reward
            if terminated:
                break
    return total / (episodes * len(STARTS))


def with_a_fickle_passenger(transitions):
    """States are (state, whether the first move with the passenger is still to come)."""

    def outcomes(state, waiting, action):
        row, column, rider, goal = theirs().decode(state)
        for chance, to, reward, ends in transitions[state][action]:
            if not (waiting and rider == 4 and theirs().decode(to)[:2] != (row, column)):
                yield chance, (to, waiting), reward, ends
                continue
            for new in range(4):
                yield chance * (0.7 if new == goal else 0.1), (to - goal + new, False), reward, ends

    return {
        (state, waiting): {action: list(outcomes(state, waiting, action)) for action in range(6)}
        for state in transitions
        for waiting in (False, True)
    }


@pytest.mark.parametrize("variant", ["dry", "rainy"])
def test_every_transition_equals_gymnasiums(variant):
    environment = ours(rainy=variant == "rainy").environment
    found = outcomes_of(environment, range(500), 6, 10, lambda s: world.State(s, jnp.bool_(False)))
    for state, actions in theirs(variant).P.items():
        for action, outcomes in actions.items():
            assert found[state][action] == pytest.approx(merged(outcomes))


def test_trials_start_as_in_gymnasium():
    environment = ours(fickle=True).environment
    keys = jax.random.split(jax.random.key(0), 30_000)
    states, seen = jax.jit(jax.vmap(environment.reset, (None, 0)))(environment.params, keys)
    starts, counts = np.unique(seen, return_counts=True)
    assert starts.tolist() == STARTS
    assert counts.min() > 55 and counts.max() < 145
    assert np.mean(states.fickle) == pytest.approx(theirs().fickle_probability, abs=0.01)
    assert environment.step_limit == gymnasium.spec("Taxi-v4").max_episode_steps


def test_a_fickle_passenger_picks_any_other_destination_when_gymnasiums_does():
    environment, env = ours(fickle=True).environment, theirs("fickle")
    found = outcomes_of(environment, range(500), 6, 3, lambda s: world.State(s, jnp.bool_(True)))
    env.reset(seed=0)
    for state, action in np.ndindex(500, 6):
        env.s, env.fickle_step = state, True
        outcome = env.step(action)[:3]
        assert found[state][action][outcome] == pytest.approx(1 if env.fickle_step else 1 / 3)


def test_value_iteration_gives_the_published_optima():
    for variant in ("dry", "rainy"):
        values = optimal_values(theirs(variant).P)
        assert np.mean([values[s] for s in STARTS]) == pytest.approx(OPTIMUM[variant], abs=1e-4)
    values = optimal_values(with_a_fickle_passenger(theirs().P))
    assert np.mean([values[s, True] for s in STARTS]) == pytest.approx(OPTIMUM["fickle"], abs=1e-4)


def test_dietterichs_hierarchy_plays_gymnasiums_taxi_optimally(tmp_path):
    jaxmaxq.evolve("taxi", hierarchy="dietterich", out=tmp_path, progress=False)
    assert mean_return(jaxmaxq.load_policy(tmp_path)) == pytest.approx(OPTIMUM["dry"])


def test_dietterichs_hierarchy_is_nearly_optimal_in_the_rain():
    policy = jaxmaxq.evolve(
        {"name": "taxi", "rainy": True}, hierarchy="dietterich", progress=False
    ).policy()
    undelivered = {s: a for s, a in theirs("rainy").P.items() if s // 4 % 5 != s % 4}
    values = values_of(policy, undelivered)
    assert np.mean([values[s] for s in STARTS]) > OPTIMUM["rainy"] - 0.1


def test_polling_follows_a_fickle_passenger_and_hierarchical_execution_does_not():
    result = jaxmaxq.evolve(ours(fickle=True), hierarchy="dietterich", progress=False)
    transitions = with_a_fickle_passenger(theirs().P)
    undelivered = {s: a for s, a in transitions.items() if s[0] // 4 % 5 != s[0] % 4}
    values = values_of(result.policy(), undelivered, lambda state: state[0])
    assert np.mean([values[s, True] for s in STARTS]) > OPTIMUM["fickle"] - 0.1
    assert mean_return(result.policy(polling=False), "fickle", 3) == pytest.approx(5.98, abs=0.6)


def test_with_abstraction_maxq_learns_what_flat_q_does_not_in_five_times_the_steps():
    def after(steps, task, hierarchy, repeats):
        budget = {"trials": 10, "generations": 1000, "max_env_steps": steps}
        scoring = {"repeats": repeats}
        result = jaxmaxq.evolve(
            task, hierarchy=hierarchy, runs=5, evolution=budget, evaluation=scoring, progress=False
        )
        return np.median([run.heldout_return for run in result.runs])

    assert after(6000, ours(initial=-5), "dietterich", repeats=400) > 7.5
    assert after(30_000, ours(abstraction=False), "flat", repeats=40) < 7.5


@pytest.mark.parametrize("method", ["adaptive", "paper"])
def test_evolution_solves_taxi_without_being_given_dietterichs_hierarchy(method):
    result = jaxmaxq.evolve("taxi", method=method, progress=False)
    assert not result.champions.setup.initial_masks
    assert mean_return(result.policy()) >= 7.8
