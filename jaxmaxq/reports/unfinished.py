"""What the records say of a run that has no summary yet."""

import itertools
import math

from pandas import DataFrame

from jaxmaxq.errors import UserError
from jaxmaxq.reports import lineage
from jaxmaxq.runs.folder import Folder
from jaxmaxq.runs.results import Result, RunResult
from jaxmaxq.runs.tables import load_records


def result_so_far(folder: Folder) -> Result:
    """Its held-out scores are NaN."""
    facts, records = folder.read().facts, load_records(folder.path)
    if records.empty:
        raise UserError(f"{folder.path} has not finished a generation yet.")
    sweep, steps = facts.config["sweep"], records.groupby("run")["env_steps"].sum()
    points = [dict(zip(sweep, x, strict=True)) for x in itertools.product(*sweep.values())]
    diverged = (records["status"] == "diverged").groupby(records["run"]).sum()
    runs = [
        RunResult(
            seed=int(last["seed"]),
            generations=int(last["generation"]),
            env_steps=int(steps[run]),
            heldout_steps=math.nan,
            heldout_return=math.nan,
            hierarchy=lineage.parse(last["hierarchy"]),
            heldout_failures=0,
            diverged=int(diverged[run]),
            stopped="unfinished",
            sweep=points[run // facts.config["runs"]],
        )
        for run, last in last_champions(records).iterrows()
    ]
    seconds = facts.train_seconds, facts.compile_seconds
    return Result(int(steps.sum()), *seconds, facts.task["fitness"], runs, folder.path)


def last_champions(records: DataFrame) -> DataFrame:
    """By run."""
    return records[records["rank"] == 1].drop_duplicates("run", keep="last").set_index("run")
