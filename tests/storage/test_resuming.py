"""A resumed run is the same run, and anything else is refused."""

import shutil
from dataclasses import replace
from pathlib import Path

import jax
import pytest
from driving import (
    CORRIDOR,
    HERE,
    METHODS,
    contents,
    corridor_task,
    evaluate,
    records,
    refusal,
    rows,
    saved,
    train,
    trained,
)

import jaxmaxq

pytestmark = pytest.mark.xdist_group("corridor")

FURTHER = "evolution.generations=5"
SOURCE = (HERE / "corridor.py").read_text()


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def test_a_moved_run_goes_on_to_a_higher_cap(run, unbroken):
    moved = run.rename("un dossier déplacé")
    trained("--resume", "--out", moved, FURTHER)
    assert records(moved) == records(unbroken)
    assert jaxmaxq.Result.load(moved).runs == jaxmaxq.Result.load(unbroken).runs
    assert saved(moved) == [3, 4, 5]


@pytest.mark.parametrize("method", METHODS)
def test_runs_that_stopped_at_different_generations_go_on_to_a_higher_budget(method):
    """Generations are so short that the adaptive search cuts none to fit its budget. The robust
    rule would end each budget with tests."""
    settings = CORRIDOR, method, "runs=6", "evolution.generations=2000"
    settings += ("search.steps=20", "learning.rule=paper") * (method == "method=adaptive")
    trained(*settings, "evolution.max_env_steps=12000", "--out", "broken")
    assert len({run.generations for run in jaxmaxq.Result.load("broken").runs}) > 1
    trained("--resume", "--out", "broken", "evolution.max_env_steps=15000")
    trained(*settings, "evolution.max_env_steps=15000", "--out", "whole")
    assert records(Path("broken")) == records(Path("whole"))


@pytest.mark.usefixtures("reporting")
def test_one_line_serves_a_job_that_is_requeued():
    line = "--resume", "--out", "run", CORRIDOR, "hierarchy=by_hand", "learning.alpha=[0.1,0.2]"
    first, before = trained(*line), contents(Path("run"))
    assert trained(*line).stdout == first.stdout
    assert contents(Path("run")) == before


def test_records_go_back_with_the_checkpoint(run, monkeypatch):
    def stop(*arguments):
        raise jaxmaxq.UserError("It got no further.")

    shutil.rmtree(run / "checkpoints" / "3")
    monkeypatch.setattr("jaxmaxq.training.starting.Engine.of", stop)
    assert "no further" in refusal(train("--resume", "--out", run))
    assert {row["generation"] for row in rows(run)} == {"1", "2"}


def test_without_a_checkpoint_it_starts_over_and_keeps_the_old_records(run):
    before = records(run)
    shutil.rmtree(run / "checkpoints")
    assert "seed was 0, and is 1" in refusal(train("--resume", "--out", run, "seed=1"))
    assert "starts over" in trained("--resume", "--out", run).stderr
    assert records(run) == (run / "old-1-generations.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("word", "difference"),
    [
        ("learning.alpha=0.2", "learning.alpha was not set, and is 0.2"),
        ("evolution.generations=2", "evolution.generations was 3, and is 2"),
        ("evolution.max_env_steps=10", "evolution.max_env_steps was 4000000, and is 10"),
        ("method=paper", "method was 'adaptive', and is 'paper'"),
        ("runs=3", "runs was 2, and is 3"),
        ("task.reward=-2", "task.reward was -1.0, and is -2.0"),
    ],
)
def test_a_changed_setting_is_refused(run, word, difference):
    before = contents(run)
    assert difference in refusal(train("--resume", "--out", run, word))
    assert contents(run) == before


def test_the_cap_may_be_raised_in_config_yaml(run, unbroken):
    edit(run / "config.yaml", "generations: 3", "generations: 5")
    trained("--resume", "--out", run)
    assert records(run) == records(unbroken)


def test_any_other_edit_of_config_yaml_is_refused(run):
    edit(run / "config.yaml", "gamma: null", "gamma: 0.5")
    error = refusal(train("--resume", "--out", run))
    assert "config.yaml was edited" in error
    assert "learning.gamma was not set, and is 0.5" in error


@pytest.mark.filterwarnings("ignore:.*holds no settings")
@pytest.mark.parametrize("content", [None, b"", b"\0" * 900, b"task: [unclosed"])
def test_a_lost_or_damaged_config_yaml_is_written_anew(run, content):
    config = run / "config.yaml"
    before = config.read_bytes()
    config.unlink() if content is None else config.write_bytes(content)
    trained("--resume", "--out", run)
    assert config.read_bytes() == before


@pytest.fixture(scope="module")
def _project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    helper = (
        "from pathlib import Path\nSLIP = float(Path(__file__).with_name('slip').read_text())\n"
    )
    (folder / "mine.py").write_text(helper + SOURCE.replace("> 0.2", "> SLIP"))
    (folder / "slip").write_text("0.2")
    trained(f"task={folder}/mine.py:make_task", "runs=2", "--out", folder / "run")
    return folder


@pytest.fixture
def resume_copy(_project):
    """Resumes a copy of a run whose task is `mine.py`, which reads a number from `slip`."""
    shutil.copytree(_project, ".", dirs_exist_ok=True)
    return lambda *words: train("--resume", "--out", "run", "task=mine.py:make_task", *words)


@pytest.mark.parametrize(
    ("file", "old", "new", "difference"),
    [
        ("slip", "0.2", "0.3", "the environment's step changed"),
        ("mine.py", "x[1] == 1", "x[1] >= 1", "get_key.goal changed"),
        ("mine.py", '"left", -1', '"left", -2', "left.action changed"),
        ("mine.py", "step_limit=30", "step_limit=40", "step_limit was 30, and is 40"),
        ("mine.py", "Network([4])", "Network([5])", "the task's code changed"),
    ],
)
def test_a_changed_task_is_refused(resume_copy, file, old, new, difference):
    edit(file, old, new)
    assert difference in refusal(resume_copy())


def test_a_changed_task_object_is_refused():
    task = corridor_task()
    jaxmaxq.evolve(task, out="run")
    root, get_key, *leaves = task.subtasks
    get_key = replace(get_key, failure=lambda x: x[0] == 3, pseudo_reward=-5.0)
    with pytest.raises(jaxmaxq.UserError, match=r"failure changed\n.*pseudo_reward changed"):
        jaxmaxq.evolve(replace(task, subtasks=[root, get_key, *leaves]), out="run", resume=True)


def test_comments_a_moved_file_and_another_jax_are_no_change(resume_copy, unbroken, monkeypatch):
    edit(
        "mine.py",
        "    def reset(params, key):",
        '    # Why.\n    def reset(params,key):\n        "Doc"',
    )
    monkeypatch.setattr(jax, "__version__", "9.9.9")
    assert resume_copy(FURTHER).exit_code == 0
    assert records(Path("run")) == records(unbroken)
    assert str(Path("mine.py").resolve()) in Path("run/config.yaml").read_text()


def test_a_missing_task_file_is_asked_for(resume_copy):
    edit("run/config.yaml", "/mine.py", "/gone.py")
    for result in (train("--resume", "--out", "run"), evaluate("run")):
        assert "task.name=FILE.py:make_task" in refusal(result)
