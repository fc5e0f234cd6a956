"""Ways to drive the commands as a user does: in this process where that will do, or in another."""

import csv
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import corridor
import pytest
from typer.testing import CliRunner

from jaxmaxq import UserError
from jaxmaxq.commands.application import application
from jaxmaxq.commands.compare import compare as compare_command
from jaxmaxq.commands.evaluate import evaluate as evaluate_command
from jaxmaxq.commands.train import train as train_command

HERE = Path(__file__).parent
STORED = HERE / "stored"
CORRIDOR = "task.name=corridor:make_task"
METHODS = "method=adaptive", "method=paper"
FULL = bool(os.environ.get("JAXMAXQ_FULL_TESTS"))
"""Whether to run the campaigns of kills and corruptions at their full size."""


def corridor_task():
    """The very object that CORRIDOR gives, whose cache tells given options from left-out ones."""
    return corridor.make_task(length=4, network=False, reward=-1.0)


def search_path():
    """PYTHONPATH for a process that needs the modules here."""
    return os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))


def _invoke(command, words):
    """An exception that a user would see as a traceback fails the test."""
    return CliRunner().invoke(application(command), list(map(str, words)), catch_exceptions=False)


def train(*words):
    return _invoke(train_command, words)


def evaluate(*words):
    return _invoke(evaluate_command, words)


def compare(*words):
    return _invoke(compare_command, words)


def trained(*words):
    result = train(*words)
    assert result.exit_code == 0, result.stderr
    return result


def refusal(result):
    """The message of a command that must have failed."""
    assert result.exit_code == 1
    assert not result.stdout
    message = result.stderr[result.stderr.index("Error: ") :]
    assert len(message) < 1000
    return message


def fails_with(message):
    return pytest.raises(UserError, match=re.escape(message))


def launch(*words, python=sys.executable, **environment):
    return subprocess.Popen(
        [python, "-m", "jaxmaxq.train", *map(str, words)],
        env=os.environ | {"PYTHONPATH": search_path()} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None, process.communicate()
        time.sleep(0.002)


def saved(folder):
    """The generations that have a checkpoint."""
    return sorted(int(path.name) for path in folder.glob("checkpoints/[0-9]*"))


def records(folder):
    return (folder / "generations.csv").read_bytes()


def rows(folder):
    return list(csv.DictReader(records(folder).decode().splitlines()))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_goes_on(run, before, generation):
    """Later formats may have more columns."""
    after = rows(run)
    assert [{key: row[key] for key in before[0]} for row in after[: len(before)]] == before
    assert after[-1]["generation"] == str(generation)
