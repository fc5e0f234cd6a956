"""The parts of the manual that come from the code."""

import inspect
import re
import runpy
from importlib.metadata import entry_points

import pytest
from manual_pages import PAGES, REPOSITORY

from jaxmaxq.config import layers
from jaxmaxq.config.settings import FIELDS, Config


def read(name):
    return (REPOSITORY / "docs" / name).read_text(encoding="utf-8")


def test_they_are_current():
    current = runpy.run_path(str(REPOSITORY / "docs" / "generate.py"))["current"]
    for text in (page.read_text(encoding="utf-8") for page in PAGES):
        assert text == current(text), "Run `python docs/generate.py`."


@pytest.mark.parametrize("key", FIELDS)
def test_each_setting_is_listed_with_a_default_that_can_be_typed(key):
    (default,) = re.findall(rf"(?m)^\| `{key}` \| `(.+?)` \|", read("settings.md"))
    assert layers.to_config(layers.from_words([f"{key}={default}"])) == Config()


@pytest.mark.parametrize("task", entry_points(group="jaxmaxq.tasks"), ids=lambda task: task.name)
def test_each_option_of_a_built_in_task_is_described(task):
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    for option in inspect.signature(task.load()).parameters:
        assert f"`task.{option}" in manual
