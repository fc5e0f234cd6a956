"""All tests, and the commands that they start, share one cache folder apart from the user's."""

import os
import shutil
from pathlib import Path

import hypothesis
import pytest
from driving import CORRIDOR, trained

import jaxmaxq

CACHE = Path(__file__).parents[1] / ".pytest_cache" / "user-cache"
os.environ["XDG_CACHE_HOME"] = str(CACHE)
jaxmaxq.cache_compilations()

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

SETTINGS = CORRIDOR, "runs=2", "checkpoint.every_seconds=0"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def _three_generations(tmp_path_factory):
    folder = tmp_path_factory.mktemp("three")
    trained(*SETTINGS, "--out", folder)
    return folder


@pytest.fixture
def run(_three_generations):
    """A finished run of three generations, with a checkpoint for each. It may be changed."""
    return Path(shutil.copytree(_three_generations, "run"))


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """What `run` must become if it goes on to five generations."""
    folder = tmp_path_factory.mktemp("five")
    trained(CORRIDOR, "runs=2", "evolution.generations=5", "--out", folder)
    return folder
