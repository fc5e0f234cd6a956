"""A run's files alone start no code and open no other file."""

import shutil
import sys
from pathlib import Path

import pytest
from driving import CORRIDOR, evaluate, refusal, train, trained

import jaxmaxq
from jaxmaxq.storage.folder import HEADER

pytestmark = pytest.mark.xdist_group("corridor")

MARKING = "open('it ran', 'w').close()\nfrom corridor import make_task\n"


def assert_refused(run):
    for result in (train("--resume", "--out", run), evaluate(run)):
        assert "you have not named" in refusal(result)
    with pytest.raises(jaxmaxq.UserError, match="you have not named"):
        jaxmaxq.load_policy(run)


def test_its_code_runs_only_once_the_user_has_named_it(monkeypatch, tmp_path):
    Path("theirs.py").write_text(MARKING)
    trained("task=theirs.py:make_task", "--out", "run")
    Path("it ran").unlink()
    monkeypatch.setattr("jaxmaxq.config.trust.cache_folder", lambda: tmp_path / "another machine")
    assert_refused("run")
    assert jaxmaxq.Result.load("run").runs[0].generations == 3
    assert not Path("it ran").exists()
    assert evaluate("run", "task=theirs.py:make_task").exit_code == 0
    trained("--resume", "--out", "run")


def test_a_module_that_was_named_vouches_for_no_other_of_that_name(run, monkeypatch):
    Path("corridor.py").write_text(MARKING)
    monkeypatch.setattr(sys, "path", [str(Path.cwd()), *sys.path])
    assert_refused(run)


def test_code_that_was_named_is_not_called_with_a_strangers_options(run):
    shutil.rmtree(run / "checkpoints")
    (run / "config.yaml").write_text(HEADER + "task: {name: corridor:make_task, length: 77}")
    assert "length=77, which you have not named" in refusal(train("--resume", "--out", run))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("task: {arena: ../private.yaml}", "you have not named"),
        ("hierarchy: ../private.yaml", "not their names or files"),
        ("evolution: {initial: [../private.yaml]}", "not their names or files"),
        ("seed: !!python/object/apply:os.getpid []", "could not determine a constructor"),
    ],
)
def test_its_settings_open_no_file(settings, message):
    Path("private.yaml").write_text("secret: 1")
    Path("run").mkdir()
    Path("run/config.yaml").write_text(HEADER + settings)
    assert message in refusal(train("--resume", "--out", "run"))


def test_naming_the_task_needs_none_of_its_options(run):
    assert evaluate(run, CORRIDOR).stdout == evaluate(run).stdout != ""
