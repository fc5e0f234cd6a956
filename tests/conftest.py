"""All tests, and the commands that they start, share one cache folder apart from the user's.

Most of the suite's time goes into tracing and compiling. So the files that train the same task name
it as their `xdist_group`, and run in one process.
"""

import gc
import os
import shutil
from pathlib import Path

import hypothesis
import pytest
from driving import CORRIDOR, trained
from sharing import share_tasks, write_reports

import jaxmaxq

CACHE = Path(__file__).parents[1] / ".pytest_cache" / "user-cache"
os.environ["XDG_CACHE_HOME"] = str(CACHE)
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the workers, which start after this, fill the cores
jaxmaxq.cache_compilations()
gc.set_threshold(50_000)  # tracing makes millions of objects, and few cycles

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

LONGEST_FIRST = [
    "foraging",
    "corridor",
    "test_gymnasium_tasks",
    "depot",
    "test_learner_tabular",
    "test_obvious_tasks",
    "hallway",
    "test_learner_foraging",
    "test_independence",
    "four_rooms",
    "odd_names",
    "test_scores",
    "test_tutorial",
    "test_ecosystem",
    "test_check_task",
    "test_cohorts",
]


def pytest_configure(config):
    config.option.loadscopereorder = False  # or xdist would start with the group of most tests


@pytest.hookimpl(tryfirst=True)  # before xdist reads the marks
def pytest_collection_modifyitems(items):
    def place(item):
        (group,) = item.get_closest_marker("xdist_group").args
        return [*LONGEST_FIRST, group].index(group)

    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    items.sort(key=place)


@pytest.fixture(scope="session", autouse=True)
def shared_tasks_and_no_reports():
    with pytest.MonkeyPatch.context() as patch:
        share_tasks(patch)
        write_reports(patch, False)
        yield


@pytest.fixture
def reporting(monkeypatch):
    """Runs in this process write `report.html` only in the tests that ask for this."""
    write_reports(monkeypatch, True)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def _three_generations(tmp_path_factory):
    folder = tmp_path_factory.mktemp("three")
    with pytest.MonkeyPatch.context() as patch:
        write_reports(patch, True)
        trained(CORRIDOR, "runs=2", "checkpoint.every_seconds=0", "--out", folder)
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
