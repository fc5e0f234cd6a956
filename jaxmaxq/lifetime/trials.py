"""One individual's trials, as a flat loop that can stop and go on."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute import streams
from jaxmaxq.compute.control import once, repeat
from jaxmaxq.compute.streams import with_keys
from jaxmaxq.lifetime.job import Job, Tally, Trial, is_over, is_practice, no_tally
from jaxmaxq.lifetime.practice import is_abandoned, rates_of_trial
from jaxmaxq.lifetime.usage import Usage, no_usage, note, note_step
from jaxmaxq.maxq.agent import Agent, init_agent, learn_and_act
from jaxmaxq.maxq.availability import Adjacency, adjacency_of
from jaxmaxq.maxq.learning import Transition
from jaxmaxq.maxq.model import LearnerState, Model
from jaxmaxq.task.environment import TimeStep

STRIDE = 128
"""Ticks whose random numbers are drawn together. Changing it changes every random stream."""


class Life(NamedTuple):
    agent: Agent
    state: Tree  # the environment's
    transition: Transition
    trial: Trial
    strides: Array
    tally: Tally
    usage: Usage
    last_seen: Array  # at the end of the last trial, or at a fault


def begin(model: Model, job: Job, learner: LearnerState) -> Life:
    zero = jnp.int32(0)
    start = model.task.environment.reset(_params(model, job), _trial_key(job, zero))
    state, first = _opening(model, start)
    agent = init_agent(model, learner, first.seen)
    trial = Trial(zero, jnp.float32(0), jnp.float32(0))
    return Life(agent, state, first, trial, zero, no_tally(), no_usage(model), first.seen)


def advance(model: Model, job: Job, life: Life) -> Life:
    """`STRIDE` ticks."""
    adjacency = once(adjacency_of, model, job.mask)
    numbers = stride_numbers(model, job, life.strides)
    life, _ = lax.scan(lambda x, own: (tick(model, job, adjacency, x, *own), None), life, numbers)
    return life._replace(strides=life.strides + 1)


def stride_numbers(model: Model, job: Job, stride: Array) -> tuple[Array, Array]:
    """[STRIDE] The environment's noise and the policy's draws for each tick of a stride."""
    # Odd pages of the environment's stream drive steps. Even ones start trials.
    stream = job.environment_key, 2 * stride + 1, STRIDE
    uniforms = model.task.environment.uniforms
    noise = streams.uniforms(*stream, uniforms) if uniforms else streams.keys(*stream)
    return noise, streams.uniforms(job.policy_key, stride, STRIDE, model.nodes.levels)


def tick(
    model: Model, job: Job, adjacency: Adjacency, life: Life, noise: Array, draws: Array
) -> Life:
    """The agent learns and acts; then the environment steps, or the next trial starts.

    Once the lifetime is over, neither the weights nor the tally change.
    """
    environment, alive = model.task.environment, ~is_over(job, life.tally)
    agent, trial, rates = life.agent, life.trial, job.rates
    transition = life.transition._replace(truncated=life.transition.truncated | ~alive)
    practising = is_practice(job, life.tally, trial)
    if model.robust:
        scales = agent.learner.scales.widened(trial.steps, trial.total)
        agent = agent._replace(learner=agent.learner.with_scales(scales))
        rates = once(rates_of_trial, model, job, scales, life.tally, practising)
        abandoned = is_abandoned(job, scales, trial, transition.truncated)
        transition = transition._replace(abandoned=abandoned)
    agent, decision = learn_and_act(model, adjacency, rates, agent, transition, draws)
    finished, stops = alive & (transition.terminated | transition.truncated), alive & ~decision.acts

    def close_trial(_: Array, before: tuple[Tally, Array]) -> tuple[Tally, Array]:
        tally, last_seen = before
        tally = _count(model, job, life._replace(tally=tally), finished, practising)._replace(
            trials=tally.trials + finished,
            functional=tally.functional & (finished | ~stops),
            fault=jnp.where(stops, decision.fault, tally.fault),
        )
        return tally, jnp.where(stops, transition.seen, last_seen)

    tally, last_seen = repeat(stops, 1, close_trial, (life.tally, life.last_seen))
    tally = tally._replace(steps=tally.steps + decision.acts)
    met = decision.situation, alive & ~finished, job.policy_key[0]
    usage = once(note, model, life.usage, agent.stack, ~practising | (job.practice == 0), *met)
    params = _params(model, job)

    def step() -> tuple[Tree, Transition]:
        result = TimeStep(*environment.step(params, noise, life.state, decision.action))
        return result.state, Transition(
            model.packing.pack(result.observation),
            jnp.asarray(result.reward, jnp.float32),
            jnp.asarray(result.terminated, bool),
            jnp.asarray(result.truncated, bool) | (trial.steps + 1 >= job.cutoff),
        )

    def next_trial() -> tuple[Tree, Transition]:
        key = _trial_key(job, tally.trials)
        start = environment.reset(params, key)
        if environment.restart is not None:
            onward = environment.restart(params, key, life.state)
            start = jax.tree.map(lambda a, b: jnp.where(transition.terminated, a, b), onward, start)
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
    left = jnp.where(life.transition.terminated, 0, left)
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
        counted_endings=tally.counted_endings + (counted & life.transition.terminated),
        practice_score=tally.practice_score + jnp.where(finished & practising, score, 0),
    )


def first_transition(model: Model, observation: Tree) -> Transition:
    """An observation that no reward or ending came with."""
    false = jnp.bool_(False)
    return Transition(model.packing.pack(observation), jnp.float32(0), false, false)


def _opening(model: Model, start: tuple[Tree, Tree]) -> tuple[Tree, Transition]:
    state, observation = start
    return jax.tree.map(jnp.asarray, state), first_transition(model, observation)


def _params(model: Model, job: Job) -> Tree:
    return with_keys(job.params, model.task.environment.params)


def _trial_key(job: Job, trial: Array) -> Array:
    return jax.random.fold_in(streams.as_key(job.environment_key), 2 * trial)
