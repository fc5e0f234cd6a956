"""`method=paper`: Alg. 1."""

import numpy as np

from jaxmaxq.base.arrays import Mask
from jaxmaxq.config.setup import Run, Setup
from jaxmaxq.engine.jobs import Purpose, draw_keys, generator
from jaxmaxq.lifetime.job import UNLIMITED
from jaxmaxq.model.layout import LearnerState
from jaxmaxq.search.generation import Lifetimes, Past, Proposal, as_records
from jaxmaxq.search.paper.breeding import Rules, breed, random_masks
from jaxmaxq.search.records import Notes, Records
from jaxmaxq.search.selection import fittest

GROWTH = 0.05
"""See `evolution.steps`."""


class PaperSearch:
    def __init__(self, setup: Setup) -> None:
        self._graph, self._step_limit = setup.task.graph, setup.task.environment.step_limit

    def populate(self, run: Run, masks: Mask, learners: LearnerState) -> None:
        rng = generator(run.seed, Purpose.FIRST_POPULATION)
        masks[:] = random_masks(self._graph, rng, len(masks), run.evolution.density)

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
            count = self._trials_for_steps(past, k) if own.steps else own.trials
            trials[k, :size], warm_up[k] = count, count * (own.trials - own.counted) // own.trials
        each = [(own.elite_count, own.may_shrink, own.always_reset) for own in settings]
        rules = Rules(*map(np.array, zip(*each, strict=True)))
        offspring = breed(self._graph, past.latest.masks, past.latest.merit, rules, draws)
        allowance, pace = np.full(shape, UNLIMITED), np.ones(shape)
        return Proposal(*offspring, trials, warm_up, allowance, pace, keys)

    def _trials_for_steps(self, past: Past, run: int) -> int:
        """For one hierarchy alone. It nears the budget by thirds, as trials may grow longer."""
        own, spent = past.runs[run].evolution, int(past.env_steps[run])
        steps = min(max(own.steps or 0, GROWTH * spent), (own.budget - spent) / 3)
        last = np.nan_to_num(past.latest.mean_steps[run, 0], nan=self._step_limit)
        return max(int(steps / last), 1 + (own.counted < own.trials))

    def judge(self, past: Past, proposal: Proposal, lifetimes: Lifetimes) -> tuple[Records, Notes]:
        return as_records(proposal, lifetimes), past.notes

    def champions(self, latest: Records, notes: Notes) -> Mask:
        return latest.masks[fittest(latest.merit)]
