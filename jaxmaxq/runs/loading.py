"""The champion of a stored run, as it was scored."""

from pathlib import Path

from jaxmaxq.files import expanded
from jaxmaxq.runs.evaluation import greedy_as_in, stored_result, summarize_stored
from jaxmaxq.runs.layers import Layer
from jaxmaxq.runs.opening import open_run
from jaxmaxq.runs.policy import Champions, Policy
from jaxmaxq.task.task import Task


def load_policy(
    folder: str | Path,
    run: int | None = None,
    *layers: Layer,
    task: Task | str | None = None,
    greedy: bool | None = None,
    polling: bool | None = None,
    seed: int = 0,
) -> Policy:
    """The champion of a stored run. By default it is the policy that the held-out score is of.

    Args:
        run: Which run's; by default the best. Unfinished runs are scored first.
        layers: Changed settings, as a command gives them.
        task: The task, if it is an object or code that you have not named on this machine.
        greedy: Whether to stop exploring.
        polling: Whether to choose afresh from the root at every step.
        seed: For exploration.
    """
    folder = expanded(folder)
    setup, snapshot = open_run(folder, task, {}, layers)
    result = stored_result(folder) or summarize_stored(setup, snapshot)
    champions = Champions(setup, *snapshot.champions(), greedy_as_in(setup, result))
    return champions.policy(result.ranking()[0] if run is None else run, greedy, polling, seed)
