"""What a notebook shows, pandas, and TensorBoard."""

import builtins
from html import escape
from pathlib import Path

import pandas as pd
import pytest
from IPython.core.formatters import DisplayFormatter
from IPython.core.interactiveshell import InteractiveShell
from odd_names import BY_HAND, WALK
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from tensorboard.util.tensor_util import make_ndarray
from typer.testing import CliRunner

import jaxmaxq
from jaxmaxq.__main__ import app

pytestmark = pytest.mark.xdist_group("odd_names")


def test_results_and_hierarchies_display_themselves_with_names_as_text(expert, evolved):
    formatter = DisplayFormatter()
    for shown in expert, jaxmaxq.Hierarchy(BY_HAND):
        html = formatter.format(shown)[0]["text/html"]
        assert escape(WALK) in html and "<b>" not in html
    assert formatter.format(evolved)[0]["text/html"].count("<tr>") == 1 + 8
    assert formatter.format(expert.report().champion())[0]["image/png"]


def test_records_load_into_pandas_with_or_without_a_folder(evolve, evolved):
    records = jaxmaxq.load_records(evolved.folder)
    assert len(records) == 8 * 4 * 6
    assert records["env_steps"].sum() == evolved.env_steps
    assert (records["parent"].isna() == (records["generation"] == 1)).all()
    pd.testing.assert_frame_equal(evolve(runs=8).records(), records)
    assert not list(Path().iterdir())


def test_progress_rewrites_one_output_of_the_cell(evolve, monkeypatch):
    class ZMQInteractiveShell(InteractiveShell):
        """It has the name by which a notebook's kernel is known."""

    shell, outputs = ZMQInteractiveShell.instance(), []
    try:
        monkeypatch.setattr(builtins, "get_ipython", lambda: shell, raising=False)
        monkeypatch.setattr(shell.display_pub, "publish", lambda **x: outputs.append(x))
        evolve(progress=True)
    finally:
        shell.clear_instance()
    first, *updates = (x for x in outputs if "transient" in x)
    assert all(x["update"] and x["transient"] == first["transient"] for x in updates)
    assert any('value="1" max="4"' in x["data"].get("text/html", "") for x in updates)
    assert (
        len(outputs) - len(updates) == 3
    )  # the device, the bar, and the line that stays at the end


def test_tensorboard_reads_each_generations_best():
    words = [
        "train",
        "task=odd_names:make_task",
        "method=paper",
        "--out",
        "run",
        "--tensorboard",
        "logs",
    ]
    assert CliRunner().invoke(app, words).exit_code == 0
    (file,) = Path("logs").iterdir()
    logged = {
        event.step: make_ndarray(value.tensor).item()
        for event in EventFileLoader(str(file)).Load()
        for value in event.summary.value
        if value.tag == "best_fitness"
    }
    best = jaxmaxq.load_records("run").groupby("generation")["mean_return"].max()
    assert logged == pytest.approx(best.to_dict())
