"""Each notebook runs from top to bottom in a kernel of its own, with its training cut short."""

import os
import re
from pathlib import Path

import nbformat
import pytest
from following import PIP_OFFLINE, clone
from manual_pages import REPOSITORY
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell
from shrinking import common_folder

NOTEBOOKS = {path.stem: path for path in sorted(REPOSITORY.glob("notebooks/*.ipynb"))}

SHRINK = """
import sys, pytest
sys.path.append({folder!r})
from shrinking import shrink
shrink(pytest.MonkeyPatch(), {common!r})
"""
LIKE_COLAB = """
import pathlib, unittest.mock
sys.modules["google.colab"] = colab = unittest.mock.Mock()
colab.drive.mount.side_effect = lambda place: pathlib.Path(place, "MyDrive").mkdir(parents=True)
"""


def read(name):
    return nbformat.read(NOTEBOOKS[name], as_version=4)


def with_steps(cell, steps):
    """As if typed into its form."""
    return new_code_cell(re.sub(r"(?m)^STEPS = \S+", f"STEPS = {steps}", cell.source))


@pytest.fixture
def run(tmp_path, tmp_path_factory, worker_id):
    """In a copy of the clone, from which the first cell installs into a folder of its own."""
    clone(tmp_path)
    (tmp_path / "notebooks").mkdir()
    variables = {"PIP_TARGET": str(tmp_path / "installed"), "IPYTHONDIR": str(tmp_path / "ipython")}
    common = common_folder(tmp_path_factory, worker_id)
    shrinking = SHRINK.format(folder=str(Path(__file__).parent), common=str(common))

    def run(notebook, before=""):
        """All that it shows, as text."""
        notebook.cells.insert(1, new_code_cell(shrinking + before))
        client = NotebookClient(notebook, timeout=600)
        client.execute(cwd=tmp_path / "notebooks", env=os.environ | PIP_OFFLINE | variables)
        assert (tmp_path / "installed" / "jaxmaxq").is_dir()
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        assert "error" not in [output.output_type for output in outputs]  # as from a display
        return "\n".join(
            text for x in outputs for text in [x.get("text", ""), *x.get("data", {}).values()]
        )

    return run


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_a_notebook_is_clean_and_opens_with_the_same_installation(name):
    notebook = read(name)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    assert notebook.cells[0].source == read("quick_start").cells[0].source
    assert '%pip install --quiet "{SOURCE}"' in notebook.cells[0].source


@pytest.mark.parametrize("name", sorted(NOTEBOOKS.keys() - {"quick_start"}))
def test_a_notebook_runs(name, run):
    shown = run(read(name))
    assert {"paper": "inconclusive", "own_task": "Delivered."}.get(name, "root") in shown


def test_the_quick_start_runs_and_goes_on_from_a_mounted_drive(run, tmp_path):
    notebook = read("quick_start")
    (k,) = (k for k, cell in enumerate(notebook.cells) if "\nSTEPS = " in cell.source)
    training, tell = notebook.cells[k], "print('Generations:', result.best.generations)"
    again = [with_steps(training, 1), new_code_cell(tell), training, new_code_cell(tell)]
    notebook.cells[k : k + 1] = again
    shown = run(notebook, LIKE_COLAB)
    assert re.findall(r"Generations: (\d+)", shown) == ["1", "3"]
    folder = tmp_path / "notebooks" / "drive" / "MyDrive" / "jaxmaxq" / "foraging-e1"
    assert {"report.html", "champion.jax"} <= {path.name for path in folder.iterdir()}
