"""Hierarchies as settings of the command."""

import csv
import json

import hallway
import pytest
from typer.testing import CliRunner

from jaxmaxq import Hierarchy, Result
from jaxmaxq.__main__ import app

pytestmark = pytest.mark.xdist_group("hallway")


def command(folder, *settings):
    """The hierarchies of each generation."""
    words = ["train", "task.name=hallway:make_task", *settings, "--out", str(folder)]
    done = CliRunner().invoke(app, words)
    assert done.exit_code == 0, done.output
    generations = {}
    with (folder / "generations.csv").open() as file:
        for row in csv.DictReader(file):
            generations.setdefault(row["generation"], []).append(
                Hierarchy(json.loads(row["hierarchy"]))
            )
    return list(generations.values())


@pytest.mark.parametrize("way", ["name", "file", "mapping"])
def test_the_command_trains_one_fixed_hierarchy(tmp_path, way):
    fixed = Hierarchy(hallway.HIERARCHIES["skilled"])
    fixed.save(tmp_path / "h.yaml")
    inline = "{root: [fetch, onward], fetch: [left]}"
    given = {"name": "skilled", "file": tmp_path / "h.yaml", "mapping": inline}[way]
    assert command(tmp_path / "run", f"hierarchy={given}") == [[fixed]] * 3
    assert Result.load(tmp_path / "run").best.hierarchy == fixed


def test_the_command_seeds_the_first_population(tmp_path):
    first, *_ = command(tmp_path, "evolution.initial=[by_rule, flat, {root: [left]}]")
    flat = {"root": ["left", "right", "rule", "onward"]}
    assert first[:3] == [hallway.HIERARCHIES["by_rule"], flat, {"root": ["left"]}]
    assert len(set(first)) > 8
