"""What a user types, and what they get."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from driving import (
    CORRIDOR,
    HERE,
    METHODS,
    contents,
    records,
    refusal,
    rows,
    train,
    trained,
)

pytestmark = pytest.mark.xdist_group("corridor")

SOURCE = (HERE / "corridor.py").read_text()


@pytest.mark.usefixtures("reporting")
def test_it_prints_the_champion_and_fills_a_new_folder():
    result = trained(CORRIDOR, "evolution.initial=by_hand", "evolution.population=1")
    (folder,) = Path("runs").iterdir()
    assert "root\n├── get_key\n│   └── left\n└── right\n" in result.stdout
    assert f"Saved in {folder}" in result.stdout
    assert "generation 3/3  best return" in result.stderr
    assert "\x1b" not in result.stderr
    names = {path.name for path in folder.iterdir()}
    assert names >= {"config.yaml", "generations.csv", "summary.json", "checkpoints", "report.html"}


@pytest.mark.parametrize("method", METHODS)
def test_the_summary_agrees_with_the_records(method):
    trained(CORRIDOR, method, "runs=2", "--out", "run")
    summary, table = json.loads(Path("run/summary.json").read_text()), rows(Path("run"))
    assert summary["env_steps"] == sum(int(row["env_steps"]) for row in table)
    winners = [row for row in table if (row["generation"], row["rank"]) == ("3", "1")]
    for result, winner in zip(summary["runs"], winners, strict=True):
        assert result["heldout_return"] == pytest.approx(float(winner["estimate"]), rel=0.3)
    if method == "method=paper":  # which fills every place, and prunes no champion
        assert len(table) == 2 * 3 * 6
        assert [r["hierarchy"] for r in summary["runs"]] == [
            json.loads(w["hierarchy"]) for w in winners
        ]
    assert [(r["seed"], r["generations"]) for r in summary["runs"]] == [(0, 3), (1, 3)]


def test_a_runs_config_repeats_it(run):
    trained(run / "config.yaml", "--out", "again")
    assert records(Path("again")) == records(run)


@pytest.mark.parametrize("method", METHODS)
def test_run_k_equals_a_single_run_with_a_seed_k_higher(method):
    trained(CORRIDOR, method, "runs=2", "--out", "both")
    trained(CORRIDOR, method, "seed=1", "--out", "alone")
    second = [row | {"run": "0"} for row in rows(Path("both")) if row["run"] == "1"]
    assert rows(Path("alone")) == second


def test_a_point_of_a_sweep_equals_a_run_with_those_settings(run):
    trained(CORRIDOR, "runs=2", "learning.epsilon=[0.1, 0.5]", "--out", "swept")
    table, plain = rows(Path("swept")), rows(run)
    assert table[: len(plain)] == plain
    assert [row["env_steps"] for row in table[len(plain) :]] != [row["env_steps"] for row in plain]
    points = Path("swept/sweep.csv").read_text().splitlines()
    assert [line.split(",")[0] for line in points] == ["learning.epsilon", "0.1", "0.5"]


def test_commands_in_the_same_second_get_folders_of_their_own(monkeypatch):
    monkeypatch.setattr("time.strftime", lambda *_: "noon")
    from jaxmaxq.commands.application import new_folder

    assert new_folder() != new_folder()  # before either has made its folder


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("evolution.populaton=4", "Did you mean 'evolution.population'?"),
        ("generations=4", "Did you mean 'evolution.generations'?"),
        ("evolution.alpha=0.1", "Did you mean 'learning.alpha'?"),
        ("arena=e3", "task.arena"),
        ("task.arna=e3", "task.arna: unknown key. Did you mean 'arena'?"),
        ("task.arena=e4", "no arena 'e4'. Choose e1, e2, e3"),
        ("task.arena=maze.yaml", "Cannot read maze.yaml: No such file"),
        ("task=cyber_rodnt", "Did you mean 'cyber_rodent'?"),
        ("task=mine.py", "mine.py:make_task"),
        ("task=mine.py:make", "mine.py does not exist"),
        ("task=absent:make", "No module named 'absent'"),
        ("task=corridor:make", "Did you mean 'make_task'?"),
        ("missing.yaml", "Cannot read missing.yaml"),
        ("runs 4", "KEY=VALUE"),
        ("runs= 4", "KEY=VALUE"),
        ("runs=0", "runs: expected at least 1, not 0."),
        ("runs=true", "runs: it takes no true or false."),
        ("runs=1000000000", "runs: expected at most 100000"),
        ("learning.alpha=2", "learning.alpha: expected at most 1"),
        ("learning.alpha=0,1", "decimal comma, write 0.1"),
        ("learning.alpha=.nan", "finite"),
        ("learning=fast", "a group of settings"),
        ("method=best", "expected 'adaptive' or 'paper'"),
        ("sweep.seed=[1,2]", "sweep.seed: it cannot be swept"),
        (f"{CORRIDOR} learning.alpha=[0.1,7]", "expected at most 1.0, not 7"),
        (f"{CORRIDOR} method=paper evolution.elites=7", "at most evolution.population (6)"),
        (f"{CORRIDOR} evolution.elites=2", "no effect with method=adaptive. Add method=paper."),
        (f"{CORRIDOR} evolution.tournament=[2,3]", "evolution.tournament has no effect"),
        (f"{CORRIDOR} method=paper search.steps=5", "search.steps has no effect"),
        (f"{CORRIDOR} hierarchy=flat search.steps=5", "no effect with `hierarchy`"),
        (f"{CORRIDOR} search.without=everything", "search.without"),
        ("task=key_door task.discover=true method=paper", "cannot discover subtasks"),
        (f"{CORRIDOR} hierarchy=by_hnd", "Did you mean 'by_hand'?"),
        (f"{CORRIDOR} hierarchy=flat evolution.population=4", "cannot be set"),
        (f"{CORRIDOR} runs=100000 evolution.population=10000", "GiB of memory"),
        (f"{CORRIDOR} runs=100000 evaluation.repeats=100000", "GiB of memory"),
        (f"{CORRIDOR} reuse.weights=nowhere", "nowhere does not exist"),
        (f"{CORRIDOR} reuse.weights=~no-such-user", "does not exist"),
        (f"{CORRIDOR} runs=1,2", "a list in [brackets]"),
        (f"{CORRIDOR} runs=100000 learning.alpha=[0.1,0.2]", "makes 200,000 runs"),
        ("evolution.trials=10000000", "at this task's step limit"),
        ("--resume", "holds no run to resume"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing_behind(words, message):
    assert message in refusal(train(*words.split(), "--out", "new/folder"))
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("import jax.numpy", "import jaks.numpy", "No module named 'jaks'"),
        ("inputs[:1]", "input[:1]", "TypeError"),
        ("slip[0] > 0.2", "slips[0] > 0.2", "NameError"),
        ("state[1] | (cell == 0)", "state[1] or cell == 0", "jnp.where"),
        ("subtasks = [", "subtasks = = [", "SyntaxError"),
    ],
)
def test_a_fault_in_a_task_file_is_shown_with_its_line(old, new, message):
    Path("mine.py").write_text(SOURCE.replace(old, new))
    line = SOURCE[: SOURCE.index(old)].count("\n") + 1
    error = refusal(train("task=mine.py:make_task"))
    assert message in error
    assert f"mine.py, line {line}" in error


def test_a_run_is_never_overwritten(run):
    before = contents(run)
    assert "holds a run already" in refusal(train(CORRIDOR, "--out", run))
    assert contents(run) == before


@pytest.mark.parametrize("resume", [[], ["--resume"]])
@pytest.mark.parametrize("name", ["config.yaml", "summary.json", "checkpoints/7/model.bin"])
def test_a_users_own_files_are_never_replaced(name, resume):
    Path("mine", name).parent.mkdir(parents=True)
    Path("mine", name).write_text("runs: 2")
    assert "would replace" in refusal(train(CORRIDOR, "--out", "mine", *resume))
    assert contents(Path("mine")) == {Path("mine", name): b"runs: 2"}


def test_out_may_hold_other_files_but_not_be_one():
    Path("notes.txt").write_text("keep")
    assert "is a file" in refusal(train(CORRIDOR, "--out", "notes.txt"))
    assert "Cannot write" in refusal(train(CORRIDOR, "--out", "notes.txt/run"))
    trained(CORRIDOR, "--out", ".")
    assert Path("notes.txt").read_text() == "keep"


@pytest.mark.parametrize("method", METHODS)
def test_if_all_values_diverge_the_run_ends_with_the_reason(method):
    error = refusal(train(CORRIDOR, method, "task.reward=-3e38", "--out", "run"))
    assert "No hierarchy can function: values diverged" in error
    assert {row["status"] for row in rows(Path("run"))} - {"non-functional"} == {"diverged"}


def test_an_individual_that_diverges_ranks_last_and_has_no_children():
    overflowing = "task.reward=-2e36"  # in long trials
    result = trained(CORRIDOR, "method=paper", overflowing, "runs=4", "--out", "run")
    table = {(r["run"], int(r["generation"]), r["individual"]): r for r in rows(Path("run"))}
    diverged = [key for key, row in table.items() if row["status"] == "diverged"]
    assert f"and which ranked last: {len(diverged)}" in result.stdout
    for (run, generation, _), row in table.items():
        for ancestor in filter(None, [row["parent"], row["donor"]]):
            assert (run, generation - 1, ancestor) not in diverged
        if row["status"] == "ok":
            beside = [table[key] for key in diverged if key[:2] == (run, generation)]
            assert all(int(other["rank"]) > int(row["rank"]) for other in beside)


@pytest.mark.parametrize("method", METHODS)
def test_if_no_root_can_go_on_the_run_ends_with_the_reason(method):
    Path("mine.py").write_text(
        SOURCE.replace('"get_key"]),', '"get_key"], active=lambda x: x[0] == 1),')
    )
    assert "none of its children could run" in refusal(train("task=mine.py:make_task", method))


def test_help_and_mistakes_do_not_wait_for_jax():
    script = """
import sys
from jaxmaxq.__main__ import app
for words in (["--help"], ["train", "--help"], ["train", "runs=1000000000"]):
    app(words, standalone_mode=False)
sys.exit("jax" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
