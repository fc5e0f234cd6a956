"""One individual's trials, as a loop that can stop and go on."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute import streams
from jaxmaxq.compute.control import loop, select
from jaxmaxq.compute.streams import with_keys
from jaxmaxq.lifetime.job import Job, Tally, Trial, is_over, is_practice, no_tally, no_trial
from jaxmaxq.lifetime.practice import is_abandoned, rates_of_trial
from jaxmaxq.lifetime.usage import Usage, no_usage, note_calls, note_situation, note_step
from jaxmaxq.maxq.agent import Agent, init_agent, learn_and_act
from jaxmaxq.maxq.availability import Adjacency, adjacency_of
from jaxmaxq.maxq.bonus import none_reached, with_bonus
from jaxmaxq.maxq.learning import Transition
from jaxmaxq.model.layout import Learner
from jaxmaxq.model.model import Model, Rates
from jaxmaxq.task.environment import TimeStep

BURST = 16
"""Ticks that lanes take together. One whose trial ends among them waits for the rest."""


class Life(NamedTuple):
    """A trial has a tick for each step, and then a last one at which nobody acts."""

    agent: Agent
    adjacency: Adjacency
    state: Tree  # the environment's
    transition: Transition
    trial: Trial
    playing: Array  # false after a trial's last tick
    counts_uses: Array  # see `Usage`
    fault: Array  # see `faults`
    ticks: Array  # in all trials
    pages: tuple[Array, Array]  # of random numbers, for the environment and the policy
    tally: Tally  # of the trials before this one
    usage: Usage
    reached: Array | None  # the events of this trial so far; None unless they pay a bonus


def begin(model: Model, job: Job, learner: Learner) -> Life:
    environment, tally = model.task.world, no_tally()
    start = environment.reset(_params(model, job), trial_key(job, tally.trials))
    return Life(
        init_agent(model, learner),
        adjacency_of(model, job.mask),
        *opening(model, start),
        no_trial(),
        playing=~is_over(job, tally),
        counts_uses=_counts_uses(job, tally),
        fault=jnp.int32(0),
        ticks=jnp.uint32(0),
        pages=(
            streams.blank_page(environment.uniforms or 2),
            streams.blank_page(model.nodes.levels),
        ),
        tally=tally,
        usage=no_usage(model),
        reached=none_reached(model),
    )


def advance(model: Model, job: Job, life: Life) -> Life:
    """To the start of the next trial, or in lanes by a `BURST`. A life that is over stays so."""
    rates = current_rates(model, job, life)
    life = loop(lambda x: x.playing, BURST, partial(tick, model, job, rates), life)
    return turn_over(model, job, life)


def current_rates(model: Model, job: Job, life: Life) -> Rates:
    if not model.robust:
        return job.rates
    practising = is_practice(job, life.tally)
    return rates_of_trial(model, job, life.agent.learner.scales, life.tally, practising)


def random_numbers(model: Model, job: Job, life: Life) -> tuple[Life, Array, Array]:
    """The environment's noise and the policy's draws for the next tick."""
    page, row = jnp.divmod(life.ticks, streams.ROWS)
    # Odd pages of the environment's stream drive steps. Even ones start trials.
    noise, first = streams.next_row(job.environment_key, 2 * page + 1, row, life.pages[0])
    draws, second = streams.next_row(job.policy_key, page, row, life.pages[1])
    noise = (streams.as_uniforms if model.task.environment.uniforms else streams.as_key)(noise)
    life = life._replace(ticks=life.ticks + life.playing, pages=(first, second))
    return life, noise, streams.as_uniforms(draws)


def tick(model: Model, job: Job, rates: Rates, life: Life) -> Life:
    """The agent learns and acts, and the environment steps. Between trials, nothing happens."""
    return take_step(model, job, *decide(model, job, rates, life))


def decide(model: Model, job: Job, rates: Rates, life: Life) -> tuple[Life, Array, Array]:
    """The agent's half of a tick. Also its action, and the environment's noise."""
    life, noise, draws = random_numbers(model, job, life)
    agent, trial, playing = life.agent, life.trial, life.playing
    transition = life.transition._replace(truncated=life.transition.truncated | ~playing)
    if model.robust:
        scales = agent.learner.scales.widened(trial.steps, trial.total)
        agent = agent._replace(learner=agent.learner._replace(scales=scales))
        abandoned = is_abandoned(job, scales, trial, transition.truncated)
        transition = transition._replace(abandoned=abandoned)
    if life.reached is not None:
        own = agent.learner.scales, life.reached, transition, trial.steps == 0
        transition, reached = with_bonus(model, rates, *own)
        life = life._replace(reached=reached)
    agent, decision = learn_and_act(model, life.adjacency, rates, agent, transition, draws)
    had_to_act = ~transition.terminated & ~transition.truncated
    usage = note_calls(model, life.usage, agent.stack, life.counts_uses)
    usage = note_situation(
        usage, decision.situation, had_to_act & (job.notes > 0), job.policy_key[0]
    )
    fault = life.fault | decision.fault
    life = life._replace(agent=agent, playing=decision.acts, fault=fault, usage=usage)
    return life, decision.action, noise


def take_step(model: Model, job: Job, life: Life, action: Array, noise: Array) -> Life:
    """The environment's half of a tick."""
    trial, acts = life.trial, life.playing

    def step() -> tuple[Tree, Transition]:
        result = TimeStep(*model.task.world.step(_params(model, job), noise, life.state, action))
        return result.state, Transition(
            model.packing.pack(result.observation),
            jnp.asarray(result.reward, jnp.float32),
            jnp.asarray(result.terminated, bool),
            jnp.asarray(result.truncated, bool) | (trial.steps + 1 >= job.cutoff),
        )

    state, outcome = lax.cond(acts, step, lambda: (life.state, life.transition))
    trial = select(acts, trial.after(outcome.reward, job.cutoff), trial)
    usage = note_step(life.usage, acts, outcome.reward, trial.steps * outcome.terminated)
    return life._replace(state=state, transition=outcome, trial=trial, usage=usage)


def turn_over(model: Model, job: Job, life: Life) -> Life:
    """If a trial has had its last tick, it is counted, and the next one starts."""
    environment, transition = model.task.world, life.transition
    stops = ~life.playing & ~is_over(job, life.tally)
    finished = stops & (transition.terminated | transition.truncated)
    tally = _count(model, job, life, finished, is_practice(job, life.tally))._replace(
        trials=life.tally.trials + finished,
        steps=life.tally.steps + jnp.where(stops, life.trial.steps, 0),
        functional=life.tally.functional & (finished | ~stops),
    )
    params, key = _params(model, job), trial_key(job, tally.trials)
    start = environment.reset(params, key)
    if environment.restart is not None:
        start = select(transition.terminated, environment.restart(params, key, life.state), start)
    starts = stops & ~is_over(job, tally)
    fresh, old = (*opening(model, start), no_trial()), (life.state, transition, life.trial)
    state, transition, trial = select(starts, fresh, old)
    return life._replace(
        state=state,
        transition=transition,
        trial=trial,
        playing=life.playing | starts,
        counts_uses=_counts_uses(job, tally),
        tally=tally,
    )


def _counts_uses(job: Job, tally: Tally) -> Array:
    return ~is_practice(job, tally) | (job.practice == 0)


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


def opening(model: Model, start: tuple[Tree, Tree]) -> tuple[Tree, Transition]:
    state, observation = start
    return jax.tree.map(jnp.asarray, state), first_transition(model, observation)


def _params(model: Model, job: Job) -> Tree:
    return with_keys(job.params, model.task.environment.params)


def trial_key(job: Job, trial: Array) -> Array:
    return jax.random.fold_in(streams.as_key(job.environment_key), 2 * trial)
