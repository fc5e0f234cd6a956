"""Signals and errors that stop training."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from driving import (
    CORRIDOR,
    corridor_task,
    launch,
    records,
    refusal,
    saved,
    train,
    trained,
)

import jaxmaxq

pytestmark = pytest.mark.xdist_group("corridor")

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_a_second_process_is_refused(number):
    folder, settings = Path("run"), (CORRIDOR, "search.steps=20000", "evolution.max_env_steps=null")
    process = launch(*settings, "evolution.generations=100000", "--out", folder)
    try:
        assert any(line.startswith("generation") for line in process.stderr)
        assert "Another process is writing" in refusal(train("--resume", "--out", folder))
        assert "Another process is writing" in refusal(train(CORRIDOR, "--out", folder))
    finally:
        process.send_signal(number)
    error = process.communicate()[1]
    (generation,) = saved(folder)
    assert process.returncode == 128 + number
    assert f"Stopped after generation {generation}. To go on: " in error
    trained(*settings, f"evolution.generations={generation}", "--out", "whole")
    assert records(folder) == records(Path("whole"))


@posix_only
def test_ctrl_c_before_the_first_generation_ends_it_quietly():
    process = launch(CORRIDOR, "--out", "run")
    assert process.stderr.readline() == "Compiling\n"
    process.send_signal(signal.SIGINT)
    assert process.communicate() == ("", "")
    assert process.returncode == -signal.SIGINT
    trained("--resume", "--out", "run")


@posix_only
def test_sigterm_is_not_swallowed_under_jax_distributed():
    """It comes before the first generation, where only the process's usual handler stands."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    Path("preempted.py").write_text("import signal\nsignal.raise_signal(signal.SIGTERM)")
    script = f"""
import jax, jaxmaxq
jax.distributed.initialize(
    "{address}", 1, 0, cluster_detection_method="deactivate", coordinator_bind_address="{address}"
)
jaxmaxq.evolve("preempted.py:make_task")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert done.returncode == -signal.SIGTERM, done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_last_generation(number, unbroken):
    def interrupt(standing):
        if standing.generation == 2:
            signal.raise_signal(number)

    task, handler = corridor_task(), signal.getsignal(number)
    with pytest.raises(KeyboardInterrupt, match="Stopped after generation 2"):
        jaxmaxq.evolve(task, runs=2, evolution={"generations": 5}, out="r", on_generation=interrupt)
    assert signal.getsignal(number) == handler
    assert saved(Path("r")) == [2]
    assert "Pass it again" in refusal(train("--resume", "--out", "r"))
    jaxmaxq.evolve(task, out="r", resume=True)
    assert records(Path("r")) == records(unbroken)


def test_an_error_in_a_callback_loses_no_generation():
    with pytest.raises(ZeroDivisionError):
        jaxmaxq.evolve(corridor_task(), out="run", on_generation=lambda standing: 1 / 0)
    assert saved(Path("run")) == [1]
