"""`compare`, and sweeps over a task's options."""

import json
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from driving import CORRIDOR, compare, corridor_task, evaluate, records, refusal, train, trained

import jaxmaxq
from jaxmaxq.config.baselines import flattened
from jaxmaxq.training.curves import SLACK, Curves

pytestmark = pytest.mark.xdist_group("corridor")

METHODS = ["evolved", "flat", "by_hand"]
SMALL = CORRIDOR, "runs=2", "seed=5", "search.steps=100", "evolution.generations=1000"
BUDGET = "evolution.max_env_steps=5000"


def compared(*words):
    result = compare(*words)
    assert result.exit_code == 0, result.stderr
    return result


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    (folder / "printed").write_text(compared(*SMALL, BUDGET, "--out", folder).stdout)
    return folder


def test_every_method_gets_the_same_seeds_and_steps(whole):
    curves = pd.read_csv(whole / "curves.csv")
    marks = curves.groupby(["method", "seed"], sort=False)["env_steps"].agg(tuple)
    assert marks.index.tolist() == [(method, seed) for method in METHODS for seed in (5, 6)]
    assert set(marks) == {(1000, 1250, 1600, 2000, 2500, 3200, 4000, 5000)}
    assert (curves["spent_steps"] <= SLACK * curves["env_steps"]).all()
    for method in METHODS:
        everyones = jaxmaxq.load_records(whole / method).groupby(["seed", "generation"])[
            "env_steps"
        ]
        for seed, own in curves[curves["method"] == method].groupby("seed"):
            spent = [0, *everyones.sum()[seed].cumsum()]
            latest = [max(x for x in spent if x <= SLACK * mark) for mark in own["env_steps"]]
            assert own["spent_steps"].tolist() == latest and 5000 <= spent[-1] < 5100


def test_the_table_tells_the_scores_of_the_run_folders(whole):
    """Four moves are needed, and each works four times in five."""
    table = pd.read_csv(whole / "comparison.csv").set_index("method")
    for method in METHODS:
        scores = [run.heldout_return for run in jaxmaxq.Result.load(whole / method).runs]
        assert (
            table["score"][method] == pytest.approx(sum(scores) / 2) == pytest.approx(-5, abs=0.4)
        )
        assert method in (whole / "printed").read_text()
    assert (whole / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_scoring_along_the_way_changes_no_training(whole):
    trained(whole / "evolved" / "config.yaml", "--out", "again")
    assert records(Path("again")) == records(whole / "evolved")


def test_it_resumes_to_the_same_curves(whole, monkeypatch):
    examine, calls = Curves.examine, []

    def interrupted(self, coming):
        examine(self, coming)
        calls.append(self)
        if calls.count(self) == 3 and len(set(calls)) < 3:
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(Curves, "examine", interrupted)
    for words in (*SMALL, BUDGET), ["--resume"]:
        assert compare(*words, "--out", "c").stderr.endswith(
            f"compare --resume --out {Path.cwd()}/c\n"
        )
    compared("--resume", "--out", "c")
    assert Path("c/curves.csv").read_bytes() == (whole / "curves.csv").read_bytes()


def test_it_goes_on_with_a_larger_budget_and_another_hierarchy(whole):
    shutil.copytree(whole, "c")
    Path("mine.yaml").write_text("root: [left, right]")
    compared("--resume", "--out", "c", "evolution.max_env_steps=7000", "hierarchy=mine.yaml")
    Path("mine.yaml").unlink()
    comparison = jaxmaxq.compare_methods(out="c", resume=True, progress=False)
    last = comparison.curves().groupby("method", sort=False)["spent_steps"].max()
    assert last.index.tolist() == [*METHODS, "given_mine"] and (last > 6800).all()


def test_what_would_mix_up_or_replace_results_is_refused(whole, run):
    shutil.copytree(whole, "c")
    Path("notes").mkdir()
    Path("notes/curves.csv").write_text("mine")
    for result, message in [
        (compare(*SMALL, "--out", "c"), "--resume"),
        (compare("--resume", "--out", "c", "seed=1"), "seed was 5, and is 1"),
        (compare(*SMALL, "--out", "notes"), "curves.csv"),
        (compare("--resume", "--out", run), "no comparison"),
        (compare("--resume", "--out", "new"), "no comparison"),
        (compare(CORRIDOR, "task.lenght=3", "--out", "new"), "length"),
        (compare(CORRIDOR, "baseline=flat", "--out", "new"), "baseline"),
        (train("--resume", "--out", "c"), "jaxmaxq compare"),
        (evaluate("c"), "c/flat"),
    ]:
        assert message in refusal(result)
    assert not Path("new").exists()
    assert Path("c/curves.csv").read_bytes() == (whole / "curves.csv").read_bytes()
    Path("c/flat/marks.json").unlink()
    assert "marks.json" in refusal(compare("--resume", "--out", "c"))
    Path("c/run-folders.json").write_text('{"command": "compare", "folders": {"../x": {}}}')
    assert "damaged" in refusal(compare("--resume", "--out", "c"))


def test_the_flat_learner_sees_what_any_subtask_sees():
    root, get_key, *leaves = corridor_task().subtasks
    blind = [replace(root, inputs=root.inputs[1:]), get_key, *leaves]
    flat = flattened(replace(corridor_task(), subtasks=blind), with_bonus=False)
    assert {x.name for x in flat.subtasks[0].inputs} == {"cell", "key"}
    assert flat.graph.flat() == {"root": ["left", "right"]} and len(flat.subtasks) == 3


def test_one_hierarchy_spends_the_budget_that_was_set():
    result = jaxmaxq.evolve(
        corridor_task(), hierarchy="by_hand", progress=False, evolution={"max_env_steps": 30_000}
    )
    assert 30_000 <= result.env_steps < 30_100


def test_a_sweep_over_a_tasks_options_trains_and_resumes_each(run, monkeypatch):
    monkeypatch.setattr("jaxmaxq.api.evolving.write_report", lambda *_: None)
    sweep = "sweep.task.length=[4, 3]", "runs=2"
    assert (
        "task.length" in trained(CORRIDOR, *sweep, "evolution.generations=2", "--out", "s").stdout
    )
    trained("--resume", "--out", "s", "evolution.generations=3")
    assert records(Path("s/length=4")) == records(run)
    summary = json.loads(Path("s/summary.json").read_bytes())
    assert [x["sweep"]["task.length"] for x in summary["runs"]] == [4, 4, 3, 3]
    assert pd.read_csv("s/sweep.csv")["heldout_steps"].tolist() == pytest.approx([5, 3.75], abs=0.5)
    assert jaxmaxq.Result.load("s").records()["run"].unique().tolist() == [0, 1, 2, 3]
    with pytest.raises(jaxmaxq.UserError, match="Choose from: s/length=3"):
        jaxmaxq.load_records("s")
    policy = jaxmaxq.load_policy("s", 2)
    assert policy.act([0, 1]) == 1
    with pytest.raises(jaxmaxq.UserError, match="cell"):
        policy.act([3, 1])
    assert "other tasks" in refusal(train("--resume", "--out", "s", "sweep.task.length=[4, 5]"))
    assert "length" in refusal(train(CORRIDOR, "sweep.task.length=[4, x]", "--out", "new"))
    assert not Path("new").exists()
