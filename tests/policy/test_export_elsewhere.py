"""An exported champion, run where this package is not."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from jaxmaxq_envs import cyber_rodent, taxi
from jaxmaxq_envs.to_gymnasium import GymnasiumEnv

import jaxmaxq

pytestmark = pytest.mark.xdist_group("foraging")

STEPS = 1000
PYTHONS = [sys.executable, *os.environ.get("JAXMAXQ_OTHER_PYTHONS", "").split()]
BRIEFLY = {"method": "paper", "progress": False, "evaluation": {"repeats": 1}}
WITHOUT_US = """
import json, pathlib, sys

sys.modules.update(dict.fromkeys(["jaxmaxq", "jaxmaxq_envs", "chex", "flax", "optax"]))
import jax, numpy as np

played = {}
for file, trials in json.load(sys.stdin).items():
    champion = jax.export.deserialize(bytearray(pathlib.Path(file).read_bytes()))
    act, played[file] = jax.jit(champion.call), []
    for trial in trials:
        state = np.zeros(champion.in_avals[0].shape, np.int32)
        for observation in trial:
            observation = jax.tree.map(np.array, observation, is_leaf=lambda x: type(x) is list)
            state, action, running = act(state, observation, len(played[file]))
            names = running.tobytes().replace(b"\\0", b"").decode().splitlines()
            played[file].append([action.tolist(), names])
json.dump(played, sys.stdout)
"""


def as_json(observation):
    if hasattr(observation, "_asdict"):
        observation = observation._asdict()
    if isinstance(observation, dict):
        return {name: as_json(part) for name, part in observation.items()}
    return observation.tolist()


def play(task, policy):
    """The observations of each trial, and each step's action with the subtasks that took it."""
    env, trials, played, over = GymnasiumEnv(task), [], [], True
    while len(played) < STEPS:
        if over:
            observation, _ = env.reset(seed=len(trials))
            policy.reset()
            trials.append([])
        trials[-1].append(as_json(observation))
        action = policy.act(observation)
        played.append([np.asarray(action).tolist(), policy.running])
        observation, _, terminated, truncated, _ = env.step(action)
        over = terminated or truncated
    return trials, played


def test_without_this_package_it_takes_the_same_actions_over_a_thousand_steps(tmp_path):
    """The robot explores and sees nested named tuples. The taxi's subtasks take arguments."""
    trials, expected = {}, {}
    for module, hierarchy in [(cyber_rodent, "naive"), (taxi, "dietterich")]:
        name = module.__name__.rpartition(".")[2]
        result = jaxmaxq.evolve(name, hierarchy=hierarchy, evolution={"generations": 2}, **BRIEFLY)
        policy, file = result.policy(seed=7), str(tmp_path / f"{name}.jax")
        policy.export(file)
        trials[file], expected[file] = play(module.make_task(), policy)
        assert len(trials[file]) > 1
        assert len({tuple(running) for _, running in expected[file]}) > 4

    for python in PYTHONS:
        done = subprocess.run(
            [python, "-I", "-c", WITHOUT_US],
            input=json.dumps(trials),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout) == expected
