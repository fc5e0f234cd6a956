"""What an individual does, step by step (Figs. 6 and 9)."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import jax
import numpy as np
from jax import Array, lax

from jaxmaxq.compute.xla import compile_fastest
from jaxmaxq.experiments.cohort import Cohort
from jaxmaxq.maxq.lifetime import Job, Life, begin, is_over, stride_numbers, tick
from jaxmaxq.maxq.model import Memory, Model
from jaxmaxq.maxq.nodes import NOBODY
from jaxmaxq.maxq.options import wire
from jaxmaxq.runs.jobs import example_job, pick
from jaxmaxq.task.environment import Tree


class Trajectory(NamedTuple):
    """[steps] One trial."""

    states: Tree  # the environment's, before each step
    observations: Tree
    leaves: np.ndarray  # the name of the primitive that took the step


class _Ticks(NamedTuple):
    state: Tree
    observation: Tree
    node: Array  # the leaf that acted, or NOBODY
    trial: Array


def trace(cohort: Cohort, run: int, individual: int = 0) -> list[Trajectory]:
    """The counted trials of one lifetime: the one that `score(cohort, 1)` reports on.

    If the root comes to have no child to run, they end there.
    """
    model = cohort.setup.model
    start, advance = _compile(model)
    index = int(np.ravel_multi_index((run, individual), cohort.shape))
    job = pick(cohort.lifetimes(1, *cohort.schedule), index)
    life, strides = start(job, pick(cohort.memory, (run, individual))), []
    while not is_over(job, jax.device_get(life.tally)):
        life, stride = advance(job, life)
        strides.append(stride)
    ticks = jax.tree.map(lambda *parts: np.concatenate(parts), *strides)
    names = np.array(model.graph.names)[model.nodes.slot]
    counted = (ticks.node != NOBODY) & (ticks.trial >= job.warm_up)
    trials = (pick(ticks, counted & (ticks.trial == k)) for k in np.unique(ticks.trial[counted]))
    return [Trajectory(trial.state, trial.observation, names[trial.node]) for trial in trials]


def _watch(model: Model, job: Job, life: Life) -> tuple[Life, _Ticks]:
    """`lifetime.advance`, which also tells what happened at each tick."""
    wiring = wire(model, job.edges)

    def one(before: Life, numbers: tuple[Array, Array]) -> tuple[Life, _Ticks]:
        after = tick(model, job, wiring, before, *numbers)
        observation = model.packing.unpack(before.percept.seen)
        leaf = after.agent.stack.node.max()  # leaves are the last nodes
        return after, _Ticks(before.state, observation, leaf, before.tally.trials)

    life, ticks = lax.scan(one, life, stride_numbers(model, job, life.strides))
    return life._replace(strides=life.strides + 1), ticks


@lru_cache(maxsize=8)
def _compile(model: Model) -> tuple[Callable[[Job, Memory], Life], Callable[..., Tree]]:
    start, job = jax.jit(partial(begin, model)), example_job(model)
    arguments = job, start.eval_shape(job, model.shapes)
    return start, compile_fastest(
        partial(_watch, model), arguments, jax.default_backend(), True
    ).run
