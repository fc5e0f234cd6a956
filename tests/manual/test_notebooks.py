"""Each notebook runs from top to bottom in a kernel of its own, with its training cut short.

`.ci/versions colab` names a kernel like Colab's in COLAB_KERNEL, and the first cell then installs
into that kernel's environment from the package index. Otherwise one installs the package alone.
"""

import os
import re
import shlex
from functools import partial
from importlib.metadata import distributions, version
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import nbformat
import pytest
from driving import HERE
from following import PIP_OFFLINE, clone
from IPython.core.inputtransformer2 import TransformerManager
from manual_pages import REPOSITORY
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell
from sharing import common_folder

pytestmark = pytest.mark.xdist_group("foraging")

NOTEBOOKS = {path.stem: path for path in sorted(REPOSITORY.glob("notebooks/*.ipynb"))}
COLAB_KERNEL = os.environ.get("COLAB_KERNEL")

BEFORE_INSTALLING = """
import google.protobuf, matplotlib.pyplot, numpy, pandas, sys
from importlib.metadata import packages_distributions, version
_owners = packages_distributions()
_loaded = {x: version(x) for module in list(sys.modules) for x in _owners.get(module, [])}
"""
AFTER_INSTALLING = """
assert {x: version(x) for x in _loaded} == _loaded
assert version("jax") == version("jax-cuda12-plugin") == version("jax-cuda12-pjrt")
import flax.linen, optax, orbax.checkpoint  # the kernel had its own, which fail with a newer jax
"""
SHRINK = """
import gc, sys, pytest
gc.set_threshold(50_000)
sys.path += {folders!r}
from sharing import share_tasks
from shrinking import shrink
share_tasks(pytest.MonkeyPatch())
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
    """In a copy of the clone."""
    clone(tmp_path)
    (tmp_path / "notebooks").mkdir()
    variables = os.environ | {"IPYTHONDIR": str(tmp_path / "ipython")}
    common = common_folder(tmp_path_factory, worker_id)
    shrinking = SHRINK.format(folders=[str(HERE), str(Path(__file__).parent)], common=str(common))

    def execute(notebook, variables, **options):
        client = NotebookClient(notebook, timeout=600, **options)
        client.execute(cwd=tmp_path / "notebooks", env=variables)

    def run(notebook, before="", installs=False):
        """All that it shows, as text."""
        installing = notebook.cells[0]
        notebook.cells.insert(1, new_code_cell(shrinking + before))
        if COLAB_KERNEL:
            checks = [new_code_cell(BEFORE_INSTALLING), new_code_cell(AFTER_INSTALLING)]
            notebook.cells[:1] = checks[0], installing, checks[1]
            execute(notebook, variables, kernel_name=COLAB_KERNEL)
        elif not installs:  # all open with the same cell
            del notebook.cells[0]
            execute(notebook, variables)
        else:
            installing.source = installing.source.replace(" {plugins}", "")  # they need an index
            execute(notebook, variables | PIP_OFFLINE | {"PIP_TARGET": str(tmp_path / "installed")})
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


@pytest.mark.parametrize(
    ("installed", "asked"),
    [
        ([], []),
        (["nvidia-cudnn-cu12"], []),
        (["jax-cuda12-plugin", "nvidia-cudnn-cu12"], ["jax[cuda12]"]),
        (["jax-cuda13-plugin", "nvidia-cudnn-cu12"], ["jax[cuda13-local]"]),
        (["libtpu"], ["jax[tpu]"]),
    ],
)
def test_the_installation_keeps_what_is_loaded_and_takes_plugins_along(installed, asked, tmp_path):
    """Among made-up packages, of which only numpy is loaded, and with a stand-in for pip."""
    for name in ["numpy", "unloaded", *installed]:
        module = name.replace("-", "_")
        (info := tmp_path / f"{module}-1.2.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.2\n")
        (info / "top_level.txt").write_text(module)
    names, calls = {}, []

    def pip(_, line):
        words = shlex.split(line.format(**names))
        constraints, *requirements = words[words.index("--constraint") + 1 :]
        calls.append((Path(constraints).read_text(), requirements))

    names["get_ipython"] = lambda: SimpleNamespace(run_line_magic=pip)
    code = TransformerManager().transform_cell(read("quick_start").cells[0].source)
    with mock.patch("importlib.metadata.distributions", partial(distributions, path=[tmp_path])):
        exec(code, names)
    assert calls == [(f"numpy=={version('numpy')}", ["..", *asked])]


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
    shown = run(notebook, LIKE_COLAB, installs=True)
    assert re.findall(r"Generations: (\d+)", shown) == ["1", "3"]
    folder = tmp_path / "notebooks" / "drive" / "MyDrive" / "jaxmaxq" / "foraging-e1"
    assert {"report.html", "champion.jax"} <= {path.name for path in folder.iterdir()}
