"""xminigrid, navix and Craftax. The extra `test` has none of them, as they hold JAX back."""

import jax
import numpy as np
import pytest
from jaxmaxq_envs import from_craftax
from jaxmaxq_envs.from_craftax import view
from jaxmaxq_envs.from_navix import Navix
from jaxmaxq_envs.from_xminigrid import Xminigrid

import jaxmaxq

SMALL = {"progress": False, "evolution.max_env_steps": 300_000, "evaluation.repeats": 2}


def test_a_champion_reaches_the_goal_in_xminigrid():
    env, params = pytest.importorskip("xminigrid").make("MiniGrid-Empty-5x5")
    policy = jaxmaxq.evolve(Xminigrid("MiniGrid-Empty-5x5").task(), **SMALL).policy()
    now, step = jax.jit(env.reset)(params, jax.random.key(0)), jax.jit(env.step)
    while not now.last():
        now = step(params, now, policy.act(now.observation))
    assert now.reward > 0.9


def test_a_champion_reaches_the_goal_in_navix():
    env = pytest.importorskip("navix").make("Navix-Empty-5x5-v0")
    policy = jaxmaxq.evolve(Navix("Navix-Empty-5x5-v0").task(), **SMALL).policy()
    now, step = jax.jit(env.reset)(jax.random.PRNGKey(0)), jax.jit(env.step)
    while not now.is_done():
        now = step(now, np.int32(policy.act(now.observation)))
    assert now.is_termination() and now.reward > 0 and now.t < 30


def test_craftaxs_features_tell_what_its_state_holds():
    pytest.importorskip("craftax")
    from craftax.craftax_classic.constants import DIRECTIONS, BlockType

    world, rng = from_craftax.make_task().world, np.random.default_rng(0)
    keys, step, most_wood = jax.random.split(jax.random.key(0), 400), jax.jit(world.step), 0
    state, seen = start = jax.jit(world.reset)(None, keys[0])
    for key in keys:
        state, seen, _, died, _ = step(None, key, state, rng.choice([1, 2, 3, 4, 5, 5]))
        inner, seen = jax.device_get((state[0], seen))
        assert seen.items.tolist() == [getattr(inner.inventory, x) for x in view.ITEMS]
        assert seen.vitals[view.DRINK] == inner.player_drink
        faced = inner.player_position + np.asarray(DIRECTIONS)[inner.player_direction]
        if seen.ahead <= BlockType.RIPE_PLANT.value and ((faced >= 0) & (faced < 64)).all():
            assert seen.ahead == inner.map[*faced]
        most_wood, state = max(most_wood, inner.inventory.wood), start[0] if died else state
    assert most_wood > 0
