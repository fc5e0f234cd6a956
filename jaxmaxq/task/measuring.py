"""What random play shows: how rare rewards are, and the ranges of inputs without right bounds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.base.errors import UserError
from jaxmaxq.task.environment import TimeStep
from jaxmaxq.task.inputs import Continuous, Input, read
from jaxmaxq.task.random_play import in_random_play
from jaxmaxq.task.subtasks import Composite, Subtask
from jaxmaxq.task.task import Task

type Range = tuple[float, float] | None
"""Of one number. With None it keeps its bounds, or has -1 and 1 for want of any."""

SLIVER, EXCESS = 0.03, 0.01  # of the distance between its bounds
REACH = 4.0
"""A good policy goes where a random one does not. So the scale goes on, ever more coarsely, to so
many times the measured range."""

MOST_RANGES = 64  # more numbers share one


def has_sparse_rewards(task: Task) -> bool:
    """Whether most steps neither pay nor cost."""
    return bool(in_random_play(task, lambda _, result: jnp.equal(result.reward, 0)).mean() > 0.5)


def measure(task: Task, known: Mapping[str, Sequence[Range]]) -> dict[str, list[Range]]:
    """The ranges of all inputs that need them, by name. Those that are `known` stay."""
    inputs = _doubtful(task)
    missing = {name: x for name, x in inputs.items() if name not in known}

    def readings(observation: Tree, _: TimeStep) -> Tree:
        return {name: _extremes(x, observation) for name, x in missing.items()}

    found = in_random_play(task, readings) if missing else {}
    return {x: list(known[x]) if x in known else _ranges(inputs[x], found[x]) for x in inputs}


def rescaled(task: Task, ranges: Mapping[str, Sequence[Range]]) -> Task:
    """The task with finite bounds on all of its inputs."""
    new = {x: _rescaled(x, ranges.get(name, [None])) for name, x in _doubtful(task).items()}

    def each(inputs: Sequence[Input]) -> list[Input]:
        return [new.get(x, x) if isinstance(x, Continuous) else x for x in inputs]

    def renewed(subtask: Subtask) -> Subtask:
        if isinstance(subtask, Composite):
            per_edge = {child: each(own) for child, own in subtask.edge_inputs.items()}
            subtask = replace(subtask, edge_inputs=per_edge)
        return replace(subtask, inputs=each(subtask.inputs))

    return replace(task, subtasks=list(map(renewed, task.subtasks))) if new else task


def _doubtful(task: Task) -> dict[str, Continuous]:
    found: dict[str, Continuous] = {}
    for x in (x for subtask in task.subtasks for x in subtask.all_inputs()):
        if not isinstance(x, Continuous) or (_is_bounded(x) and not x.loose):
            continue
        if found.setdefault(x.name, x) != x:
            raise UserError(f"Two inputs whose range is to be measured are named '{x.name}'.")
    return found


def _is_bounded(x: Continuous) -> bool:
    return math.isfinite(x.high - x.low)


def _extremes(x: Continuous, observation: Tree) -> Array:
    """[readings, ranges] NaN where it is not known."""
    values = read(x.reader, observation, 0).astype(jnp.float32).reshape(1, x.size)
    values = jnp.where(True if x.known is None else read(x.known, observation, 0), values, jnp.nan)
    return values if x.size <= MOST_RANGES else jnp.array([[values.min()], [values.max()]])


def _ranges(x: Continuous, values: np.ndarray) -> list[Range]:
    found: list[Range] = []
    for own in values.reshape(-1, values.shape[-1]).T:
        own = own[np.isfinite(own)] if np.isfinite(own).any() else np.zeros(1)
        low, high, width = float(own.min()), float(own.max()), x.high - x.low
        is_inside = x.low - EXCESS * width <= low and high <= x.high + EXCESS * width
        if _is_bounded(x) and is_inside and not 0 < high - low < SLIVER * width:
            found.append(None)
        else:
            margin = 0 if high > low else max(abs(low), 1)
            digits = 2 - math.floor(math.log10(high - low + margin))
            found.append((round(low - margin, digits), round(high + margin, digits)))
    return found


def _rescaled(x: Continuous, ranges: Sequence[Range]) -> Continuous:
    bounds = (x.low, x.high) if _is_bounded(x) else (-1.0, 1.0)
    if not any(ranges):
        return replace(x, low=bounds[0], high=bounds[1], loose=False)
    low, high = np.array([own or bounds for own in ranges]).T
    if len(ranges) not in (1, x.size) or not (low < high).all():
        raise UserError(f"ranges: those of '{x.name}' do not fit that input.")
    middle, half = (low + high).astype(np.float32) / 2, (high - low).astype(np.float32) / 2
    is_measured = np.array([own is not None for own in ranges])

    def reader(observation: Tree, argument: Array) -> Array:
        linear = (read(x.reader, observation, argument).ravel() - middle) / half
        return jnp.where(is_measured, jnp.arcsinh(linear) / math.asinh(REACH), linear)

    return replace(x, reader=reader, low=-1.0, high=1.0, loose=False)
