"""A lifetime, step by step: the state, the call stack and the stack's values."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmaxq.base.arrays import Tree, concatenate, pick
from jaxmaxq.compute import bitsets
from jaxmaxq.compute.streams import without_keys
from jaxmaxq.compute.xla import compile_fastest, scalar_device
from jaxmaxq.engine.hosting import HostedLifetimes
from jaxmaxq.engine.jobs import example_job
from jaxmaxq.lifetime.job import Job, is_over
from jaxmaxq.lifetime.trials import Life, begin, current_rates, tick, turn_over
from jaxmaxq.maxq.availability import Available
from jaxmaxq.maxq.stack import Stack, running_choices, running_edges
from jaxmaxq.maxq.values import evaluate
from jaxmaxq.model.layout import Learner, LearnerState
from jaxmaxq.model.model import Model
from jaxmaxq.model.nodes import NOBODY

STRIDE = 128  # ticks in one call


class Ticks(NamedTuple):
    """[T] A trial has one for each step, and then a last one at which nobody acts.

    In place of a hosted environment's `state` stands the request that led to it.
    """

    trial: Array
    state: Tree  # the environment's, before the step; a random key comes as its data
    observation: Tree
    total: Array  # the return so far
    terminated: Array
    truncated: Array
    nodes: Array  # [D] the call stack that takes the step, from the root down; then NOBODY
    edges: Array  # [D] the edge by which each frame calls the next, or NOBODY
    values: Array  # [D] V of the leaf, and above it V of the running child plus C (Eq. 9)

    @property
    def steps(self) -> int:
        return int((self.nodes[:, 0] != NOBODY).sum())


def watch(model: Model, job: Job, learner: LearnerState, most_ticks: float = np.inf) -> list[Ticks]:
    """The counted trials. The last is cut short at `most_ticks`, or if the root cannot run."""
    ticks = _compile(model)(job, model.stacked(learner), most_ticks)
    counted = (job.warm_up <= ticks.trial) & (ticks.trial < job.trials)
    trials = (pick(ticks, ticks.trial == k) for k in np.unique(ticks.trial[counted]))
    return [pick(trial, slice(trial.steps + 1)) for trial in trials]


def _advance(model: Model, job: Job, life: Life) -> tuple[Life, Ticks]:
    """`STRIDE` ticks, and what happened at each."""

    def one(before: Life, _: None) -> tuple[Life, Ticks]:
        after = tick(model, job, current_rates(model, job, before), before)
        return turn_over(model, job, after), _noted(model, job, before.state, before, after)

    return lax.scan(one, life, length=STRIDE)


def _noted(model: Model, job: Job, state: Tree, before: Life, after: Life) -> Ticks:
    return Ticks(
        before.tally.trials,
        without_keys(state),
        without_keys(model.packing.unpack(before.transition.seen)),
        before.trial.total,
        before.transition.terminated,
        before.transition.truncated,
        after.agent.stack.node,
        *_along(model, job, before, after.agent.stack),
    )


def _along(model: Model, job: Job, life: Life, stack: Stack) -> tuple[Array, Array]:
    """A stack's edges, and its values: those of a hierarchy that holds no other call."""
    nodes, edges = model.nodes, running_edges(model, stack)
    # A frame keeps the argument that it was called with, whatever the binding would say now.
    choices = jnp.where(edges == NOBODY, NOBODY, running_choices(model, stack))
    is_made = choices == np.arange(len(nodes.chooser))[:, None]
    callee = jnp.where(is_made, jnp.roll(stack.node, -1), NOBODY).max(1)
    reading, running = (
        model.read(life.transition.seen, life.adjacency.sight),
        bitsets.of(stack.node, nodes.words),
    )
    alone = Available(
        life.adjacency._replace(callee=callee), 0 * reading.passed, running, running, running
    )
    own = life.agent.learner, alone, reading.encoded, running, jnp.zeros(nodes.levels)
    return edges, evaluate(model, job.rates, *own).value[stack.node]


@lru_cache(maxsize=8)
def _compile(model: Model) -> Callable[[Job, Learner, float], Ticks]:
    if model.task.environment.host:
        return HostedLifetimes(model, partial(_noted, model)).notes
    arguments = example_job(model), model.layout.shapes
    start = compile_fastest(partial(begin, model), arguments, scalar_device()).run
    arguments = arguments[0], start.out_info
    advance = compile_fastest(partial(_advance, model), arguments, scalar_device()).run

    def all_ticks(job: Job, learner: Learner, most_ticks: float) -> Ticks:
        life, strides = start(job, learner), list[Ticks]()
        while not is_over(job, jax.device_get(life.tally)) and len(strides) * STRIDE < most_ticks:
            life, stride = advance(job, life)
            strides.append(stride)
        return concatenate(strides)

    return all_ticks
