"""The Python call."""

from pathlib import Path

import pytest
from driving import (
    contents,
    corridor_task,
)

import jaxmaxq

pytestmark = pytest.mark.xdist_group("corridor")


def test_the_python_call_gives_the_commands_result_and_writes_nothing(run):
    before, seen = contents(Path()), []
    result = jaxmaxq.evolve(corridor_task(), runs=2, on_generation=seen.append)
    assert result.runs == jaxmaxq.Result.load(run).runs
    assert [standing.generation for standing in seen] == [1, 2, 3]
    assert contents(Path()) == before
