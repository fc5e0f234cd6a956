"""`Evolution` with `out=`: it saves, resumes and reports as `evolve` does."""

import gc
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from driving import records, saved, search_path

from jaxmaxq import Evolution, Result, UserError, evolve

pytestmark = pytest.mark.xdist_group("corridor")

TASK = "corridor:make_task"

PROGRAM = """
import os, signal
import jaxmaxq

def search(method, out, until=None):
    settings = {"method": method, "runs": 2, "evolution": {"generations": 6}}
    settings["checkpoint"] = {"every_seconds": 0}
    evolution = jaxmaxq.Evolution("corridor:make_task", out=out, resume=True, **settings)
    while not evolution.done:
        proposal = evolution.ask()
        if evolution.standing.generation in (0, 4):
            evolution.put(proposal, run=1, place=2, hierarchy="by_hand")
        lifetimes = evolution.evaluate(proposal)
        if evolution.standing.generation == until:
            break
        evolution.tell(lifetimes.fitness - proposal.masks.sum(-1))
    return evolution

if __name__ == "__main__":
    jaxmaxq.cache_compilations()
    under_way = [search(method, method, until=3) for method in ("adaptive", "paper")]
    os.kill(os.getpid(), signal.SIGKILL)
"""


def play(evolution, generations):
    for _ in range(generations):
        evolution.evaluate(evolution.ask())
        evolution.tell()
    return evolution


def test_a_search_of_ones_own_resumes_after_a_kill_with_the_same_records():
    variables = os.environ | {"PYTHONPATH": search_path()}
    killed = subprocess.run([sys.executable, "-c", PROGRAM], env=variables)
    assert killed.returncode == -signal.SIGKILL
    exec(PROGRAM, program := {"__name__": "program"})
    for method in "adaptive", "paper":
        folder, whole = Path(method), Path(f"whole-{method}")
        assert saved(folder)[-1] == 3
        resumed, unbroken = (program["search"](method, out).result() for out in (folder, whole))
        assert records(folder) == records(whole)
        assert resumed.runs == unbroken.runs == Result.load(folder).runs


def test_left_unchanged_it_fills_the_folder_as_evolve_does(unbroken, reporting):
    evolution = play(Evolution(TASK, out="run", runs=2, evolution={"generations": 5}), 5)
    assert records(Path("run")) == records(unbroken)
    result = evolution.result()
    assert result.runs == Result.load(unbroken).runs == evolution.result().runs
    assert result.folder == Path("run").absolute()
    assert {x.name for x in unbroken.iterdir()} | {"report.html"} == set(os.listdir("run"))  # noqa: PTH208


def test_run_leaves_the_rest_to_the_method(unbroken):
    evolution = play(Evolution(TASK, runs=2, evolution={"generations": 5}), 2)
    assert evolution.run().runs == Result.load(unbroken).runs


def test_a_result_on_the_way_saves_but_does_not_conclude():
    evolution = play(Evolution(TASK, out="run"), 1)
    assert evolution.result().best.stopped == "unfinished"
    assert saved(Path("run")) == [1] and not Path("run/summary.json").exists()
    assert play(evolution, 2).result().best.stopped == "generation cap"


def test_an_error_within_with_loses_no_generation():
    with pytest.raises(ZeroDivisionError), Evolution(TASK, out="run") as evolution:
        play(evolution, 2).evaluate(evolution.ask())
        raise ZeroDivisionError
    assert saved(Path("run")) == [2]
    for call in evolution.tell, evolution.run:
        with pytest.raises(UserError, match="is closed"):
            call()


def test_a_cell_that_is_run_again_takes_over_from_the_last():
    first = play(Evolution(TASK, out="run", resume=True), 2)
    second = Evolution(TASK, out="./run", resume=True)
    assert second.standing.generation == 2
    with pytest.raises(UserError, match="is closed"):
        play(first, 1)
    with pytest.raises(UserError, match="holds a run already"):
        Evolution(TASK, out="run")


def test_it_is_the_only_writer_until_it_is_dropped():
    evolution = Evolution(TASK, out="run")
    with ThreadPoolExecutor(1) as other:
        with pytest.raises(UserError, match="is writing to"):
            other.submit(Evolution, TASK, out="run", resume=True).result()
        del evolution
        gc.collect()
        assert not other.submit(Evolution, TASK, out="run", resume=True).result().done


def test_a_run_under_way_gives_way_to_nobody():
    with pytest.raises(UserError, match="is writing to"):
        evolve(TASK, out="run", on_generation=lambda _: Evolution(TASK, out="run", resume=True))


def test_ctrl_c_waits_for_a_tell_to_save():
    def interrupt(standing):
        signal.raise_signal(signal.SIGINT)

    often = {"every_seconds": 0}
    with pytest.raises(KeyboardInterrupt):
        play(Evolution(TASK, out="run", checkpoint=often, on_generation=interrupt), 1)
    assert saved(Path("run")) == [1]


def test_it_shows_progress_if_asked(capsys):
    play(Evolution(TASK), 3)
    assert not capsys.readouterr().err
    seen = []
    play(Evolution(TASK, progress=True, on_generation=seen.append), 3)
    assert "generation 3/3" in capsys.readouterr().err
    assert [standing.generation for standing in seen] == [1, 2, 3]
