"""A task for a flat learner: its root calls every leaf, and sees every input."""

from dataclasses import replace
from typing import Any

from jaxmaxq.approximators.auto_sum import AutoSum
from jaxmaxq.approximators.linear import RBF, Table
from jaxmaxq.base.errors import UserError
from jaxmaxq.task.discovery import EventSeeking
from jaxmaxq.task.graph import ROOT
from jaxmaxq.task.inputs import takes_argument
from jaxmaxq.task.subtasks import Composite
from jaxmaxq.task.task import Task


def flattened(task: Task, with_bonus: bool) -> Task:
    """Leaves stay as they are, and so do any composites that pretraining needs."""
    graph, root = task.graph, task.graph.composites[ROOT]
    # What a subtask reads of its argument is no part of the observation.
    inputs = [
        x
        for subtask in graph.subtasks
        for x in subtask.all_inputs()
        if subtask.arguments == 1 or not takes_argument(x.reader)
    ]
    inputs, approximator = list(dict.fromkeys(inputs)), root.approximator
    if inputs != list(root.inputs) or root.most_inputs:
        if isinstance(approximator, RBF | Table):
            approximator = AutoSum(approximator.initial)
        approximator = approximator or AutoSum()
    own: dict[str, Any] = {"inputs": inputs, "approximator": approximator}
    own["pseudo_reward"] = root.pseudo_reward
    if with_bonus and not graph.genes.readers:
        raise UserError("baseline=flat_bonus needs a task with events, as `discover` makes.")
    if with_bonus:
        own["events"] = graph.genes.readers
    taught = {name for lesson in task.pretraining for name in lesson.hierarchy}
    kept = [x for x in graph.composites[1:] if x.name in taught]
    names = {x.name for x in kept}
    others = (
        replace(x, parents=[root.name, *(name for name in x.parents if name in names)])
        for x in (*kept, *graph.leaves.values())
    )
    flat_root = (EventSeeking if with_bonus else Composite)(root.name, **own)
    return replace(task, subtasks=[flat_root, *others], hierarchies={})
