"""The arrays of older runs, brought up to today's format. For their settings, see `as_stored`."""

from typing import Any

import numpy as np

from jaxmaxq.lifetime.usage import Extreme
from jaxmaxq.search.records import UNKNOWN
from jaxmaxq.search.selection import fittest


def upgraded(arrays: dict[str, Any], number: int, task: dict[str, Any]) -> dict[str, Any]:
    if number < 2:
        arrays = arrays | _added_in_format_2(arrays, task)
    if number < 3:  # any reward may have been met, and no trial is to be cut off
        arrays = arrays | {"notes_extremes": np.full((len(arrays["beta"]), len(Extreme)), np.inf)}
    return arrays


def _added_in_format_2(arrays: dict[str, Any], task: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had the paper's search alone, which ranks by one lifetime and takes no notes."""
    steps, parent, donor = (arrays[f"records_{k}"] for k in ("env_steps", "parent", "donor"))
    by_steps = task["fitness"] == "steps"
    fitness = -arrays["records_mean_steps"] if by_steps else arrays["records_mean_return"]
    plan = np.where(donor < 0, parent, UNKNOWN).astype(np.int16)
    latest = np.arange(len(steps)), np.maximum(arrays["generations"] - 1, 0)
    return {
        "records_plan": np.repeat(plan[..., None], len(task["subtasks"]), axis=-1),
        "records_trials": np.zeros_like(fitness),
        "records_estimate": np.nan_to_num(fitness),
        "records_variance": np.zeros_like(fitness),
        "records_gain": np.zeros_like(fitness),
        "records_age": steps.astype(np.int64),
        "records_choices": np.zeros_like(fitness),
        "records_signature": np.zeros(fitness.shape, np.uint64),
        "records_merit": fitness,
        "notes_uses": np.zeros((len(steps), 1, 1), np.int64),
        "notes_situations": np.zeros((len(steps), 1, 1), np.uint32),
        "crowned": arrays["records_masks"][latest][fittest(fitness[latest])],
    }
