"""Our step against Farama's, and champions in Farama's."""

from functools import partial
from pathlib import Path

import gymnasium
import jax
import numpy as np
import pytest
from jaxmaxq_envs.from_minigrid import codes, make_task, view, world
from minigrid.core.world_object import Door

import jaxmaxq

FAMILIES = ["DoorKey-8x8", "UnlockPickup", "BlockedUnlockPickup", "KeyCorridorS3R3"]
FAMILIES += ["ObstructedMaze-1Dlhb", "ObstructedMaze-2Dlh", "LavaGapS5", "Empty-Random-5x5"]


def make(name):
    return gymnasium.make(f"MiniGrid-{name}-v0").unwrapped


def beside_something(env, rng):
    """Random play alone would seldom bring a key to its door."""
    things = [k for k, x in enumerate(env.grid.grid) if x and x.type != "wall"]
    y, x = divmod(rng.choice(things), env.width)
    direction = rng.integers(4)
    place = (x, y) - world.AHEAD[direction]
    if (cell := env.grid.get(*place)) is None or getattr(cell, "is_open", False):
        env.agent_pos, env.agent_dir = tuple(place), int(direction)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_step_in_jax_is_that_of_the_package(name):
    env, rng, seed, wins = make(name), np.random.default_rng(0), 0, 0
    assert world.has_rules_of(env)
    step = jax.jit(partial(world.step, env.max_steps, env.see_through_walls, None, None))
    state = world.layout(env, seed)
    for _ in range(2000):
        if rng.random() < 0.4:
            beside_something(env, rng)
            own = {"place": env.agent_pos, "direction": env.agent_dir}
            state = state._replace(**{k: np.array(x, np.int32) for k, x in own.items()})
        action = rng.choice(7, p=[0.08, 0.08, 0.2, 0.25, 0.12, 0.25, 0.02])
        observation, reward, terminated, *_ = env.step(action)
        state, *ours, _ = jax.device_get(step(state, action))
        np.testing.assert_equal(ours[0], codes.encode(observation))
        assert ours[1:] == [pytest.approx(reward, abs=1e-6), terminated]
        if terminated or env.step_count == 100:
            seed, wins = seed + 1, wins + (reward > 0)
            state = world.layout(env, seed)
    assert wins


@pytest.mark.parametrize("name", ["Unlock", "Dynamic-Obstacles-5x5", "Fetch-5x5-N2", "MemoryS7"])
def test_other_rules_are_left_to_the_package(name):
    assert not world.has_rules_of(make(name))


def test_events_tell_what_the_package_knows():
    env, rng, last, happened = make("DoorKey-5x5"), np.random.default_rng(0), None, set()
    features, observation = jax.jit(view.features), env.reset(seed=0)[0]
    for _ in range(1500):
        last = jax.device_get(features(codes.encode(observation), last))
        (door,), ahead = (
            (x for x in env.grid.grid if isinstance(x, Door)),
            env.grid.get(*env.front_pos),
        )
        truths = {
            "has_key": env.carrying is not None,
            "unlocked": not door.is_locked,
            "locked_door_ahead": ahead is door and door.is_locked,
            "key_ahead": bool(ahead) and ahead.type == "key",
            "goal_visible": env.agent_sees(3, 3),
        }
        assert {name: view.EVENTS[name](last) for name in truths} == truths
        happened |= {name for name, holds in truths.items() if holds}
        observation, _, terminated, truncated, _ = env.step(rng.integers(6))
        if terminated or truncated:
            observation, last = env.reset()[0], None
    assert happened == truths.keys()


def test_a_champion_and_its_export_win_in_the_package(monkeypatch):
    monkeypatch.setattr(world, "TRAINING_LAYOUTS", 256)
    monkeypatch.setattr(world, "HELD_OUT_LAYOUTS", 64)
    task, env = make_task("MiniGrid-DoorKey-5x5-v0"), gymnasium.make("MiniGrid-DoorKey-5x5-v0")
    settings = {"baseline": "flat_bonus", "evolution.max_env_steps": 100_000}
    policy = jaxmaxq.evolve(task, progress=False, **settings).policy()
    policy.export("champion.jax")
    champion = jax.export.deserialize(bytearray(Path("champion.jax").read_bytes()))
    act, step, rewards = jax.jit(champion.call), 0, []
    for seed in range(20):
        observation, is_over = env.reset(seed=seed)[0], False
        state = np.zeros(champion.in_avals[0].shape, np.int32)
        policy.reset()
        while not is_over:
            state, action, _ = act(state, codes.encode(observation), step)
            assert action == policy.act(observation)
            observation, reward, *ends, _ = env.step(int(action))
            step, is_over = step + 1, any(ends)
        rewards.append(reward)
    assert np.mean(rewards) > 0.7  # random play gets 0.05
