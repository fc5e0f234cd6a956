"""A block of jobs, run on a fixed number of lanes that are refilled as they finish."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmaxq.compute.arrays import get, put
from jaxmaxq.compute.control import select
from jaxmaxq.compute.lanes import in_lanes
from jaxmaxq.lifetime.job import Job, Tally, is_over, no_tally
from jaxmaxq.lifetime.trials import Life, advance, begin
from jaxmaxq.lifetime.usage import Usage, no_usage
from jaxmaxq.model.layout import Learner
from jaxmaxq.model.model import Model

REFILL_SHARE = 16
"""Lanes are refilled once one in this many is idle: a refill moves every lane's weights."""


class Outcome(NamedTuple):
    learners: Learner
    tally: Tally
    usage: Usage
    finite: Array  # false if its values diverged
    fault: Array  # see `faults`
    last_seen: Array  # for telling what the fault was


def run(model: Model, lanes: int, jobs: Job, learners: Learner, count: Array) -> Outcome:
    """The lifetimes of the first `count` jobs. No result depends on a job's place or company."""
    nothing = no_tally(), no_usage(model), jnp.bool_(False), jnp.int32(0), model.packing.zeros()
    outcomes = Outcome(
        learners, *jax.tree.map(lambda x: lax.broadcast(x, jobs.trials.shape), nothing)
    )
    if lanes == 1:
        return lax.fori_loop(0, count, partial(_run_in_one_lane, model, jobs), outcomes)
    return _run_in_lanes(model, lanes, jobs, outcomes, count)


def outcome_of(model: Model, life: Life) -> Outcome:
    learner, tally = life.agent.learner, life.tally
    others = jax.tree.leaves((learner.beta, learner.scales, tally.counted_return))
    finite = jnp.isfinite(sum(x.sum() for x in others)) & model.functions.are_finite(
        learner.weights
    )
    return Outcome(learner, tally, life.usage, finite, life.fault, life.transition.seen)


def _run_in_one_lane(model: Model, jobs: Job, index: Array, outcomes: Outcome) -> Outcome:
    job, learner = get((jobs, outcomes.learners), index)
    life = begin(model, job, learner)
    life = lax.while_loop(lambda x: ~is_over(job, x.tally), partial(advance, model, job), life)
    return put(outcomes, index, outcome_of(model, life))


class _Lanes(NamedTuple):
    place: Array  # [lanes] of each lane's job in the block; from `count` on, the lane has none
    job: Job
    life: Life


def _run_in_lanes(model: Model, width: int, jobs: Job, outcomes: Outcome, count: Array) -> Outcome:
    def load(index: Array, learners: Learner) -> _Lanes:
        job, learners = jax.vmap(get, (None, 0))((jobs, learners), index)
        job = job._replace(trials=jnp.where(index < count, job.trials, 0))
        return _Lanes(index, job, in_lanes(partial(begin, model))(job, learners))

    def run_and_refill(state: tuple[_Lanes, Outcome]) -> tuple[_Lanes, Outcome]:
        lanes, outcomes = state
        waiting = lanes.place.max() + 1
        enough = jnp.where(waiting < count, -(-width // REFILL_SHARE), width)
        life = lax.while_loop(
            lambda life: is_over(lanes.job, life.tally).sum() < enough,
            partial(in_lanes(partial(advance, model)), lanes.job),
            lanes.life,
        )
        over = is_over(lanes.job, life.tally)
        # Other lanes write past the end, each to its own place, and are dropped.
        past = len(jobs.trials) + jnp.arange(width)
        places = jnp.where(over & (lanes.place < count), lanes.place, past)
        outcomes = jax.tree.map(
            lambda kept, new: kept.at[places].set(new, mode="drop", unique_indices=True),
            outcomes,
            jax.vmap(partial(outcome_of, model))(life),
        )
        fresh = load(waiting + jnp.cumsum(over) - 1, outcomes.learners)
        return jax.vmap(select)(over, fresh, lanes._replace(life=life)), outcomes

    start = load(jnp.arange(width), outcomes.learners), outcomes
    return lax.while_loop(lambda state: state[0].place.min() < count, run_and_refill, start)[1]
