"""How the best half of each population changed over generations (Figs. 5 and 7)."""

from typing import NamedTuple, Self

import numpy as np

from jaxmaxq.base.arrays import Floats, Indices, Mask
from jaxmaxq.search.records import Snapshot
from jaxmaxq.search.selection import ranking, structural_difference
from jaxmaxq.task.graph import Graph
from jaxmaxq.task.task import Task


class History(NamedTuple):
    """R runs, G generations, and the N fittest in order. A run that has stopped stays as it was.

    Where fewer than N can function, those that can are repeated.
    """

    graph: Graph
    unit: str  # of the scores
    generations: Indices  # [R] how many each run took
    individuals: Indices  # [R, G, N] places in the population
    masks: Mask  # [R, G, N, E]
    scores: Floats  # [R, G, N] mean steps or return, as selection saw them

    @classmethod
    def of(cls, task: Task, snapshot: Snapshot, count: int) -> Self:
        records, generations = snapshot.records, snapshot.generations
        run = np.arange(len(generations))[:, None]
        generation = np.minimum(np.arange(generations.max()), generations[:, None] - 1)
        fitness = records.merit[run, generation]
        functional = np.maximum(np.isfinite(fitness).sum(-1, keepdims=True), 1)
        best = np.take_along_axis(ranking(fitness), np.arange(count) % functional, -1)
        chosen = run[..., None], generation[..., None], best
        scores = records.mean_steps if task.fitness == "steps" else records.mean_return
        unit = f"{task.fitness} per trial"
        return cls(task.graph, unit, generations, best, records.masks[chosen], scores[chosen])

    @property
    def difference(self) -> Floats:
        """[R, G] The mean structural difference between the fittest and each of the others."""
        differences = structural_difference(self.graph, self.masks, self.masks[:, :, :1])
        return differences.sum(-1) / max(differences.shape[-1] - 1, 1)

    @property
    def subtask_holders(self) -> Indices:
        """[R, G, S] How many hold each subtask."""
        return self.graph.members(self.masks).sum(2)

    @property
    def edge_holders(self) -> Indices:
        """[R, G, E] How many hold each edge."""
        return self.masks[..., : len(self.graph.edges)].sum(2)

    def decided(self) -> tuple[Indices, Indices]:
        """[R] The generations from which a majority always agrees with the last champion: on the
        composites to hold, and on the leaves under the champion's composites."""
        graph, count = self.graph, len(self.graph.composites)
        members, champion = graph.members(self.masks), self.masks[:, -1:, :1]
        held = members[:, -1:, :1]
        relevant = held[..., graph.parent] & (graph.child >= count)
        dissent = (
            (members != held)[..., :count],
            (self.masks != champion)[..., : len(graph.edges)] & relevant,
        )
        composites, leaves = (steady_from((x.mean(2) < 0.5).all(-1)) for x in dissent)
        return composites, leaves


def steady_from(holds: Mask) -> Indices:
    """[...] The generation, from 1, that follows the last in which `holds` [..., G] is false."""
    return 1 + (~holds * np.arange(1, holds.shape[-1] + 1)).max(-1)


def settling_generation(curves: Floats, share: float = 0.9) -> Indices:
    """[...] The first generation, from 1, by which a curve [..., G] has gone that share of the
    way from its first value to its last."""
    change = curves - curves[..., :1]
    whole = change[..., -1:]
    return 1 + np.argmax(change * np.sign(whole) >= share * np.abs(whole), axis=-1)
