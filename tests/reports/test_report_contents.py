"""What a report holds, and when it is written."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from driving import STORED
from odd_names import FAR, LEFT, RIGHT, WALK, drawn_by
from scipy import stats
from typer.testing import CliRunner

import jaxmaxq
from jaxmaxq.__main__ import app
from jaxmaxq.reports import Report
from jaxmaxq.reports.page import data_in

pytestmark = pytest.mark.xdist_group("odd_names")


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def data_of(report):
    report.save("page.html")
    return data_in(Path("page.html"))


def replays(data):
    return {run["run"]: run["replay"] for run in data["folders"][0]["runs"] if run["replay"]}


def test_a_stacks_value_is_the_return_that_is_left(expert):
    (replay,) = replays(data_in(expert.folder / "report.html")).values()
    assert {trial["steps"] for trial in replay["trials"]} == {8, 9}
    for trial in replay["trials"]:
        assert list(map(sum, trial["terms"][:-1])) == list(range(-trial["steps"], 0))
        assert trial["totals"] == [-k for k in range(trial["steps"] + 1)]


def test_an_edges_use_is_its_share_of_the_steps(expert):
    (replay,) = replays(data_in(expert.folder / "report.html")).values()
    use = {(parent, call): share for parent, call, share in replay["use"]}
    assert use["root", FAR] == 1
    assert 5 / 9 < use[WALK, RIGHT] < 5 / 8
    assert use[WALK, LEFT] + use[WALK, RIGHT] == pytest.approx(1)


def test_curves_follow_the_records_and_a_stopped_run_keeps_its_last_value(run):
    records = jaxmaxq.load_records(run).query("run < 2 and individual < 3 and generation < 4")
    records = records.query("run == 0 or generation < 3").assign(env_steps=10)
    records["rank"] = records["individual"] + 1
    records["estimate"] = 10 * records["generation"] + 2 * records["run"] - records["individual"]
    records.to_csv(run / "generations.csv", index=False)
    curves = data_of(Report.of(run))["series"][0]["curves"]
    assert curves["generation"]["best"] == {
        "mean": [11, 21, 26],
        "low": [10, 20, 22],
        "high": [12, 22, 30],
        "kind": "range",
    }
    assert curves["generation"]["median"]["mean"] == [10, 20, 25]
    assert curves["steps"]["x"] == [30, 42, 54, 66, 78, 90]
    assert curves["steps"]["best"]["mean"] == [11, 11, 11, 21, 21, 26]


@pytest.mark.parametrize("first_seed", [0, 100])
def test_a_comparison_pairs_runs_only_if_their_seeds_are_the_same(evolved, first_seed):
    def scored(scores, seed):
        pairs = enumerate(zip(evolved.runs, scores.tolist(), strict=True), seed)
        runs = [replace(run, seed=k, heldout_return=x) for k, (run, x) in pairs]
        return replace(evolved, runs=runs)

    base = np.arange(8.0)
    other = base + np.array([1.0, 3.0] * 4)
    report = Report.of(scored(base, 0), scored(other, first_seed), names=["a", "b"])
    first, second = data_of(report)["series"]
    assert first["heldout"]["low"][0] == pytest.approx(3.5 - 2.365 * stats.sem(base), abs=0.1)
    # Student's t is 2.365 with 7 degrees of freedom, and 2.156 with Welch's 13.3.
    unpaired = 2.156 * np.hypot(stats.sem(base), stats.sem(other))
    reach = unpaired if first_seed else 2.365 * stats.sem(other - base)
    found = [second["difference"][key] for key in ("low", "mean", "high")]
    assert found == pytest.approx([2 - reach, 2, 2 + reach], abs=0.01)


def test_each_birth_of_the_ancestry_descends_from_the_one_before(evolved):
    (folder,) = data_in(evolved.folder / "report.html")["folders"]
    assert any(len(run["births"]) > 1 for run in folder["runs"])
    for run in folder["runs"]:
        children = [birth["child"] for birth in run["births"]]
        assert [birth["parent"] for birth in run["births"]] == [None, *children[:-1]]
        assert children[-1] == run["best"][-1] == run["champion"]


def test_a_twin_is_followed_when_its_number_changes(run):
    records = jaxmaxq.load_records(run).assign(parent=0, donor=None, from_donor="[]", fresh="[]")
    twins = {"root": ["x", "x #2"], "x": ["a"], "x #2": ["b"]}
    records["hierarchy"] = json.dumps(twins)
    records.loc[records["generation"] == 3, "fresh"] = '["x"]'
    records.loc[records["generation"] == 4, "hierarchy"] = json.dumps({"root": ["x"], "x": ["b"]})
    records.to_csv(run / "generations.csv", index=False)
    lifelines = data_of(Report.of(run))["folders"][0]["runs"][0]["lifelines"]
    assert [(x["name"], x["since"]) for x in lifelines] == [("root", 1), ("x", 1)]


def test_a_crossover_resets_the_root_and_brings_the_donors_subtasks(evolved):
    (folder,) = data_in(evolved.folder / "report.html")["folders"]
    births = [x for run in folder["runs"] for x in run["births"] if x["donor"] is not None]
    assert any(birth["origins"]["donated"] for birth in births)
    for birth in births:
        calls = [folder["edges"][k][1] for k in folder["hierarchies"][birth["donor"]]]
        assert set(birth["origins"]["donated"]) <= {call.partition("(")[0] for call in calls}
        assert "root" in birth["origins"]["fresh"]


def test_a_run_of_the_first_format_is_reported_without_a_guess_at_its_weights():
    stored = STORED / "format-1" / "corridor"
    Path("old").mkdir()
    for name in "config.yaml", "generations.csv", "summary.json":
        Path("old", name).write_bytes((stored / name).read_bytes())
    with pytest.warns(UserWarning, match="no sound checkpoint"):
        (run,) = data_of(Report.of("old"))["folders"][0]["runs"]
    assert len(run["best"]) == 3 and run["births"] and not run["lifelines"]


def test_the_command_writes_the_page_that_training_wrote(run):
    written = (run / "report.html").read_bytes()
    (run / "report.html").unlink()
    assert command("report", run).stdout == f"Saved {run / 'report.html'}\n"
    assert (run / "report.html").read_bytes() == written


def test_any_run_can_be_replayed(run, evolved):
    second_best = evolved.ranking()[1]
    assert second_best not in replays(data_in(run / "report.html"))
    command("report", run, "--run", second_best)
    assert second_best in replays(data_in(run / "report.html"))


def test_an_unfinished_run_is_reported_as_far_as_it_came(evolve):
    with pytest.raises(ZeroDivisionError):
        evolve(out="run", learning={"alpha": [0.5, 1.0]}, on_generation=lambda standing: 1 / 0)
    assert not Path("run/report.html").exists()
    assert "Left out heldout" in command("report", "run", "--figures", "figures").stderr
    data = data_in(Path("run/report.html"))
    assert [(x["name"], x["heldout"]) for x in data["series"]] == [
        ("learning.alpha=0.5", None),
        ("learning.alpha=1.0", None),
    ]
    assert data["folders"][0]["generations"] == 1 and len(replays(data)) == 2
    evolve(out="run", resume=True)
    assert data_in(Path("run/report.html"))["folders"][0]["generations"] == 4


def test_a_strangers_run_is_reported_without_running_its_code(run, monkeypatch, tmp_path):
    monkeypatch.setattr("jaxmaxq.config.trust.cache_folder", lambda: tmp_path / "another machine")
    theirs = replays(data_in(run / "report.html"))
    with monkeypatch.context() as patch:
        patch.setattr("odd_names.make_task", lambda: pytest.fail("It ran."))
        command("report", run)
        assert replays(data_in(run / "report.html")) == theirs
        (run / "report.html").unlink()
        with pytest.warns(UserWarning, match="you have not named"):
            command("report", run)
    bare = data_in(run / "report.html")
    assert not replays(bare) and len(bare["folders"][0]["runs"][0]["best"]) == 4
    command("report", run, "task.name=odd_names:make_task")
    assert replays(data_in(run / "report.html")) == theirs


def test_a_failed_report_loses_no_run(evolve, monkeypatch, capsys):
    monkeypatch.setattr("jaxmaxq.reports.page.render", lambda *_: 1 / 0)
    assert evolve(out="run").runs == jaxmaxq.Result.load("run").runs
    assert "its report failed" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda params, state: 1 / 0, "ZeroDivisionError"),
        (lambda params, state: [(0, 0)], "tuple, not a Box"),
        (lambda params, state: [], "no shapes"),
        (lambda params, state: [jaxmaxq.Circle(np.nan, 0)], "the number nan"),
        (lambda params, state: [jaxmaxq.Box(0, 0, color=(1, 0, 0))], "the colour"),
    ],
)
def test_a_faulty_drawing_costs_only_the_scene(expert, draw, words):
    with pytest.warns(UserWarning, match=words):
        (replay,) = replays(data_of(drawn_by(expert, draw).report())).values()
    assert replay["trials"][0]["scenes"] is None and replay["trials"][0]["terms"]


def test_a_comparison_replaces_no_file_of_the_users(run, expert):
    assert command("report", run, expert.folder).exit_code == 0
    assert len(data_in(Path("comparison.html"))["folders"]) == 2
    Path("comparison.html").write_text("mine")
    assert "is no report" in command("report", run, expert.folder).stderr
    assert Path("comparison.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["nowhere"], "nowhere does not exist"),
        (["."], "holds no run"),
        (["run", "run"], "different names or folders"),
        (["run", "--run", "8"], "numbered 0 to 7"),
        (["run", "runs=2"], "only task.name"),
        (["run", "task.name=taxi"], "do not fit"),
        (["task.name=taxi"], "needs a run's folder"),
    ],
)
def test_bad_input_gets_a_short_error(run, words, message):
    result = command("report", *words)
    assert result.exit_code == 1 and message in result.stderr


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text.replace(",", ";"),
        lambda text: text[: len(text) // 2].rpartition("\n")[0] + "\n3,3",
        lambda text: text.replace("{", ""),
    ],
)
def test_damaged_records_get_a_short_error(run, damage):
    records = run / "generations.csv"
    records.write_text(damage(records.read_text()))
    assert "Resuming the run writes it anew" in command("report", run).stderr


@pytest.mark.parametrize("name", ["report", "preview"])
def test_help_waits_for_no_heavy_import(name):
    words = [sys.executable, "-X", "importtime", "-m", f"jaxmaxq.{name}", "--help"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert "--out" in done.stdout
    assert not any(f" {heavy}\n" in done.stderr for heavy in ("jax", "pandas", "matplotlib"))
