"""Faults that show only in values, found by a little random play."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxmaxq.base.arrays import Tree
from jaxmaxq.base.errors import UserError
from jaxmaxq.task.environment import TimeStep
from jaxmaxq.task.inputs import Continuous, Unset, read
from jaxmaxq.task.random_play import STEPS, in_random_play
from jaxmaxq.task.ranges import GIVE_BOUNDS, limits
from jaxmaxq.task.subtasks import Composite, Leaf, Subtask
from jaxmaxq.task.task import Task

STATIC = {"static": True}

NARROWEST = 0.1
"""An input that varies by less is lost between two centres of a grid from -1 to 1."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Reading:
    name: str = field(metadata=STATIC)
    value: Array
    is_read: ArrayLike = True
    complaint: str = field(default="", metadata=STATIC)  # if it must not be read at all
    needs_width: bool = field(default=False, metadata=STATIC)


def probe(task: Task) -> None:
    """Check that every number that learning would read is finite and in range."""

    def readings(observation: Tree, result: TimeStep) -> list[Reading]:
        found = [Reading("The reward", jnp.asarray(result.reward))]
        for slot, subtask in enumerate(task.graph.subtasks):
            own = partial(_where_active, task, slot, observation, result)
            found += jax.vmap(own)(jnp.arange(subtask.arguments))
        return found

    for reading in in_random_play(task, readings):
        _judge(reading, reading.value[reading.is_read])


def _judge(reading: Reading, values: np.ndarray) -> None:
    if not np.isfinite(values).all():
        raise UserError(f"{reading.name} was not finite within {STEPS} random steps.")
    if reading.complaint and values.size:
        raise UserError(f"{reading.name} {reading.complaint.format(values[0])}")
    for own in values.reshape(len(values), -1).T if reading.needs_width and values.size else ():
        if 0 < np.ptp(own) < NARROWEST:
            span = f"stayed between {own.min():.3g} and {own.max():.3g} in random play"
            fault = f"{span}, too little of the default bounds of -1 and 1"
            raise UserError(f"{reading.name} {fault}. {GIVE_BOUNDS}")


def _where_active(
    task: Task, slot: int, observation: Tree, result: TimeStep, argument: Array
) -> list[Reading]:
    """Where the subtask cannot run, nothing reads them."""
    active = _is_active(task.graph.subtasks[slot], observation, argument)
    readings = _readings(task, slot, observation, argument, result)
    return [replace(x, is_read=active & x.is_read) for x in readings]


def _is_active(subtask: Subtask, observation: Tree, argument: Array) -> Array:
    goes_on = [read(x, observation, argument).astype(bool) != at for x, at in subtask.stops()]
    return jnp.array(goes_on, bool).all()


def _readings(
    task: Task, slot: int, observation: Tree, argument: Array, result: TimeStep
) -> Iterator[Reading]:
    subtask = task.graph.subtasks[slot]
    of = f"of '{subtask.name}'"
    for limit in limits(task.graph, slot):
        value, fails = limit.check(observation, argument)
        yield Reading(limit.subject, value, fails, limit.complaint)
    for x in subtask.all_inputs():
        if isinstance(x, Continuous):
            known = True if x.known is None else read(x.known, observation, argument)
            unbounded = isinstance(x.low, Unset) and isinstance(x.high, Unset)
            value = read(x.reader, observation, argument).astype(jnp.float32)
            value = value.sum() if x.shape else value  # an image's pixels would fill the memory
            yield Reading(f"The input '{x.name}' {of}", value, known, needs_width=unbounded)
    if isinstance(subtask, Leaf) and subtask.reward is not None:
        reward = jnp.asarray(subtask.reward(observation, result.observation))
        yield Reading(f"The reward {of}", reward)
    if isinstance(subtask, Composite):
        ends = jnp.asarray(result.terminated) | ~_is_active(subtask, result.observation, argument)
        own = subtask.pseudo_reward
        reward = read(own, result.observation, argument) if callable(own) else jnp.float32(own)
        yield Reading(f"The pseudo_reward {of}", reward, ends)
