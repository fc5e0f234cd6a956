"""`method=paper`: Alg. 1."""

import numpy as np

from jaxmaxq.evolution.breeding import Rules, breed
from jaxmaxq.evolution.sampling import random_masks
from jaxmaxq.evolution.selection import at, ranking
from jaxmaxq.runs.generation import Lifetimes, Notes, Past, Proposal, Verdict
from jaxmaxq.runs.jobs import UNLIMITED, Purpose, draw_keys, generator
from jaxmaxq.runs.records import Records
from jaxmaxq.runs.setup import Run
from jaxmaxq.task.graph import Graph, Mask


class PaperSearch:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def first_masks(self, run: Run, count: int) -> Mask:
        rng = generator(run.seed, Purpose.FIRST_POPULATION)
        return random_masks(self._graph, rng, count, run.evolution.density)

    def ask(self, past: Past) -> Proposal:
        settings, shape = [run.evolution for run in past.runs], past.latest.status.shape
        contestants = max(own.tournament for own in settings)
        draws = np.full((*shape, 2, 1 + contestants), np.nextafter(1.0, 0))
        keys, (trials, warm_up) = np.zeros((*shape, 2, 2), np.uint32), np.zeros((2, *shape), int)
        rngs = past.generators(Purpose.BREEDING), past.generators(Purpose.LIFETIMES)
        for k, (own, breeding, living) in enumerate(zip(settings, *rngs, strict=True)):
            size = own.population
            drawn = draws[k, :size, :, : 1 + own.tournament]
            drawn[:] = breeding.random(drawn.shape)
            keys[k, :size] = draw_keys(living, size)
            trials[k, :size], warm_up[k] = own.trials, own.trials - own.counted
        rules = (np.array(x) for x in zip(*map(_rules, past.runs), strict=True))
        brood = breed(self._graph, past.latest.masks, past.latest.merit, Rules(*rules), draws)
        return Proposal(*brood, trials, warm_up, np.full(shape, UNLIMITED), np.ones(shape), keys)

    def judge(self, past: Past, proposal: Proposal, lifetimes: Lifetimes) -> Verdict:
        """Each is as good as its latest lifetime."""
        evidence, steps, fitness = lifetimes.evidence(), lifetimes.env_steps, lifetimes.fitness
        unknown = past.latest.choices, past.latest.signature
        return Verdict(evidence, steps, *unknown, fitness, past.notes)

    def champions(self, latest: Records, notes: Notes) -> Mask:
        return at(latest.masks, ranking(latest.merit)[:, :1])[:, 0]


def _rules(run: Run) -> tuple[int, bool, bool]:
    return run.evolution.elite_count, run.evolution.may_shrink, run.evolution.always_reset
