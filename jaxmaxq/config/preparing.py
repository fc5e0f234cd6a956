"""From a task as it is described to the one that is trained."""

import math
from dataclasses import replace
from functools import lru_cache

from jaxmaxq.approximators.auto_sum import AutoSum
from jaxmaxq.approximators.linear import RBF
from jaxmaxq.config.baselines import flattened
from jaxmaxq.config.settings import Config
from jaxmaxq.task.inputs import Continuous
from jaxmaxq.task.measuring import Range, rescaled
from jaxmaxq.task.task import Task

SMALL_SHARE = 1 / 16  # of `learning.most_weights`: a table that is no larger always stays
SUMS_SHARE = 1 / 8  # of the same, for all the sums that replace the others
TABLE_SIZES = [2**bits for bits in range(14, 7, -1)]


def prepared(task: Task, config: Config) -> Task:
    """The same object while nothing changes, so that its compiled programs serve again."""
    ranges = {} if config.ranges == "declared" else config.ranges
    pairs = tuple((name, tuple(own)) for name, own in ranges.items())
    return _prepared(task, pairs, config.baseline, config.learning.most_weights)


@lru_cache(maxsize=16)
def _prepared(
    task: Task,
    ranges: tuple[tuple[str, tuple[Range, ...]], ...],
    baseline: str | None,
    most_weights: int | None,
) -> Task:
    task = rescaled(task, dict(ranges))
    task = flattened(task, with_bonus=baseline == "flat_bonus") if baseline else task
    return _within(task, most_weights) if most_weights else task


def _within(task: Task, most: int) -> Task:
    """Where the default tables and grids are too large together, the large ones become sums."""
    graph = task.graph
    choices = [*map(len, graph.calls), *(leaf.choices for leaf in graph.leaves.values())]
    centers, sizes = RBF().centers, {}
    assert isinstance(centers, int)
    for slot, subtask in enumerate(graph.subtasks):
        if subtask.approximator is None and slot not in graph.genes.most:
            own = (
                centers**x.size if isinstance(x, Continuous) else x.levels for x in subtask.inputs
            )
            sizes[slot] = choices[slot] * math.prod(own)
    if sum(sizes.values()) <= most:
        return task
    large = {slot for slot, size in sizes.items() if size > SMALL_SHARE * most}
    for approximator in (AutoSum(table=size) for size in TABLE_SIZES):
        sums = (approximator.build(graph.subtasks[slot].inputs, choices[slot]) for slot in large)
        if sum(term.weights for own in sums for term in own.terms) <= SUMS_SHARE * most:
            break
    names = {graph.names[slot] for slot in large}
    subtasks = [
        replace(x, approximator=approximator) if x.name in names else x for x in task.subtasks
    ]
    return replace(task, subtasks=subtasks)
