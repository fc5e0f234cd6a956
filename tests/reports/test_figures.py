"""Images, animations, DOT, previews and the CSV files beside them."""

import csv
import io
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from odd_names import BY_HAND, LEFT, WALK, drawn_by
from PIL import Image, ImageSequence
from typer.testing import CliRunner

from jaxmaxq import Box, Hierarchy, UserError, reports
from jaxmaxq.__main__ import app
from jaxmaxq.base.files import write_table

pytestmark = pytest.mark.xdist_group("odd_names")


def cells_in(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return [cell for row in csv.reader(file) for cell in row]


def is_formula(cell):
    try:
        float(cell)
    except ValueError:
        return cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return False


def test_every_figure_is_saved_and_no_name_becomes_a_formula(expert, evolve):
    swept = evolve(out="swept", learning={"alpha": [0.5, 1.0]})
    report = reports.Report.of(expert, swept, names=[LEFT, "@$a_$"])
    assert report.save_figures("figures") == []
    for name in "curves", "heldout", "champion":
        assert Image.open(f"figures/{name}.png").format == "PNG"
        assert ElementTree.parse(f"figures/{name}.svg").getroot().tag.endswith("svg")
        assert any(cell.startswith(f"'{LEFT}") for cell in cells_in(f"figures/{name}.csv"))
    assert "penwidth=6.00" in Path("figures/champion.dot").read_text()
    assert any(LEFT in cell for cell in cells_in("swept/generations.csv"))
    tables = list(Path().rglob("*.csv"))
    assert len(tables) == 5
    assert not [cell for table in tables for cell in cells_in(table) if is_formula(cell)]


def test_a_table_keeps_numbers_as_numbers():
    write_table(Path("t.csv"), [{"=a": -1.5, "b": "-x"}, {"b": "plain", "c": "+1"}])
    assert Path("t.csv").read_text() == "'=a,b,c\n-1.5,'-x,\n,plain,'+1\n"


def test_the_gif_follows_the_walker_to_the_key_and_out(expert):
    places = []
    for frame in ImageSequence.Iterator(Image.open(io.BytesIO(expert.report().trial().gif))):
        red, green, _ = np.asarray(frame.convert("RGB")).T
        places.append(np.nonzero((red > 220) & (green < 40))[0].mean())
    assert np.sign(np.diff(places)).tolist() in ([-1] * k + [1] * 5 for k in (3, 4))


def test_a_task_without_a_drawing_has_a_gif_of_its_stack(expert):
    assert Image.open(io.BytesIO(drawn_by(expert, None).report().trial().gif)).n_frames >= 9


def test_dot_quotes_names_and_labels_bindings():
    lines = Hierarchy(BY_HAND).to_dot({(WALK, LEFT): 0.5}).splitlines()
    assert lines[-4:] == [
        '  "root" -> "</script><b>x" [label="(far)", style=dashed]',
        '  "</script><b>x" -> "=1+1" [penwidth=3.50]',
        r'  "</script><b>x" -> "$right_$ \"\\" [style=dashed]',
        "}",
    ]


ARENA = "size: [3, 2]\nnest: {center: [0.5, 0.5], radius: 0.25}\nbatteries: [[2.5, 1.5]]\n"


def test_a_preview_shows_the_files_walls():
    Path("mine.yaml").write_text(ARENA + "walls: [[1.5, 0, 1.5, 1.25]]")
    (axes,) = reports.preview({"arena": "mine.yaml"}).figure.axes
    assert [line.get_xydata().tolist() for line in axes.lines][4] == [[1.5, 0], [1.5, 1.25]]
    assert axes.get_xlim() == pytest.approx((0, 3), abs=0.1)
    assert CliRunner().invoke(app, ["preview", "mine.yaml", "--out", "a.svg"]).exit_code == 0
    assert {path.name for path in Path().iterdir()} == {"mine.yaml", "a.svg"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["closed.yaml"], "cannot be reached"),
        (["e1", "e2"], "one arena"),
        (["--out", "a.txt"], "expected a .png"),
        (["e1", "task.name=taxi"], "task.arena"),
    ],
)
def test_a_preview_explains_bad_input(words, message):
    Path("closed.yaml").write_text(ARENA + "walls: [[1.5, 0, 1.5, 2]]")
    result = CliRunner().invoke(app, ["preview", *words], catch_exceptions=False)
    assert result.exit_code == 1 and message in result.stderr


@pytest.mark.parametrize(
    "task",
    [
        "taxi",
        "two_rooms",
        "four_rooms",
        "key_door",
        "gymnax",
        {"name": "gymnax", "id": "CartPole-v1"},
    ],
    ids=str,
)
def test_each_built_in_task_draws_its_state(task):
    if "gymnax" in str(task):
        pytest.importorskip("gymnax")
    pictures = {reports.preview(task, seed=seed)._repr_png_() for seed in (0, 2)}
    assert len(pictures) == 2


def test_an_unknown_colour_is_an_error_that_names_it(expert):
    report = drawn_by(expert, lambda params, state: [Box(0, 0, color="bleu")]).report()
    with pytest.raises(UserError, match="bleu"):
        report.trial()
