"""One individual's trials, as a flat loop that can stop and go on."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmaxq.compute import streams
from jaxmaxq.compute.control import once
from jaxmaxq.maxq.agent import Agent, respond, wake
from jaxmaxq.maxq.learning import Percept
from jaxmaxq.maxq.model import Memory, Model, Rates
from jaxmaxq.maxq.options import Wiring, wire
from jaxmaxq.maxq.usage import Usage, no_usage, note
from jaxmaxq.task.environment import TimeStep, Tree

STRIDE = 128
"""Ticks whose random numbers are drawn together. Changing it changes every random stream."""


class Job(NamedTuple):
    """All that decides a lifetime, besides the memory that it starts with."""

    mask: Array  # the hierarchy
    rates: Rates
    params: Tree  # the environment's
    trials: Array
    warm_up: Array  # how many of the first trials are not counted
    allowance: Array  # no trial starts once the counted ones have taken this many steps
    environment_key: Array  # [2] key data
    policy_key: Array  # [2]


class Tally(NamedTuple):
    trials: Array  # finished so far
    steps: Array  # in all trials
    counted_steps: Array
    counted_return: Array
    first_score: Array  # the first counted trial's steps or return, whichever is the fitness
    counted_squares: Array  # of each score less the first, or rounding would swamp the variance
    functional: Array  # false once the root has had no child to run


def no_tally() -> Tally:
    count, total = jnp.int32(0), jnp.float32(0)
    return Tally(count, count, count, total, total, total, jnp.bool_(True))


class Life(NamedTuple):
    agent: Agent
    state: Tree  # the environment's
    percept: Percept
    trial_steps: Array
    trial_return: Array
    strides: Array
    tally: Tally
    usage: Usage


def begin(model: Model, job: Job, memory: Memory) -> Life:
    zero = jnp.int32(0)
    start = model.task.environment.reset(job.params, _trial_key(job, zero))
    state, percept = _opening(model, start)
    agent = wake(model, memory, percept.seen)
    return Life(agent, state, percept, zero, jnp.float32(0), zero, no_tally(), no_usage(model))


def is_over(job: Job, tally: Tally) -> Array:
    return (tally.trials >= job.trials) | (tally.counted_steps >= job.allowance) | ~tally.functional


def advance(model: Model, job: Job, life: Life) -> Life:
    """`STRIDE` ticks."""
    wiring = once(wire, model, job.mask)
    life, _ = lax.scan(
        lambda life, numbers: (tick(model, job, wiring, life, *numbers), None),
        life,
        stride_numbers(model, job, life.strides),
    )
    return life._replace(strides=life.strides + 1)


def stride_numbers(model: Model, job: Job, stride: Array) -> tuple[Array, Array]:
    """[STRIDE] The environment's noise and the policy's draws for each tick of a stride."""
    # Odd pages of the environment's stream drive steps. Even ones start trials.
    stream, uniforms = (
        (job.environment_key, 2 * stride + 1, STRIDE),
        model.task.environment.uniforms,
    )
    noise = streams.uniforms(*stream, uniforms) if uniforms else streams.keys(*stream)
    return noise, streams.uniforms(job.policy_key, stride, STRIDE, model.nodes.levels)


def tick(model: Model, job: Job, wiring: Wiring, life: Life, noise: Array, draws: Array) -> Life:
    """The agent responds; then the environment steps, or the next trial starts.

    Once the lifetime is over, neither the memory nor the tally changes.
    """
    environment, tally, alive = model.task.environment, life.tally, ~is_over(job, life.tally)
    percept = life.percept._replace(truncated=life.percept.truncated | ~alive)
    agent, decision = respond(model, wiring, job.rates, life.agent, percept, draws)
    finished = alive & (percept.terminated | percept.truncated)
    counted = finished & (tally.trials >= job.warm_up)
    score = life.trial_steps if model.task.fitness == "steps" else life.trial_return
    first_score = jnp.where(counted & (tally.trials == job.warm_up), score, tally.first_score)
    tally = Tally(
        trials=tally.trials + finished,
        steps=tally.steps + decision.acts,
        counted_steps=tally.counted_steps + jnp.where(counted, life.trial_steps, 0),
        counted_return=tally.counted_return + jnp.where(counted, life.trial_return, 0),
        first_score=first_score,
        counted_squares=tally.counted_squares + jnp.where(counted, score - first_score, 0.0) ** 2,
        functional=tally.functional & (decision.acts | finished | ~alive),
    )
    met = decision.situation, alive & ~finished, job.policy_key[0]
    usage = once(note, model, life.usage, agent.stack, *met)
    steps = jnp.where(decision.acts, life.trial_steps + 1, 0)

    def step() -> tuple[Tree, Percept]:
        result = TimeStep(*environment.step(job.params, noise, life.state, decision.action))
        return result.state, Percept(
            model.packing.pack(result.observation),
            jnp.asarray(result.reward, jnp.float32),
            jnp.asarray(result.terminated, bool),
            jnp.asarray(result.truncated, bool) | (steps >= environment.step_limit),
        )

    def next_trial() -> tuple[Tree, Percept]:
        key = _trial_key(job, tally.trials)
        start = environment.reset(job.params, key)
        if environment.restart is not None:
            onward = environment.restart(job.params, key, life.state)
            start = jax.tree.map(lambda a, b: jnp.where(percept.terminated, a, b), onward, start)
        return _opening(model, start)

    state, outcome = lax.cond(decision.acts, step, next_trial)
    total = jnp.where(decision.acts, life.trial_return + outcome.reward, 0)
    return Life(agent, state, outcome, steps, total, life.strides, tally, usage)


def first_percept(model: Model, observation: Tree) -> Percept:
    """An observation that no reward or ending came with."""
    false = jnp.bool_(False)
    return Percept(model.packing.pack(observation), jnp.float32(0), false, false)


def _opening(model: Model, start: tuple[Tree, Tree]) -> tuple[Tree, Percept]:
    state, observation = start
    return jax.tree.map(jnp.asarray, state), first_percept(model, observation)


def _trial_key(job: Job, trial: Array) -> Array:
    return jax.random.fold_in(streams.as_key(job.environment_key), 2 * trial)
