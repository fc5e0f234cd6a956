"""Results for the champions of a snapshot, or of a stored run."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from jaxmaxq.files import expanded
from jaxmaxq.runs import cluster
from jaxmaxq.runs.engine import Engine
from jaxmaxq.runs.generations_csv import write_csv
from jaxmaxq.runs.heldout import held_out
from jaxmaxq.runs.jobs import pick
from jaxmaxq.runs.layers import Layer
from jaxmaxq.runs.memory import check_memory
from jaxmaxq.runs.opening import open_run
from jaxmaxq.runs.policy import Champions
from jaxmaxq.runs.records import Status
from jaxmaxq.runs.results import Result, RunResult
from jaxmaxq.runs.setup import Setup
from jaxmaxq.runs.snapshot import Snapshot
from jaxmaxq.runs.stopping import Limits
from jaxmaxq.task.task import Task


def summarize(setup: Setup, engine: Engine, snapshot: Snapshot) -> Result:
    """Score every run's champion on held-out trials. The times are left at zero."""
    task, runs, own = setup.task, setup.runs, cluster.own_share(len(setup.runs))
    masks, memory = snapshot.champions()
    own_scores = held_out(setup, runs[own], engine, masks[own], pick(memory, own))
    scores, env_steps = cluster.gather(own_scores, len(runs)), snapshot.env_steps
    stopped = Limits(runs).reasons(snapshot.latest(), snapshot.generations, env_steps)
    results = [
        RunResult(
            seed=run.seed,
            generations=int(snapshot.generations[k]),
            env_steps=int(env_steps[k]),
            heldout_steps=float(scores.steps[k].mean()),
            heldout_return=float(scores.returns[k].mean()),
            hierarchy=task.graph.hierarchy(masks[k]),
            heldout_failures=int(scores.failed[k].sum()),
            diverged=int(np.sum(snapshot.records.status[k] == Status.DIVERGED)),
            stopped=str(stopped[k]) or "unfinished",
            sweep=run.swept,
        )
        for k, run in enumerate(runs)
    ]
    champions = Champions(setup, masks, memory)
    result = Result(int(env_steps.sum()), 0.0, 0.0, task.fitness, results, champions=champions)
    return replace(result, write_records=partial(write_csv, setup, snapshot.records))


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
    check_memory(setup)
    engine = Engine(setup.model, setup.config.compute, setup.individuals)
    result = summarize(setup, engine, snapshot)
    return replace(result, compile_seconds=engine.compile_seconds, folder=folder)
