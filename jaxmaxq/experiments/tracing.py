"""What an individual does, step by step (Figs. 6 and 9)."""

from typing import NamedTuple

import numpy as np

from jaxmaxq.experiments.cohort import Cohort
from jaxmaxq.runs.jobs import pick
from jaxmaxq.runs.watching import watch
from jaxmaxq.task.environment import Tree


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
    watched = watch(model, job, pick(cohort.memory, (run, individual)))
    trials = (pick(ticks, slice(ticks.steps)) for ticks in watched if ticks.steps)
    # Leaves are the last nodes.
    return [Trajectory(t.state, t.observation, names[t.nodes.max(1)]) for t in trials]
