"""Results for the champions of a snapshot, or of a stored run."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from jaxmaxq.errors import UserError
from jaxmaxq.evolution.selection import Floats
from jaxmaxq.files import expanded
from jaxmaxq.maxq.usage import Extreme
from jaxmaxq.runs import cluster
from jaxmaxq.runs.engine import Engine
from jaxmaxq.runs.generations_csv import write_csv
from jaxmaxq.runs.heldout import Examiner
from jaxmaxq.runs.jobs import Purpose, pick
from jaxmaxq.runs.layers import Layer
from jaxmaxq.runs.memory import check_memory
from jaxmaxq.runs.opening import open_run
from jaxmaxq.runs.overview import LIKE_RANDOM, NO_REWARD
from jaxmaxq.runs.policy import Champions
from jaxmaxq.runs.records import Status
from jaxmaxq.runs.results import Result, RunResult
from jaxmaxq.runs.setup import Setup
from jaxmaxq.runs.snapshot import Snapshot
from jaxmaxq.runs.stopping import Limits
from jaxmaxq.task.graph import Mask
from jaxmaxq.task.task import Task


def summarize(
    setup: Setup, engine: Engine, snapshot: Snapshot, earlier: Result | None = None
) -> Result:
    """Score every run's champion on held-out trials. The times are left at zero.

    Champions explore, or not, as they did for an `earlier` result.
    """
    task, runs, env_steps = setup.task, setup.runs, snapshot.env_steps
    masks, memory = snapshot.champions()
    own = cluster.own_share(len(runs))
    examiner = Examiner(setup, runs[own], engine, pick(snapshot, own))
    # What is chosen by one set of trials owes part of its score in those to luck.
    greedy, choosing = examiner.choose(
        greedy_as_in(setup, earlier)[own] if earlier else setup.greedy
    )
    scores = examiner.score(greedy, Purpose.HELD_OUT)
    examined = greedy, scores, choosing, examiner.score_random_play()
    greedy, scores, choosing, random = cluster.gather(examined, len(runs))
    stopped = Limits(runs).reasons(snapshot.latest(), snapshot.generations, env_steps)
    unrewarded = _never_rewarded(snapshot.notes.extremes, task.fitness)
    shortfall = np.select([unrewarded, ~scores.beats(random, 2)], [NO_REWARD, LIKE_RANDOM], "")
    sign = -1 if task.fitness == "steps" else 1
    results = [
        RunResult(
            seed=run.seed,
            generations=int(snapshot.generations[k]),
            env_steps=int(env_steps[k]),
            heldout_steps=float(scores.steps[k]),
            heldout_return=float(scores.returns[k]),
            hierarchy=task.graph.hierarchy(masks[k]),
            heldout_failures=int(scores.failures[k]),
            diverged=int(np.sum(snapshot.records.status[k] == Status.DIVERGED)),
            stopped=str(stopped[k]) or "unfinished",
            sweep=run.swept,
            heldout_error=float(scores.error[k]),
            greedy=bool(greedy[k]),
            choosing_score=float(sign * choosing.fitness[k]),
            random_score=float(sign * random.fitness[k]),
            shortfall=str(shortfall[k]) or None,
        )
        for k, run in enumerate(runs)
    ]
    champions = Champions(setup, masks, memory, greedy)
    result = Result(int(env_steps.sum()), 0.0, 0.0, task.fitness, results, champions=champions)
    return replace(result, write_records=partial(write_csv, setup, snapshot.records))


def greedy_as_in(setup: Setup, result: Result) -> Mask:
    """[R] As the settings or the task say, or else as each champion was scored."""
    chosen = [run.greedy if setup.greedy is None else setup.greedy for run in result.runs]
    return np.array([greedy is not False for greedy in chosen])


def _never_rewarded(extremes: Floats, fitness: str) -> Mask:
    """[R] Whether training met nothing to tell a good trial from a bad one."""
    highest, lowest = extremes[:, Extreme.REWARD], -extremes[:, Extreme.COST]
    never_ended = extremes[:, Extreme.LENGTH] == 0
    if fitness == "steps":
        return never_ended
    return (highest == lowest) & ((highest == 0) | (highest < 0) & never_ended)


def summarize_stored(setup: Setup, snapshot: Snapshot, earlier: Result | None = None) -> Result:
    check_memory(setup)
    engine = Engine(setup.model, setup.config.compute, setup.individuals)
    result = summarize(setup, engine, snapshot, earlier)
    return replace(result, compile_seconds=engine.compile_seconds)


def stored_result(folder: Path) -> Result | None:
    """None if the run is unfinished, or its summary is damaged."""
    try:
        return Result.load(folder)
    except UserError:
        return None


def evaluate_run(
    folder: str | Path,
    *layers: Layer,
    task: Task | str | Mapping[str, Any] | None = None,
    **settings: Any,
) -> Result:
    """Score a stored run's champions again, with changes such as `task={"arena": "e3"}`.

    Nothing is written to the folder.
    """
    folder = expanded(folder)
    setup, snapshot = open_run(folder, task, settings, layers)
    return replace(summarize_stored(setup, snapshot, stored_result(folder)), folder=folder)
