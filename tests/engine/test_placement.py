"""Results do not depend on devices, processes, waves or sweeps."""

import os
import socket
import subprocess
import sys

import numpy as np
import pytest

import jaxmaxq
from jaxmaxq.config import registry
from jaxmaxq.engine import engine

pytestmark = pytest.mark.xdist_group("four_rooms")

SETTINGS = {
    "task.name": "four_rooms",
    "runs": 5,
    "evolution.population": 6,
    "evolution.trials": 6,
    "evolution.stop_when_converged": False,
    "evaluation.repeats": 3,
}


def start(out, *words, **environment):
    pairs = [f"{key}={value}" for key, value in SETTINGS.items()]
    command = [sys.executable, "-m", "jaxmaxq.train", *pairs, *words, "--out", out]
    return subprocess.Popen(
        command, env=os.environ | environment, stderr=subprocess.PIPE, text=True
    )


def finish(*processes):
    try:
        for process in processes:
            _, log = process.communicate(timeout=240)
            assert process.returncode == 0, log
    finally:
        for process in processes:
            process.kill()


def evolve(out=None, generations=4, **more):
    settings = SETTINGS | {"evolution.generations": generations} | more
    return jaxmaxq.evolve(out=out, progress=False, **settings)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """Two and four generations on one device."""
    return {count: evolve(tmp_path_factory.mktemp("alone"), count) for count in (2, 4)}


def assert_same(folder, expected):
    assert jaxmaxq.Result.load(folder).runs == expected.runs
    records = (path / "generations.csv" for path in (folder, expected.folder))
    assert len({path.read_bytes() for path in records}) == 1


def assert_resumes_on_one_device(folder, alone):
    assert_same(folder, alone[2])
    evolve(folder, resume=True)
    assert_same(folder, alone[4])


def test_two_processes_give_the_results_of_one(tmp_path, alone):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    joined = {
        "JAX_COORDINATOR_ADDRESS": address,
        "JAX_COORDINATOR_BIND_ADDRESS": address,
        "JAX_NUM_PROCESSES": "2",
    }
    finish(*(start(tmp_path, "evolution.generations=2", JAX_PROCESS_ID=k, **joined) for k in "01"))
    assert_resumes_on_one_device(tmp_path, alone)


def test_waves_give_the_results_of_resident_weights_and_jaxs_settings_stay(tmp_path, alone):
    """Two devices that have room for four individuals each."""
    program = f"""
import os, jax
before = dict(jax.config.values), os.environ.get("XLA_FLAGS")
import jaxmaxq
from jaxmaxq.engine import engine, store
engine.individuals_that_fit = lambda device, model: 4
del store.DeviceStore.spread
jaxmaxq.Evolution._write_report = lambda *_: None
jaxmaxq.evolve(out={str(tmp_path)!r}, **{SETTINGS | {"evolution.generations": 4}})
after = {{key: jax.config.values[key] for key in before[0]}}, os.environ.get("XLA_FLAGS")
assert before == after
"""
    subprocess.run(
        [sys.executable, "-c", program], env=os.environ | {"JAX_NUM_CPU_DEVICES": "2"}, check=True
    )
    assert_same(tmp_path, alone[4])


@pytest.mark.parametrize(
    ("method", "own"),
    [
        ("adaptive", {"evolution.max_env_steps": [8_000, 10**6]}),
        ("paper", {"evolution.tournament": [1, 3]}),
    ],
)
def test_each_point_of_a_sweep_equals_a_plain_run_and_all_share_one_program(
    method, own, monkeypatch
):
    compiled = []
    compile_fastest = engine.compile_fastest
    monkeypatch.setattr(
        engine, "compile_fastest", lambda *a: compiled.append(1) or compile_fastest(*a)
    )
    sweep = {"learning.alpha": [0.1, 0.6], "evolution.population": [4, 7]} | own
    task = registry.find("four_rooms")()
    settings = SETTINGS | {
        "method": method,
        "runs": 2,
        "evolution.generations": 3,
        "progress": False,
    }
    del settings["task.name"]
    swept = jaxmaxq.evolve(task, **settings | sweep)
    assert len(compiled) == 1
    assert len({(run.env_steps, run.heldout_return) for run in swept.runs}) == 16
    for k, point in enumerate(swept.sweep_table()):
        plain = jaxmaxq.evolve(task, **settings | {key: point[key] for key in sweep})
        for own, other in zip(swept.runs[2 * k :], plain.runs, strict=False):
            assert vars(own) | {"sweep": {}} == vars(other)
        assert point["heldout_return"] == pytest.approx(
            np.mean([r.heldout_return for r in plain.runs])
        )
