"""Steps/s on other packages' environments: `python benchmarks/other_packages.py [PART...]`.

Each row sets our training, without compilation, beside that package's own loop on the same cores.
For PPO, name a Python that has Stable-Baselines3.
"""

import argparse
import os
import subprocess
import sys
import time
from functools import partial

import jax
import numpy as np
from jaxmaxq_envs.from_navix import Navix
from jaxmaxq_envs.from_xminigrid import Xminigrid
from measure import header, row

import jaxmaxq

CORES = len(os.sched_getaffinity(0))
FAMILIES = "DoorKey-16x16", "UnlockPickup", "BlockedUnlockPickup", "KeyCorridorS6R3"
FAMILIES += ("ObstructedMaze-1Dlhb",)

BARE = """
import sys, time, gymnasium, minigrid, numpy as np
env, steps = gymnasium.make(sys.argv[1]), 0
env.reset(seed=0)
actions, began = np.random.randint(env.action_space.n, size=10**6).tolist(), time.perf_counter()
while time.perf_counter() < began + 6:
    steps += 1
    if any(env.step(actions[steps % 10**6])[2:4]):
        env.reset()
print(steps / 6)
"""
PPO = """
import sys, time, torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
torch.set_num_threads(1)
model = PPO("MlpPolicy", make_vec_env(sys.argv[1], int(sys.argv[2])), device="cpu")
began = time.perf_counter()
model.learn(16384)
print(model.num_timesteps / (time.perf_counter() - began))
"""


def on_every_core(python, *arguments):
    """The sum of the rates that its processes print."""
    start = partial(subprocess.Popen, [python, "-c", *arguments], stdout=subprocess.PIPE)
    return sum(float(x.communicate()[0].split()[-1]) for x in [start() for _ in range(CORES)])


def ours(task, steps, runs=1):
    settings = {"evolution.max_env_steps": steps, "evaluation.repeats": 1, "evolution.trials": 1}
    result = jaxmaxq.evolve(task, runs=runs, progress=False, **settings)
    return result.env_steps / result.train_seconds


def show(name, rate, other="", theirs=None):
    beside = (f"{theirs:,.0f}", f"{rate / theirs:.2f}") if theirs else ("", "")
    row(name, f"{rate:,.0f}", other, *beside)


def random_play(reset, step, actions, steps):
    """The better of two widths of `vmap`. `step` resets by itself."""

    def play(state, key):
        def once(own, key):
            first, second = jax.random.split(key)
            own, *seen = step(first, own, jax.random.randint(second, (), 0, actions))
            return own, sum(x.sum() for x in seen)

        return jax.lax.scan(once, state, jax.random.split(key, steps))

    rates = []
    for width in 64, 1024:
        keys = jax.random.split(jax.random.PRNGKey(0), width)
        states = jax.block_until_ready(jax.jit(jax.vmap(reset))(keys))
        program = jax.jit(jax.vmap(play)).lower(states, keys).compile()
        began = time.perf_counter()
        jax.block_until_ready(program(states, keys))
        rates.append(width * steps / (time.perf_counter() - began))
    return max(rates)


def gymnasium(sb3):
    id = "MiniGrid-DoorKey-8x8-v0"
    bare, task = partial(on_every_core, sys.executable, BARE, id), {"name": "gymnasium", "id": id}
    rounds = [(ours(task, 160_000), bare(), ours(task, 40_000, runs=4)) for _ in range(3)]
    one, theirs, four = np.median(rounds, axis=0)
    show(id, one, "random actions on each core", theirs)
    show("The same, with `runs=4`", four, "the same", theirs)
    rate = ours({"name": "gymnasium", "id": "CartPole-v1"}, 300_000)
    ppo = sb3 and {x: on_every_core(sb3, PPO, "CartPole-v1", str(x)) for x in (1, 8)}
    for envs, theirs in ppo.items() if ppo else [(1, None)]:
        show("CartPole-v1", rate, f"PPO on each core, n_envs={envs}", theirs)


def minigrid(_):
    for id in [*(f"MiniGrid-{name}-v0" for name in FAMILIES), "BabyAI-GoToLocal-v0"]:
        show(id, ours({"name": "minigrid", "id": id}, 1_000_000 if "Mini" in id else 100_000))


def xminigrid(_):
    from xminigrid import make
    from xminigrid.wrappers import GymAutoResetWrapper

    env, params = make(id := "MiniGrid-DoorKey-8x8")
    env = GymAutoResetWrapper(env)

    def step(key, now, action):
        now = env.step(params, now, action)
        return now, now.observation, now.reward

    theirs = random_play(partial(env.reset, params), step, env.num_actions(params), 200)
    show(f"xminigrid {id}", ours(Xminigrid(id).task(), 1_000_000), "random play", theirs)


def navix(_):
    from navix import make

    env = make(id := "Navix-DoorKey-8x8-v0")

    def step(key, now, action):
        now = env.step(now, action)
        return now, now.observation, now.reward

    theirs = random_play(env.reset, step, len(env.action_set), 50)
    show(id, ours(Navix(id).task(), 1_000_000), "random play", theirs)


def craftax(_):
    from craftax.craftax_classic.envs.craftax_symbolic_env import (
        CraftaxClassicSymbolicEnvNoAutoReset,
    )

    env = CraftaxClassicSymbolicEnvNoAutoReset()

    def step(key, state, action):
        observation, state, reward, *_ = env.step(key, state, action, env.default_params)
        return state, observation, reward

    theirs = random_play(lambda key: env.reset(key, env.default_params)[1], step, 17, 30)
    show("Craftax-Classic", ours("craftax", 200_000), "random play, without resets", theirs)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (gymnasium, minigrid, xminigrid, navix, craftax)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of: {', '.join(parts)}")
    parser.add_argument("--sb3", metavar="PYTHON")
    given = parser.parse_args()
    jaxmaxq.cache_compilations()
    header("Environment", "Our steps/s", "Beside", "Its steps/s", "Ratio")
    for name in given.parts or parts:
        parts[name](given.sb3)
