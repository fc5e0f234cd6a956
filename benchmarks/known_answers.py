"""What the built-in tasks learn by default: `python benchmarks/known_answers.py [PART...]`.

Taxi's champions are played in Gymnasium's own Taxi-v4, from each of its 300 starts.
"""

import argparse
from functools import cache

import gymnasium
import numpy as np

import jaxmaxq
from jaxmaxq.experiments import lifetime_score


def in_gymnasium(policy, episodes=1, **variant):
    env, returns = gymnasium.make("Taxi-v4", **variant).unwrapped, []
    for seed, start in enumerate(np.flatnonzero(env.initial_state_distrib).tolist() * episodes):
        env.reset(seed=seed)
        env.s = state = start
        policy.reset()
        returns.append(0)
        for _ in range(200):
            state, reward, terminated, *_ = env.step(policy.act(state))
            returns[-1] += reward
            if terminated:
                break
    return np.mean(returns)


def train(name, options=(), **settings):
    task = {"name": name, **dict(options)}
    return jaxmaxq.evolve(task, method="paper", progress=False, **settings)


def show(name, scores):
    print(f"| {name} | {', '.join(f'{score:.3f}' for score in scores)} |", flush=True)


def dry():
    result = train("taxi", hierarchy="dietterich", runs=5)
    show("Taxi, Dietterich's hierarchy", [in_gymnasium(result.policy(k)) for k in range(5)])


def rainy():
    policy = train("taxi", {"rainy": True}, hierarchy="dietterich").policy()
    show("Rainy", [in_gymnasium(policy, 100, is_rainy=True)])


def fickle():
    policy = train("taxi", {"fickle": True}, hierarchy="dietterich").policy(polling=True)
    policy.act = cache(policy.act)  # a greedy policy that polls has no memory
    show("Fickle, with polling", [in_gymnasium(policy, 100, fickle_passenger=True)])


def evolved():
    result = train("taxi", runs=10)
    show("Taxi, evolved", [in_gymnasium(result.policy(k)) for k in range(10)])


def others():
    for name, options, hierarchy in [
        ("two_rooms", {}, None),
        ("four_rooms", {}, "hallways"),
        ("four_rooms", {}, None),
        ("key_door", {}, None),
        ("gymnax", {"approximator": "rbf"}, "swings"),
        ("gymnax", {"approximator": "network"}, "swings"),
    ]:
        result = train(name, options, hierarchy=hierarchy, runs=3)
        label = " ".join([name, *options.values(), hierarchy or "by default"])
        show(label, lifetime_score(result))


def gymnax():
    """By the default search and rule."""
    for id in ("CartPole-v1", "DiscountingChain-bsuite", "GaussianBandit-misc"):
        settings = {"runs": 8, "evolution.max_env_steps": 1_000_000}
        result = jaxmaxq.evolve({"name": "gymnax", "id": id}, progress=False, **settings)
        show(id, [run.heldout_return for run in result.runs])


if __name__ == "__main__":
    jaxmaxq.cache_compilations()
    parts = {part.__name__: part for part in (dry, rainy, fickle, evolved, others, gymnax)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of: {', '.join(parts)}")
    chosen = parser.parse_args().parts or parts
    print("| Task | Mean return of each seed |\n|---|---|")
    for name in chosen:
        parts[name]()
