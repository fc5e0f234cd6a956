"""A discount for a learner that has no search to choose one, so that it is a fair opponent."""

import numpy as np

from jaxmaxq.api.evolution import Evolution
from jaxmaxq.config.layers import to_config
from jaxmaxq.config.request import Request
from jaxmaxq.config.setup import Setup
from jaxmaxq.model.scales import discounts
from jaxmaxq.task.task import SIGNS

SEEDS = 2


def discounts_tried(setup: Setup) -> list[float]:
    """Those among which this setup's search chooses, if it does."""
    config = setup.config
    is_given = config.learning.gamma is not None or "learning.gamma" in config.sweep
    is_chosen = config.method == "adaptive" and setup.model.robust and not is_given
    return discounts(setup.task.environment.step_limit) if is_chosen else []


def best_discount(request: Request, choices: list[float], progress: bool) -> float:
    """On the seeds after its own. Of those that end about as well, the one that learns soonest."""
    config = to_config(request.layers)
    unswept = {key: values[0] for key, values in config.sweep.items()}
    own = {"seed": config.seed + config.runs, "runs": min(SEEDS, config.runs)}
    request = request.adding(unswept | own | {"sweep.learning.gamma": choices})
    result = Evolution(request.task, *request.layers, progress=progress).run()

    def by_choice(values: list) -> np.ndarray:
        return np.array(values, float).reshape(len(choices), -1).mean(1)

    sign, records = SIGNS[result.fitness], result.records()
    final = sign * by_choice([getattr(run, f"heldout_{result.fitness}") for run in result.runs])
    error = by_choice([run.heldout_error for run in result.runs])
    is_good = final >= final.max() - 2 * error[final.argmax()]
    along = sign * by_choice(records.groupby("run")["estimate"].mean().tolist())
    return choices[np.where(is_good, np.nan_to_num(along, nan=-1e300), -np.inf).argmax()]
