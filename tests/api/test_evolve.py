"""The Python call."""

import subprocess
import sys
from pathlib import Path

import corridor
from driving import (
    contents,
)

import jaxmaxq


def test_importing_and_training_leave_jax_settings_alone():
    program = (
        "import os, jax\n"
        "before = dict(jax.config.values), os.environ.get('XLA_FLAGS')\n"
        "import jaxmaxq\n"
        "jaxmaxq.evolve('two_rooms', evolution={'generations': 1, 'trials': 2}, progress=False)\n"
        "after = {key: jax.config.values[key] for key in before[0]}, os.environ.get('XLA_FLAGS')\n"
        "assert before == after"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_python_call_gives_the_commands_result_and_writes_nothing(run):
    before, seen = contents(Path()), []
    result = jaxmaxq.evolve(corridor.make_task(), runs=2, on_generation=seen.append)
    assert result.runs == jaxmaxq.Result.load(run).runs
    assert [standing.generation for standing in seen] == [1, 2, 3]
    assert contents(Path()) == before
