"""All the checks of a task in one call."""

from jaxmaxq.maxq.model import Model
from jaxmaxq.task.check import check_description
from jaxmaxq.task.probing import probe
from jaxmaxq.task.task import Task


def check_task(task: Task) -> None:
    """Raise a `UserError` that explains the task's first fault, if it has one.

    It finds wrong shapes and types, impure functions, indices out of range, cycles, unreachable
    subtasks, and grids too large to fit. Training makes the same checks first.
    """
    check_description(task)
    Model(task)
    probe(task)
