"""A little play with random actions, the same every time."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmaxq.base.arrays import Tree, pick
from jaxmaxq.compute.xla import UNOPTIMIZED, scalar_device
from jaxmaxq.hosting.messages import reset_request, step_request
from jaxmaxq.task.environment import TimeStep
from jaxmaxq.task.task import Task

TRIALS, STEPS = 16, 256
MOST_WORDS = 2**24  # of a hosted environment's answers


def in_random_play(task: Task, read: Callable[[Tree, TimeStep], Tree]) -> Tree:
    """[steps] `read(observation, what the step from there gave)`."""
    world, steps = task.world, min(STEPS, task.environment.step_limit)
    if world.host:
        steps = min(steps, max(MOST_WORDS // (TRIALS * len(world.params)), 8))

    def step(params: Tree, now: tuple[Tree, Tree], given: tuple[Array, Tree]) -> tuple[Tree, Tree]:
        (state, observation), (key, answer) = now, given
        action, noise = _action_and_noise(task, key, observation)
        result = TimeStep(*world.step(answer if world.host else params, noise, state, action))
        is_over = jnp.asarray(result.terminated) | result.truncated
        return result[:2], (read(observation, result), is_over)

    def trial(params: Tree, given: tuple[Array, Tree]) -> Tree:
        key, answer = pick(given, 0)
        start = world.reset(answer if world.host else params, key)
        return lax.scan(partial(step, params), start, pick(given, slice(1, None)))[1]

    def keys() -> Array:
        firsts = jax.random.split(jax.random.key(0), TRIALS)
        return jax.vmap(lambda key: jax.random.split(key, 1 + steps))(firsts)

    briefly = partial(jax.jit, compiler_options=UNOPTIMIZED)
    trials = briefly(lambda params, answers: lax.map(partial(trial, params), (keys(), answers)))
    requests = briefly(lambda: jax.vmap(partial(_requests, task))(keys()))
    with jax.default_device(scalar_device()):
        answers = world.host and world.host.play(np.asarray(requests()))
        values, over = jax.device_get(trials(world.params, answers))
    return pick(values, np.cumsum(over, axis=1) - over == 0)


def _requests(task: Task, keys: Array) -> Array:
    """A hosted trial's. They are chosen beforehand, so a controller sees only zeros."""
    blank = task.world.reset(task.world.params, keys[0])[1]
    steps = jax.vmap(lambda key: step_request(_action_and_noise(task, key, blank)[0]))(keys)
    return steps.at[0].set(reset_request(jax.random.bits(keys[0], dtype="uint32"), steps[0]))


def _action_and_noise(task: Task, key: Array, observation: Tree) -> tuple[Array, Array]:
    uniforms, leaves = task.environment.uniforms, task.graph.leaves.values()
    draws = jax.random.uniform(key, (2 + uniforms,), jnp.float32)
    actions = [
        leaf.act(observation, jnp.int32(0), (draws[0] * leaf.choices).astype(jnp.int32))
        for leaf in leaves
    ]
    action = jnp.stack(actions)[(draws[1] * len(actions)).astype(jnp.int32)]
    return action, draws[2:] if uniforms else jax.random.fold_in(key, 1)
