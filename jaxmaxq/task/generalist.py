"""One task over several worlds, so that one evolution finds a hierarchy for them all."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.base.errors import UserError
from jaxmaxq.compute.arrays import get
from jaxmaxq.task.environment import Environment, TimeStep
from jaxmaxq.task.task import Task


class Worlds(NamedTuple):
    params: Tree  # [worlds]
    count_in_use: int


class Visit(NamedTuple):
    world: Array
    state: Tree


def generalist(task: Task, worlds: Sequence[Tree]) -> Task:
    """The task with each trial in one of the `worlds`, at random. Nothing observed tells which.

    Each world is a value for the environment's `params`, and has their shape. Pretraining stays
    as it was.
    """
    if task.environment.host:
        raise UserError("A hosted environment has no params. Let its own reset choose a world.")
    usual = task.environment.params
    shapes = [jax.tree.map(np.shape, params) for params in (usual, *worlds)]
    if len(worlds) == 0 or any(shape != shapes[0] for shape in shapes):
        raise UserError(f"Expected one or more worlds, each in the params' shape: {shapes[0]}.")

    def stacked(used: Sequence[Tree]) -> Worlds:
        padded = islice(cycle(used), len(worlds))
        return Worlds(jax.tree.map(lambda *parts: np.stack(parts), *padded), len(used))

    lessons = [
        replace(lesson, params=stacked([usual if lesson.params is None else lesson.params]))
        for lesson in task.pretraining
    ]
    environment = _visiting(task.environment, stacked(worlds))
    return replace(task, environment=environment, pretraining=lessons)


def _visiting(inner: Environment, params: Worlds) -> Environment:
    def reset(worlds: Worlds, key: Array) -> tuple[Visit, Tree]:
        draw = jax.random.uniform(jax.random.fold_in(key, 2**31))  # apart from the world's own
        world = (draw * worlds.count_in_use).astype(jnp.int32)
        state, observation = inner.reset(get(worlds.params, world), key)
        return Visit(world, state), observation

    def restart(worlds: Worlds, key: Array, visit: Visit) -> tuple[Visit, Tree]:
        assert inner.restart is not None
        anew = reset(worlds, key)
        state, observation = inner.restart(get(worlds.params, visit.world), key, visit.state)
        onward, stays = (Visit(visit.world, state), observation), anew[0].world == visit.world
        return jax.tree.map(lambda a, b: jnp.where(stays, a, b), onward, anew)

    def step(worlds: Worlds, noise: Array, visit: Visit, action: Array) -> TimeStep:
        result = TimeStep(*inner.step(get(worlds.params, visit.world), noise, visit.state, action))
        return result._replace(state=Visit(visit.world, result.state))

    def draw(worlds: Worlds, visit: Visit) -> Tree:
        assert inner.draw is not None
        return inner.draw(jax.tree.map(lambda x: x[visit.world], worlds.params), visit.state)

    visiting = replace(inner, reset=reset, step=step, params=params, heldout_params=None)
    return replace(visiting, restart=inner.restart and restart, draw=inner.draw and draw)
