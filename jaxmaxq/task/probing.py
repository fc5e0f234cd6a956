"""Faults that show only in values, found by a little random play."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmaxq.errors import UserError
from jaxmaxq.task.environment import TimeStep, Tree
from jaxmaxq.task.inputs import Discrete, read
from jaxmaxq.task.subtasks import Composite, Leaf, Subtask
from jaxmaxq.task.task import Task

TRIALS, STEPS = 16, 32


@partial(jax.tree_util.register_dataclass, data_fields=["value"], meta_fields=["name", "levels"])
@dataclass(frozen=True)
class Reading:
    name: str
    value: Array
    levels: int | None = None  # if it is an index


def probe(task: Task) -> None:
    """Check that every number that learning would read is finite, and every index in range.

    JAX would clamp an index silently.
    """

    def step(params: Tree, now: tuple[Tree, Tree], key: Array) -> tuple[Tree, Tree]:
        state, observation = now
        result = _act_at_random(task, params, key, state, observation)
        readings = [Reading("The reward", jnp.asarray(result.reward))]
        for subtask in task.graph.subtasks:
            own = partial(_where_active, task, subtask, observation, result)
            readings += jax.vmap(own)(jnp.arange(subtask.arguments))
        return result[:2], (readings, jnp.asarray(result.terminated) | result.truncated)

    def trial(params: Tree, key: Array) -> Tree:
        keys = jax.random.split(key, 1 + min(STEPS, task.environment.step_limit))
        return lax.scan(partial(step, params), task.environment.reset(params, keys[0]), keys[1:])[1]

    @jax.jit
    def trials(params: Tree) -> Tree:
        return lax.map(partial(trial, params), jax.random.split(jax.random.key(0), TRIALS))

    readings, over = jax.device_get(trials(task.environment.params))
    within_trial = np.cumsum(over, axis=1) - over == 0
    for reading in readings:
        name, values, count = reading.name, reading.value[within_trial], reading.levels
        if not np.isfinite(values).all():
            raise UserError(f"{name} was not finite within {STEPS} random steps.")
        if count is not None and (wrong := values[(values < 0) | (values >= count)]).size:
            raise UserError(f"{name} was {wrong[0]}, and must be from 0 to {count - 1}.")


def _act_at_random(
    task: Task, params: Tree, key: Array, state: Tree, observation: Tree
) -> TimeStep:
    environment, leaves = task.environment, task.graph.leaves.values()
    draws = jax.random.uniform(key, (2 + environment.uniforms,))
    actions = [
        leaf.act(observation, jnp.int32(0), (draws[0] * leaf.choices).astype(jnp.int32))
        for leaf in leaves
    ]
    action = jnp.stack(actions)[(draws[1] * len(actions)).astype(jnp.int32)]
    noise = draws[2:] if environment.uniforms else jax.random.fold_in(key, 1)
    return TimeStep(*environment.step(params, noise, state, action))


def _where_active(
    task: Task, subtask: Subtask, observation: Tree, result: TimeStep, argument: Array
) -> list[Reading]:
    """Zero where the subtask cannot run, as nothing reads them there."""
    readings = list(_readings(task, subtask, observation, argument, result))
    return jax.tree.map(
        lambda x: jnp.where(subtask.is_active(observation, argument), x, 0), readings
    )


def _readings(
    task: Task, subtask: Subtask, observation: Tree, argument: Array, result: TimeStep
) -> Iterator[Reading]:
    graph, of = task.graph, f"of '{subtask.name}'"
    for x in subtask.all_inputs():
        if isinstance(x, Discrete):
            yield Reading(f"The input '{x.name}' {of}", x.level(observation, argument), x.levels)
        else:
            yield Reading(f"The input '{x.name}' {of}", x.share(observation, argument, 0.0))
    if isinstance(subtask, Leaf) and subtask.reward is not None:
        yield Reading(
            f"The reward {of}", jnp.asarray(subtask.reward(observation, result.observation))
        )
    if isinstance(subtask, Composite):
        terminated = jnp.asarray(result.terminated)
        ends = terminated | ~subtask.is_active(result.observation, argument)
        reward = subtask.reward_for_ending(result.observation, argument, terminated)
        yield Reading(f"The pseudo_reward {of}", jnp.where(ends, reward, 0))
        for edge in graph.calls[graph.slot(subtask.name)]:
            if edge.binding is not None:
                passed = read(edge.binding, observation, argument).astype(jnp.int32)
                name = f"In '{subtask.name}', the argument of '{edge.name}'"
                yield Reading(name, passed, graph.subtasks[edge.child].arguments)
