"""The Python call."""

from pathlib import Path

import pytest
from driving import contents, corridor_task

import jaxmaxq

pytestmark = pytest.mark.xdist_group("corridor")


def test_the_python_call_gives_the_commands_result_and_writes_nothing(run):
    before, seen = contents(Path()), []
    result = jaxmaxq.evolve(corridor_task(), runs=2, on_generation=seen.append)
    assert result.runs == jaxmaxq.Result.load(run).runs
    assert [standing.generation for standing in seen] == [1, 2, 3]
    assert contents(Path()) == before


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        (corridor_task, {}, "expected a Task, a name or a mapping, not function"),
        (corridor_task(), {"task.length": 5}, "no effect on a task passed as an object"),
        (corridor_task(), {"resume": True}, "name the run's folder"),
    ],
)
def test_a_call_that_cannot_be_meant_is_refused(task, settings, message):
    with pytest.raises(jaxmaxq.UserError, match=message):
        jaxmaxq.evolve(task, **settings)


def test_a_stored_result_plays_the_policy_of_its_folder(run):
    policy = jaxmaxq.Result.load(run).policy(1, task=corridor_task())
    assert policy.hierarchy == jaxmaxq.Result.load(run).runs[1].hierarchy
