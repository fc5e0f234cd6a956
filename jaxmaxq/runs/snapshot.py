"""The whole state of some runs, on the host."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxmaxq.evolution.behaviour import MOST_SITUATIONS
from jaxmaxq.evolution.selection import ranking
from jaxmaxq.maxq.model import Memory
from jaxmaxq.maxq.usage import Extreme
from jaxmaxq.runs.adaptive_search import AdaptiveSearch
from jaxmaxq.runs.anchors import anchors
from jaxmaxq.runs.generation import Notes, Search
from jaxmaxq.runs.jobs import pick
from jaxmaxq.runs.paper_search import PaperSearch
from jaxmaxq.runs.records import Records
from jaxmaxq.runs.setup import Run, Setup
from jaxmaxq.task.graph import Indices, Mask


class Snapshot(NamedTuple):
    """Every array has a first axis of runs."""

    memory: Memory  # [R, P + 1] the last generation's; then that of a newborn, with the skills
    generations: Indices  # [R] how many have been evaluated
    records: Records
    notes: Notes
    crowned: Mask  # [R, width] the champions' hierarchies, which may be pruned

    @property
    def env_steps(self) -> Indices:
        return self.records.env_steps.sum((1, 2), dtype=np.int64)

    def latest(self) -> Records:
        return latest_of(self.records, self.generations)

    def champions(self) -> tuple[Mask, Memory]:
        """[R] The hierarchy and memory of each run's best individual."""
        best = np.arange(len(self.generations)), ranking(self.latest().merit)[:, 0]
        return self.crowned, pick(self.memory, best)


def latest_of(records: Records, generations: Indices) -> Records:
    """[R, P] Each run's last generation; before any has run, the first population."""
    return pick(records, (np.arange(len(generations)), np.maximum(generations - 1, 0)))


def search_for(setup: Setup) -> Search:
    return (
        PaperSearch(setup.task.graph) if setup.config.method == "paper" else AdaptiveSearch(setup)
    )


def first_snapshot(setup: Setup, runs: Sequence[Run], first: Memory, newborn: Memory) -> Snapshot:
    """The first populations. Their members start from `first` [R], and resets from `newborn`."""
    graph, given, search = setup.task.graph, setup.initial_masks, search_for(setup)
    size = max(run.evolution.population for run in setup.runs)
    records = Records.blank(len(runs), 1, size, graph.width, len(graph.subtasks))
    for masks, run in zip(records.masks[:, 0], runs, strict=True):
        count = run.evolution.population
        masks[:count] = [*given, *search.first_masks(run, count - len(given))]
    memory = jax.tree.map(lambda a, b: np.stack([a] * size + [b], axis=1), first, newborn)
    if setup.model.robust and setup.config.method == "adaptive":
        gamma, trust = np.asarray(memory.scales.gamma), np.asarray(memory.scales.trust)
        for k, run in enumerate(runs):
            count = run.evolution.population
            own = anchors(setup.model, count, run.learning.gamma is None)
            for place, anchor in zip(range(len(given), count), own, strict=False):
                gamma[k, place], trust[k, place] = anchor.gamma, anchor.trust
    notes = Notes(
        np.zeros((len(runs), size, len(graph.edges)), np.int64),
        np.zeros((len(runs), MOST_SITUATIONS, sum(setup.model.nodes.situation)), np.uint32),
        np.full((len(runs), len(Extreme)), -np.inf),
    )
    return Snapshot(memory, np.zeros(len(runs), np.int64), records, notes, records.masks[:, 0, 0])
