"""A block of jobs, lived through on a fixed number of lanes that are refilled as they finish."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxmaxq.compute.arrays import get, put
from jaxmaxq.compute.control import LANES
from jaxmaxq.maxq.job import Job, Tally, is_over, no_tally
from jaxmaxq.maxq.lifetime import Life, advance, begin
from jaxmaxq.maxq.model import Memory, Model
from jaxmaxq.maxq.usage import Usage, no_usage
from jaxmaxq.task.environment import Tree

REFILL_SHARE = 16
"""Lanes are refilled once one in this many is idle: a refill moves every lane's weights."""


class Outcome(NamedTuple):
    memory: Memory
    tally: Tally
    usage: Usage
    finite: Array  # false if its values diverged
    last_seen: Array  # for telling what a fault was


def live(model: Model, lanes: int, jobs: Job, memories: Memory, count: Array) -> Outcome:
    """The lifetimes of the first `count` jobs. No result depends on a job's place or company."""
    nothing = no_tally(), no_usage(model), jnp.bool_(False), model.packing.blank()
    blank = Outcome(memories, *jax.tree.map(lambda x: lax.broadcast(x, jobs.trials.shape), nothing))
    if lanes == 1:
        return lax.fori_loop(0, count, partial(_live_alone, model, jobs), blank)
    return _live_side_by_side(model, lanes, jobs, blank, count)


def _outcome(life: Life) -> Outcome:
    numbers = jax.tree.leaves((life.agent.memory, life.tally.counted_return))
    finite = jnp.isfinite(sum(jnp.sum(x, dtype=jnp.float32) for x in numbers))
    return Outcome(life.agent.memory, life.tally, life.usage, finite, life.last_seen)


def _live_alone(model: Model, jobs: Job, index: Array, outcomes: Outcome) -> Outcome:
    job, memory = get((jobs, outcomes.memory), index)
    life = lax.while_loop(
        lambda life: ~is_over(job, life.tally),
        partial(advance, model, job),
        begin(model, job, memory),
    )
    return put(outcomes, index, _outcome(life))


class _Lanes(NamedTuple):
    place: Array  # [lanes] of each lane's job in the block; from `count` on, the lane has none
    job: Job
    life: Life


def _live_side_by_side(
    model: Model, width: int, jobs: Job, outcomes: Outcome, count: Array
) -> Outcome:
    def load(index: Array, memories: Memory) -> _Lanes:
        job, memory = jax.vmap(get, (None, 0))((jobs, memories), index)
        job = job._replace(trials=jnp.where(index < count, job.trials, 0))
        return _Lanes(index, job, jax.vmap(partial(begin, model))(job, memory))

    def run_and_refill(state: tuple[_Lanes, Outcome]) -> tuple[_Lanes, Outcome]:
        lanes, outcomes = state
        waiting = lanes.place.max() + 1
        enough = jnp.where(waiting < count, -(-width // REFILL_SHARE), width)
        life = lax.while_loop(
            lambda life: is_over(lanes.job, life.tally).sum() < enough,
            partial(jax.vmap(partial(advance, model), axis_name=LANES), lanes.job),
            lanes.life,
        )
        over = is_over(lanes.job, life.tally)
        # Other lanes write past the end, each to its own place, and are dropped.
        past = len(jobs.trials) + jnp.arange(width)
        places = jnp.where(over & (lanes.place < count), lanes.place, past)
        outcomes = jax.tree.map(
            lambda kept, new: kept.at[places].set(new, mode="drop", unique_indices=True),
            outcomes,
            jax.vmap(_outcome)(life),
        )
        fresh = load(waiting + jnp.cumsum(over) - 1, outcomes.memory)
        return jax.vmap(_select)(over, fresh, lanes._replace(life=life)), outcomes

    start = load(jnp.arange(width), outcomes.memory), outcomes
    return lax.while_loop(lambda state: state[0].place.min() < count, run_and_refill, start)[1]


def _select(condition: Array, first: Tree, second: Tree) -> Tree:
    return jax.tree.map(partial(lax.select, condition), first, second)
