"""Scores in Gymnasium, from an id and a budget alone: `python benchmarks/gymnasium_scores.py`.

Each champion plays in `gymnasium.make(id)`, through its loaded policy.
"""

import argparse

import gymnasium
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
    env, total = gymnasium.make(id), 0.0
    for seed in range(EPISODES):
        observation, _ = env.reset(seed=seed)
        policy.reset()
        for _ in range(1000):  # CliffWalking has no limit of its own
            observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
            total += reward
            if terminated or truncated:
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
