"""A lifetime in a hosted environment: the same ticks, cut where the environment has its turn."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmaxq.compute.control import select
from jaxmaxq.hosting.messages import Kind, reset_request, step_request
from jaxmaxq.lifetime.job import Job
from jaxmaxq.lifetime.trials import (
    Life,
    begin,
    current_rates,
    decide,
    opening,
    take_step,
    trial_key,
    turn_over,
)
from jaxmaxq.model.layout import Learner
from jaxmaxq.model.model import Model
from jaxmaxq.task.checks.description import step_arguments


class Waiting(NamedTuple):
    """A life whose request has not been answered yet."""

    life: Life
    action: Array
    request: Array


def begin_waiting(model: Model, job: Job, learner: Learner) -> Waiting:
    action = jnp.zeros_like(step_arguments(model.task)[-1])
    return _waiting(job, begin(model, job, learner), action, acts=jnp.bool_(False))


def answered(model: Model, job: Job, waiting: Waiting) -> Life:
    """The life at its next tick. The answer is in `job.params`."""
    life, unused_key = waiting.life, jax.random.key(0)
    has_stepped = waiting.request[0] != Kind.RESET
    life = take_step(model, job, life._replace(playing=has_stepped), waiting.action, unused_key)
    start = opening(model, model.task.world.reset(job.params, unused_key))
    state, transition = select(has_stepped, (life.state, life.transition), start)
    return life._replace(state=state, transition=transition, playing=jnp.bool_(True))


def ask(model: Model, job: Job, life: Life) -> Waiting:
    """The agent learns, and then asks for a step, for the next trial, or for nothing more."""
    life, action, _ = decide(model, job, current_rates(model, job, life), life)
    return _waiting(job, turn_over(model, job, life), action, acts=life.playing)


def _waiting(job: Job, life: Life, action: Array, acts: Array) -> Waiting:
    step = step_request(action)

    def otherwise() -> Array:
        seed = jax.random.key_data(trial_key(job, life.tally.trials))[0]
        return jnp.where(life.playing, reset_request(seed, step), Kind.DONE)

    return Waiting(life, action, jax.lax.cond(acts, lambda: step, otherwise))
