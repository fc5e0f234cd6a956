"""Settings are pairs, and a flag in their place gets a hint."""

import pytest
from typer.testing import CliRunner

from jaxmaxq.__main__ import app


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("train --seed 3", "write seed=3"),
        ("train runs=2 --seed=3", "write seed=3"),
        ("train -sed 3", "write seed=3"),
        ("train --max-env-steps 1e6", "write evolution.max_env_steps=1e6"),
        ("train --task taxi", "write task.name=taxi"),
        ("train --arena e3", "write task.arena=e3"),
        ("train --config a.yaml", "write a.yaml"),
        ("train --resum", "--resume"),
        ("evaluate --greedy run", "write evaluation.greedy=true"),
        ("export run --seed 3 --learning.epsilon 0.1", "write learning.epsilon=0.1"),
        ("preview --seed 3", "write seed=3"),
        ("report run --task mine.py:make", "write task.name=mine.py:make"),
        ("report run --seed 3", "seed=3 is a setting, which this command does not take"),
        ("reproduce --seed 3", "--seeds"),
    ],
)
def test_a_setting_typed_as_a_flag_gets_its_spelling(words, hint):
    result = CliRunner().invoke(app, words.split())
    assert result.exit_code == 2
    assert hint in result.stderr
