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
from jaxmaxq.compute.xla import compile_fastest
from jaxmaxq.engine.jobs import example_job
from jaxmaxq.lifetime.job import Job, is_over
from jaxmaxq.lifetime.trials import STRIDE, Life, begin, stride_numbers, tick
from jaxmaxq.maxq.availability import Available, adjacency_of
from jaxmaxq.maxq.model import LearnerState, Model
from jaxmaxq.maxq.nodes import NOBODY
from jaxmaxq.maxq.stack import Stack, running_edges
from jaxmaxq.maxq.values import evaluate


class Ticks(NamedTuple):
    """[T] A trial has one for each step, and then a last one at which nobody acts."""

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
    start, advance = _compile(model)
    life, strides = start(job, learner), list[Ticks]()
    while not is_over(job, jax.device_get(life.tally)) and len(strides) * STRIDE < most_ticks:
        life, stride = advance(job, life)
        strides.append(stride)
    ticks = concatenate(strides)
    counted = (job.warm_up <= ticks.trial) & (ticks.trial < job.trials)
    trials = (pick(ticks, ticks.trial == k) for k in np.unique(ticks.trial[counted]))
    return [pick(trial, slice(trial.steps + 1)) for trial in trials]


def _advance(model: Model, job: Job, life: Life) -> tuple[Life, Ticks]:
    """`trials.advance`, which also tells what happened at each tick."""
    adjacency = adjacency_of(model, job.mask)

    def one(before: Life, numbers: tuple[Array, Array]) -> tuple[Life, Ticks]:
        after = tick(model, job, adjacency, before, *numbers)
        return after, Ticks(
            before.tally.trials,
            without_keys(before.state),
            without_keys(model.packing.unpack(before.transition.seen)),
            before.trial.total,
            before.transition.terminated,
            before.transition.truncated,
            after.agent.stack.node,
            *_along(model, job, before, after.agent.stack),
        )

    life, ticks = lax.scan(one, life, stride_numbers(model, job, life.strides))
    return life._replace(strides=life.strides + 1), ticks


def _along(model: Model, job: Job, life: Life, stack: Stack) -> tuple[Array, Array]:
    """A stack's edges, and its values: those of a hierarchy that holds no other edge."""
    graph, nodes = model.graph, model.nodes
    called = jnp.roll(stack.node, -1)
    calls = (stack.node != NOBODY) & (stack.node < nodes.first_leaf)
    edges = running_edges(model, stack)
    held = (edges == np.arange(len(graph.edges))[:, None]).any(1)

    # A frame keeps the argument that it was called with, whatever the binding would say now.
    arguments = called - jnp.asarray(nodes.callee)[stack.node, stack.choice]
    bindings = jnp.where(calls, jnp.asarray(nodes.binding)[stack.node, stack.choice], NOBODY)
    passed = (bindings == np.arange(1 + len(nodes.bound))[:, None]) * arguments
    running = bitsets.of(stack.node, nodes.count)
    mask, draws = job.mask.at[: len(held)].set(held), jnp.zeros(nodes.levels)
    alone = Available(mask, life.transition.seen, running, running[None], passed.sum(1), running)
    values = evaluate(model, job.rates, life.agent.learner, alone, running, draws)
    return edges, values.value[stack.node]


@lru_cache(maxsize=8)
def _compile(model: Model) -> tuple[Callable[[Job, LearnerState], Life], Callable[..., Tree]]:
    start, job = jax.jit(partial(begin, model)), example_job(model)
    arguments = job, start.eval_shape(job, model.shapes)
    program = compile_fastest(partial(_advance, model), arguments, jax.default_backend(), True)
    return start, program.run
