"""What a lifetime is given, and what it counts."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.model.model import Rates
from jaxmaxq.task.environment import Environment

UNLIMITED = 2**31 - 1  # steps and trials count in 32 bits


def longest_trial(environment: Environment) -> int:
    """Steps after which any trial is stopped, however generous the step limit."""
    return min(environment.step_limit, 2**22)


class Job(NamedTuple):
    """All that decides a lifetime, besides the weights that it starts with."""

    mask: Array  # the hierarchy
    rates: Rates
    params: Tree  # the environment's
    trials: Array
    warm_up: Array  # how many of the first trials are practice, and not counted
    practice: Array  # so is any that starts within this many steps; the others then do not learn
    allowance: Array  # no trial starts once the counted ones have taken this many steps
    cutoff: Array  # a trial is stopped after this many steps, at most the step limit
    notes: Array  # 1 to record the situations that it meets, or 0
    environment_key: Array  # [2] key data
    policy_key: Array  # [2]


class Trial(NamedTuple):
    """The one that is under way."""

    steps: Array
    total: Array  # its return
    halfway: Array  # its return at half the cutoff

    def after(self, reward: Array, cutoff: Array) -> "Trial":
        """One more step."""
        steps, total = self.steps + 1, self.total + reward
        return Trial(steps, total, jnp.where(steps <= cutoff >> 1, total, self.halfway))


def no_trial() -> Trial:
    return Trial(jnp.int32(0), jnp.float32(0), jnp.float32(0))


class Tally(NamedTuple):
    trials: Array  # finished so far
    steps: Array  # in all trials
    counted_trials: Array
    counted_steps: Array
    forfeited_steps: Array  # those that counted trials did not take, but are scored for
    counted_return: Array
    first_score: Array  # the first counted trial's steps or return, whichever is the fitness
    counted_squares: Array  # of each score less the first, or rounding would swamp the variance
    counted_endings: Array  # of those trials, the ones that terminated
    practice_score: Array  # the sum of the other trials' scores
    functional: Array  # false once the agent could not act


def no_tally() -> Tally:
    counts = "trials", "steps", "counted_trials", "counted_steps", "counted_endings"
    zeros = {name: jnp.int32(0) if name in counts else jnp.float32(0) for name in Tally._fields}
    return Tally(**zeros | {"functional": jnp.bool_(True)})


def is_over(job: Job, tally: Tally) -> Array:
    return (tally.trials >= job.trials) | (tally.counted_steps >= job.allowance) | ~tally.functional


def is_practice(job: Job, tally: Tally) -> Array:
    return (tally.trials < job.warm_up) | (tally.steps < job.practice)
