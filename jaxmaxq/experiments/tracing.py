"""What an individual does, step by step (Figs. 6 and 9), and what else it could do."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from jaxmaxq.base.arrays import Indices, Tree, pick
from jaxmaxq.compute import bitsets
from jaxmaxq.engine.watching import watch
from jaxmaxq.experiments.cohort import Cohort
from jaxmaxq.hosting.observations import HostPacking
from jaxmaxq.maxq.availability import adjacency_of, find_available, with_descendants
from jaxmaxq.model.model import Model
from jaxmaxq.task.graph import ROOT


class Trajectory(NamedTuple):
    """[steps] One trial."""

    states: Tree  # the environment's, before each step
    observations: Tree
    leaves: np.ndarray  # the name of the primitive that took the step


def trace(cohort: Cohort, run: int, individual: int = 0) -> list[Trajectory]:
    """The counted trials of one lifetime: the one that `score(cohort, 1)` reports on.

    If the root comes to have no child to run, they end there.
    """
    model = cohort.setup.model
    index = int(np.ravel_multi_index((run, individual), cohort.shape))
    job = pick(cohort.lifetimes(1, *cohort.schedule), index)
    names = np.array(model.graph.names)[model.nodes.slot]
    watched = watch(model, job, pick(cohort.learners, (run, individual)))
    trials = (pick(ticks, slice(ticks.steps)) for ticks in watched if ticks.steps)
    # Leaves are the last nodes.
    return [Trajectory(t.state, t.observation, names[t.nodes.max(1)]) for t in trials]


def runnable_leaves(cohort: Cohort, situations: Sequence[Tree]) -> Indices:
    """[R, N, situations] How many primitives each hierarchy could run at each observation.

    With 1 everywhere, the hierarchy alone decides the behaviour, and no composite needs to learn.
    """
    model = cohort.setup.model
    packing = HostPacking(model.packing.example)
    observations = np.stack([packing.pack(situation).copy() for situation in situations])
    masks = cohort.masks.reshape(-1, cohort.masks.shape[-1])
    return np.asarray(_count(model, masks, observations)).reshape(*cohort.shape, -1)


@partial(jax.jit, static_argnums=0)
def _count(model: Model, masks: Array, observations: Array) -> Array:
    def count(mask: Array, seen: Array) -> Array:
        nodes, reading = model.nodes, model.read(seen, model.sight(mask))
        available = find_available(model, adjacency_of(model, mask), reading)
        root = bitsets.single(ROOT, nodes.words) & available.runnable
        reached = with_descendants(model, available, root)
        return bitsets.contains(reached, np.arange(nodes.first_leaf, nodes.count)).sum()

    return jax.vmap(jax.vmap(count, (None, 0)), (0, None))(masks, observations)
