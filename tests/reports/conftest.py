import shutil
from pathlib import Path

import pytest
from odd_names import BY_HAND
from sharing import write_reports

import jaxmaxq

TASK = "odd_names:make_task"


@pytest.fixture(scope="session")
def evolve():
    def call(**settings):
        with pytest.MonkeyPatch.context() as patch:
            write_reports(patch, True)
            return jaxmaxq.evolve(TASK, **{"method": "paper", "progress": False} | settings)

    return call


@pytest.fixture(scope="session")
def evolved(evolve, tmp_path_factory):
    """Eight runs of four generations."""
    return evolve(runs=8, out=tmp_path_factory.mktemp("evolved"))


@pytest.fixture(scope="session")
def expert(evolve, tmp_path_factory):
    """One run, whose champion has learned the exact values."""
    out = tmp_path_factory.mktemp("expert")
    return evolve(hierarchy=BY_HAND, out=out, evolution={"trials": 100})


@pytest.fixture
def run(evolved):
    """A copy of that folder, which may be changed."""
    return Path(shutil.copytree(evolved.folder, "run"))
