"""A champion that is written as a `jax.export` file, and run where this package is not."""

import json
import os
import subprocess
import sys

import hallway
import jax
import numpy as np
import pytest
from jaxmaxq_envs import cyber_rodent, taxi
from jaxmaxq_envs.to_gymnasium import GymnasiumEnv
from typer.testing import CliRunner

import jaxmaxq
from jaxmaxq import Composite, Controller, Task, UserError
from jaxmaxq.commands import application
from jaxmaxq.export import export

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


def load(file):
    champion = jax.export.deserialize(bytearray(file.read_bytes()))
    return champion, np.zeros(champion.in_avals[0].shape, np.int32)


def run_command(*words):
    return CliRunner().invoke(application(export), [str(word) for word in words])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Run 0 learns nothing, and run 1 learns well."""
    settings = {"hierarchy": "learned", "learning": {"alpha": [0.0, 0.5]}}
    out = tmp_path_factory.mktemp("run")
    return jaxmaxq.evolve("hallway:make_task", out=out, **settings, **BRIEFLY).folder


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


def test_the_command_writes_the_best_champion_for_every_platform_unless_told_otherwise(folder):
    def action(file):
        champion, state = load(file)
        assert set(champion.platforms) == {"cpu", "cuda", "rocm", "tpu"}
        return champion.call(state, {"cell": 2, "key": True}, 0)[1]

    done = run_command(folder)
    assert "{'cell': 'int32[]', 'key': 'bool[]'}" in done.stdout
    assert action(folder / "champion.jax") == 1
    assert b".py" not in (folder / "champion.jax").read_bytes()  # no path of this machine
    run_command(folder, "--run", 0, "--out", folder / "new" / "untaught.jax")
    assert action(folder / "new" / "untaught.jax") == -1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--run", "2"], "no run 2"),
        (["--seed", "-1"], "at least 0"),
        (["--out", "."], "is a folder"),
        (["evolution.population=3"], "fixed in a trained run"),
    ],
)
def test_bad_arguments_get_a_message(folder, words, message):
    done = run_command(folder, *words)
    assert done.exit_code == 1
    assert message in done.stderr


def test_it_runs_inside_a_scan_and_its_state_is_zero_where_it_cannot_act(tmp_path):
    stuck = {"root": ["fetch"], "fetch": ["left"]}
    policy = jaxmaxq.evolve(hallway.make_task(), hierarchy=stuck, **BRIEFLY).policy()
    policy.export(tmp_path / "stuck.jax")
    champion, state = load(tmp_path / "stuck.jax")

    def step(state, observation):
        state, *_ = champion.call(state, observation, 0)
        return state, state.any()

    observations = {"cell": np.array([2, 0, 99]), "key": np.array([False, True, False])}
    assert jax.lax.scan(step, state, observations)[1].tolist() == [True, True, False]


@pytest.mark.filterwarnings("ignore:Falling back")
def test_a_callback_into_python_is_refused_and_the_old_file_stays(tmp_path):
    def rule(o):
        return jax.pure_callback(np.negative, jax.ShapeDtypeStruct((), np.int32), o["cell"])

    subtasks = [Composite("root"), Controller("rule", rule, parents=["root"])]
    task = Task(hallway.make_task().environment, subtasks, checked=True)
    policy = jaxmaxq.evolve(
        task, hierarchy="flat", evolution={"generations": 0}, **BRIEFLY
    ).policy()
    (tmp_path / "old.jax").write_text("old")
    with pytest.raises(UserError, match="cannot be exported"):
        policy.export(tmp_path / "old.jax")
    assert (tmp_path / "old.jax").read_text() == "old"
