"""The paper's "minimal strategy" as a number."""

from collections.abc import Sequence
from functools import partial

import jax
import numpy as np
from jax import Array

from jaxmaxq.compute import bitsets
from jaxmaxq.experiments.cohort import Cohort
from jaxmaxq.maxq.model import Model
from jaxmaxq.maxq.options import survey, wire, with_descendants
from jaxmaxq.runs.observations import HostPacking
from jaxmaxq.task.environment import Tree
from jaxmaxq.task.graph import ROOT, Indices


def runnable_leaves(cohort: Cohort, situations: Sequence[Tree]) -> Indices:
    """[R, N, situations] How many primitives each hierarchy could run at each observation.

    With 1 everywhere, the hierarchy alone decides the behaviour, and no composite needs to learn.
    """
    model = cohort.setup.model
    observations = np.stack([*map(HostPacking(model.packing.example).pack, situations)])
    masks = cohort.masks.reshape(-1, cohort.masks.shape[-1])
    return np.asarray(_count(model, masks, observations)).reshape(*cohort.shape, -1)


@partial(jax.jit, static_argnums=0)
def _count(model: Model, masks: Array, observations: Array) -> Array:
    def count(mask: Array, seen: Array) -> Array:
        observation = model.packing.unpack(seen)
        options, nodes = survey(model, wire(model, mask), observation), model.nodes
        root = bitsets.add(bitsets.empty(nodes.count), ROOT) & options.runnable
        reached = with_descendants(model, options, root)
        return bitsets.contains(reached, np.arange(nodes.first_leaf, nodes.count)).sum()

    return jax.vmap(jax.vmap(count, (None, 0)), (0, None))(masks, observations)
