"""One individual's trials, as a flat loop that can stop and go on."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmaxq.compute import streams
from jaxmaxq.compute.control import once, repeat
from jaxmaxq.compute.keys import with_keys
from jaxmaxq.maxq.agent import Agent, respond, wake
from jaxmaxq.maxq.job import Job, Tally, Trial, is_over, is_practice, no_tally, no_trial
from jaxmaxq.maxq.learning import Percept
from jaxmaxq.maxq.model import Memory, Model
from jaxmaxq.maxq.options import Wiring, wire
from jaxmaxq.maxq.practice import is_abandoned, rates_of_trial
from jaxmaxq.maxq.usage import Usage, no_usage, note, note_step
from jaxmaxq.task.environment import TimeStep, Tree

STRIDE = 128
"""Ticks whose random numbers are drawn together. Changing it changes every random stream."""


class Life(NamedTuple):
    agent: Agent
    state: Tree  # the environment's
    percept: Percept
    trial: Trial
    strides: Array
    tally: Tally
    usage: Usage
    last_seen: Array  # at the end of the last trial, or at a fault


def begin(model: Model, job: Job, memory: Memory) -> Life:
    zero = jnp.int32(0)
    start = model.task.environment.reset(_params(model, job), _trial_key(job, zero))
    state, percept = _opening(model, start)
    agent = wake(model, memory, percept.seen)
    return Life(agent, state, percept, no_trial(), zero, no_tally(), no_usage(model), percept.seen)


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
    environment, alive = model.task.environment, ~is_over(job, life.tally)
    agent, trial, rates = life.agent, life.trial, job.rates
    percept = life.percept._replace(truncated=life.percept.truncated | ~alive)
    practising = is_practice(job, life.tally, trial)
    if model.robust:
        scales = agent.memory.scales.widened(trial.steps, trial.total)
        agent = agent._replace(memory=agent.memory.with_scales(scales))
        rates = once(rates_of_trial, model, job, scales, life.tally, practising)
        percept = percept._replace(abandoned=is_abandoned(job, scales, trial, percept.truncated))
    agent, decision = respond(model, wiring, rates, agent, percept, draws)
    finished, stops = alive & (percept.terminated | percept.truncated), alive & ~decision.acts

    def close_trial(_: Array, before: tuple[Tally, Array]) -> tuple[Tally, Array]:
        tally, last_seen = before
        tally = _count(model, job, life._replace(tally=tally), finished, practising)._replace(
            trials=tally.trials + finished,
            functional=tally.functional & (finished | ~stops),
            fault=jnp.where(stops, decision.fault, tally.fault),
        )
        return tally, jnp.where(stops, percept.seen, last_seen)

    tally, last_seen = repeat(stops, 1, close_trial, (life.tally, life.last_seen))
    tally = tally._replace(steps=tally.steps + decision.acts)
    met = decision.situation, alive & ~finished, job.policy_key[0]
    usage = once(note, model, life.usage, agent.stack, ~practising | (job.practice == 0), *met)

    params = _params(model, job)

    def step() -> tuple[Tree, Percept]:
        result = TimeStep(*environment.step(params, noise, life.state, decision.action))
        return result.state, Percept(
            model.packing.pack(result.observation),
            jnp.asarray(result.reward, jnp.float32),
            jnp.asarray(result.terminated, bool),
            jnp.asarray(result.truncated, bool) | (trial.steps + 1 >= job.cutoff),
        )

    def next_trial() -> tuple[Tree, Percept]:
        key = _trial_key(job, tally.trials)
        start = environment.reset(params, key)
        if environment.restart is not None:
            onward = environment.restart(params, key, life.state)
            start = jax.tree.map(lambda a, b: jnp.where(percept.terminated, a, b), onward, start)
        return _opening(model, start)

    state, outcome = lax.cond(decision.acts, step, next_trial)
    trial = trial.after(decision.acts, outcome.reward, job.cutoff)
    usage = note_step(usage, decision.acts, outcome.reward, trial.steps * outcome.terminated)
    return Life(agent, state, outcome, trial, life.strides, tally, usage, last_seen)


def _count(model: Model, job: Job, life: Life, finished: Array, practising: Array) -> Tally:
    """The tally with the score of a trial that has just `finished`.

    One that was stopped before the step limit is scored as if it had gone on as in its second
    half. Where few steps are the aim, any other truncation also counts as the limit.
    """
    tally, trial, by_steps = life.tally, life.trial, model.task.fitness == "steps"
    left = float(model.task.environment.step_limit) - trial.steps.astype(jnp.float32)
    left = jnp.where(life.percept.terminated, 0, left)
    unplayed = jnp.where(trial.steps >= job.cutoff, left, 0)
    later_steps = (job.cutoff - job.cutoff // 2).astype(jnp.float32)
    total = trial.total + unplayed * (trial.total - trial.halfway) / later_steps
    forfeited = left if by_steps else unplayed
    score = trial.steps + forfeited if by_steps else total
    counted = finished & ~practising
    first_score = jnp.where(counted & (tally.counted_trials == 0), score, tally.first_score)
    return tally._replace(
        counted_trials=tally.counted_trials + counted,
        counted_steps=tally.counted_steps + jnp.where(counted, trial.steps, 0),
        forfeited_steps=tally.forfeited_steps + jnp.where(counted, forfeited, 0),
        counted_return=tally.counted_return + jnp.where(counted, total, 0),
        first_score=first_score,
        counted_squares=tally.counted_squares + jnp.where(counted, score - first_score, 0.0) ** 2,
        counted_endings=tally.counted_endings + (counted & life.percept.terminated),
        practice_score=tally.practice_score + jnp.where(finished & practising, score, 0),
    )


def first_percept(model: Model, observation: Tree) -> Percept:
    """An observation that no reward or ending came with."""
    false = jnp.bool_(False)
    return Percept(model.packing.pack(observation), jnp.float32(0), false, false)


def _opening(model: Model, start: tuple[Tree, Tree]) -> tuple[Tree, Percept]:
    state, observation = start
    return jax.tree.map(jnp.asarray, state), first_percept(model, observation)


def _params(model: Model, job: Job) -> Tree:
    return with_keys(job.params, model.task.environment.params)


def _trial_key(job: Job, trial: Array) -> Array:
    return jax.random.fold_in(streams.as_key(job.environment_key), 2 * trial)
