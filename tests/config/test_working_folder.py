"""Every path is fixed when a call begins, wherever the working folder goes after that."""

import os
import shutil
from pathlib import Path

import pytest
from driving import contents, saved
from typer.testing import CliRunner

import jaxmaxq
from jaxmaxq.__main__ import app
from jaxmaxq.base.yaml_files import write_yaml
from jaxmaxq.config import layers
from jaxmaxq.config.request import Request
from jaxmaxq.config.setup import resolve
from jaxmaxq.reports import Report
from jaxmaxq.storage.folder import Folder

pytestmark = pytest.mark.xdist_group("corridor")

WANDERING = """
import os, pathlib, corridor
os.chdir(pathlib.Path(__file__).parent)

def make_task(length=4, network=False, reward=-1.0, notes=None):
    assert notes is None or pathlib.Path(notes).read_text() == "ours"
    return corridor.make_task(length=length, network=network, reward=reward)
"""
TASK = "elsewhere/wandering.py:make_task"


@pytest.fixture
def elsewhere(tmp_path):
    """Where the task's file goes as it is imported."""
    Path("elsewhere").mkdir()
    Path("elsewhere/wandering.py").write_text(WANDERING)
    return tmp_path / "elsewhere"


@pytest.mark.usefixtures("reporting")
def test_a_resumed_run_and_its_result_stay_in_their_folder(run, elsewhere, tmp_path):
    before = contents(shutil.copytree(run, elsewhere / run))
    loaded = jaxmaxq.Result.load(run)
    result = jaxmaxq.evolve(
        out=run,
        resume=True,
        evolution={"generations": 4},
        on_generation=lambda _: os.chdir(elsewhere),
    )
    assert contents(elsewhere / run) == before
    assert result.folder == loaded.folder == tmp_path / run
    assert saved(result.folder)[-1] == loaded.records()["generation"].max() == 4


def test_settings_keep_their_files_when_the_task_changes_folder(elsewhere, tmp_path):
    for folder, child, notes in [(tmp_path, "left", "ours"), (elsewhere, "right", "theirs")]:
        (folder / "h.yaml").write_text(f"root: [{child}]")
        (folder / "notes.txt").write_text(notes)
    words = f"task={TASK}", "task.notes=notes.txt", "hierarchy=h.yaml", "reuse.weights=run"
    config = resolve(Request(layers.from_words(words))).config
    assert Path.cwd() == elsewhere
    assert (config.hierarchy, config.reuse.weights) == ({"root": ["left"]}, str(tmp_path / "run"))


def test_a_tasks_file_is_otherwise_stored_as_typed(elsewhere):
    os.chdir(elsewhere)
    Path("notes.yaml").write_text("ours")
    words = "task=wandering.py:make_task", "task.notes=notes.yaml"
    write_yaml(Path("config.yaml"), resolve(Request(layers.from_words(words))).config.to_dict())
    assert Folder(".").written_settings().values["task.notes"] == "notes.yaml"


def test_readers_keep_their_folder_and_their_target(run, elsewhere, tmp_path):
    assert jaxmaxq.evaluate_run(run, task=TASK).folder == tmp_path / run
    os.chdir(tmp_path)
    done = CliRunner().invoke(app, ["export", str(run), f"task={TASK}", "--out", "a.jax"])
    assert (tmp_path / "a.jax").is_file(), done.stderr
    os.chdir(tmp_path)
    report = Report.of(run, task=TASK)
    os.chdir(run)
    report.save("a.html")
    assert (tmp_path / run / "a.html").is_file()
    assert [path.name for path in elsewhere.iterdir()] == ["wandering.py"]
