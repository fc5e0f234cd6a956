"""Scores in Gymnasium, from an id and a budget alone: `python benchmarks/gymnasium_scores.py`.

Each champion plays in `gymnasium.make(id)`, through its exported policy.
"""

import argparse
import tempfile
from pathlib import Path

import gymnasium
import jax
import numpy as np
from measure import header, row

import jaxmaxq

TARGETS = {
    "CliffWalking-v1": -13,
    "Taxi-v4": 7.6,
    "FrozenLake-v1": 0.70,
    "CartPole-v1": 475,
    "Acrobot-v1": -100,
    "MountainCar-v0": -140,
}
BUDGET, SEEDS, EPISODES = 300_000, 8, 1000


def mean_return(id, policy):
    """All episodes at once, as a call of JAX costs as much as ten steps of these environments."""
    with tempfile.TemporaryDirectory() as folder:
        policy.export(file := Path(folder, "champion.jax"))
        champion = jax.export.deserialize(bytearray(file.read_bytes()))
    act = jax.jit(lambda *each: jax.lax.map(lambda x: champion.call(*x)[:2], each))
    envs = [gymnasium.make(id) for _ in range(EPISODES)]
    observations = np.array([env.reset(seed=seed)[0] for seed, env in enumerate(envs)])
    states = np.zeros((EPISODES, *champion.in_avals[0].shape), np.int32)
    total, playing = 0.0, set(range(EPISODES))
    for step in range(1000):  # CliffWalking has no limit of its own
        states, actions = act(states, observations, step * EPISODES + np.arange(EPISODES))
        actions = actions.tolist()
        for k in list(playing):
            observations[k], reward, terminated, truncated, _ = envs[k].step(actions[k])
            total += reward
            if terminated or truncated:
                playing.remove(k)
        if not playing:
            break
    return total / EPISODES


def main(ids, seed):
    jaxmaxq.cache_compilations()
    header("Id", "Target", "Reached by", "Mean return of each seed", "Steps/s")
    for id in ids:
        settings = {"seed": seed, "runs": SEEDS, "evolution.max_env_steps": BUDGET}
        result = jaxmaxq.evolve({"name": "gymnasium", "id": id}, progress=False, **settings)
        scores = np.array([mean_return(id, result.policy(k)) for k in range(SEEDS)])
        reached = f"{np.sum(scores >= TARGETS[id])} of {SEEDS}"
        rate = f"{result.env_steps / result.train_seconds:,.0f}"
        row(id, TARGETS[id], reached, ", ".join(f"{x:.3g}" for x in scores), rate)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="*", metavar="ID", default=list(TARGETS))
    parser.add_argument("--seed", type=int, default=0, help="the first of the 8")
    main(**vars(parser.parse_args()))
