"""The time per action of `load_policy`, and of the exported file, along a real trajectory."""

import argparse
import tempfile
import time
from pathlib import Path

import jax
import numpy as np
from jaxmaxq_envs import cyber_rodent, taxi
from jaxmaxq_envs.to_gymnasium import GymnasiumEnv
from measure import header, row

import jaxmaxq
from jaxmaxq.hosting.observations import plain

TASKS = {"taxi": (taxi, "dietterich"), "cyber_rodent": (cyber_rodent, "naive")}


def trajectory(task, policy, steps):
    """Trials, each as a list of its observations."""
    env, trials, over = GymnasiumEnv(task), [], True
    for _ in range(steps):
        if over:
            observation, _ = env.reset(seed=len(trials))
            policy.reset()
            trials.append([])
        trials[-1].append(observation)
        observation, _, terminated, truncated, _ = env.step(policy.act(observation))
        over = terminated or truncated
    return trials


def microseconds(play, trials):
    """The median of 9 passes, after one that compiles."""
    times = []
    for _ in range(10):
        start = time.perf_counter()
        for trial in trials:
            play(trial)
        times.append(time.perf_counter() - start)
    return f"{np.median(times[1:]) / sum(map(len, trials)) * 1e6:.0f} µs"


def measure(name, folder, steps):
    module, hierarchy = TASKS[name]
    jaxmaxq.evolve(name, hierarchy=hierarchy, out=folder, progress=False)
    policy, file = jaxmaxq.load_policy(folder), folder / "champion.jax"
    policy.export(file)
    champion = jax.export.deserialize(bytearray(file.read_bytes()))
    act, trials = jax.jit(champion.call), trajectory(module.make_task(), policy, steps)

    def loaded(trial):
        policy.reset()
        for observation in trial:
            policy.act(observation)

    def exported(trial):
        state = np.zeros(champion.in_avals[0].shape, np.int32)
        for step, observation in enumerate(trial):
            state, action, _ = act(state, observation, step)
            np.asarray(action)

    size = f"{file.stat().st_size / 1000:.0f} KB"
    row(f"`{name}`", microseconds(loaded, trials), microseconds(exported, plain(trials)), size)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000)
    steps = parser.parse_args().steps
    jaxmaxq.cache_compilations()
    header("Task", "`load_policy`", "Exported", "File")
    with tempfile.TemporaryDirectory() as scratch:
        for name in TASKS:
            measure(name, Path(scratch, name), steps)
