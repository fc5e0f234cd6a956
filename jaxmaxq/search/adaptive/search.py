"""`method=adaptive`: survivors race on ever more trials, and new behaviours get a short life."""

import numpy as np

from jaxmaxq.base.arrays import Floats, Indices, Mask, Tree, at, concatenate
from jaxmaxq.config.defaults import RULE_DEFAULTS
from jaxmaxq.config.setup import Run, Setup
from jaxmaxq.engine.jobs import Purpose, draw_keys, frozen_slots, generator, skill_slots
from jaxmaxq.lifetime.job import UNLIMITED
from jaxmaxq.search.adaptive import candidates, racing
from jaxmaxq.search.adaptive.anchors import Anchor, anchors
from jaxmaxq.search.adaptive.behaviour import Situations, remember
from jaxmaxq.search.adaptive.candidates import Candidates
from jaxmaxq.search.adaptive.evidence import Evidence, gather
from jaxmaxq.search.adaptive.pruning import pruned
from jaxmaxq.search.adaptive.racing import Survivors
from jaxmaxq.search.adaptive.sampling import first_masks
from jaxmaxq.search.generation import Lifetimes, Past, Proposal, as_records
from jaxmaxq.search.inheritance import FRESH, outdated
from jaxmaxq.search.records import Notes, Records
from jaxmaxq.search.selection import fittest
from jaxmaxq.search.stopping import cutoffs

STEADY_GENERATIONS = 64
"""A generation has `search.steps` for each place. After so many generations' steps, all lifetimes
grow with the square root of the steps spent."""

ANCHOR, ANCHOR_GENERATIONS = 2.0, 4
"""The anchor's first weight in the race, where the best contender's is 1, and how soon it falls."""

FERTILITY = 0.05
"""A survivor has children by its share of the race, plus this."""

SETTLING_TRIALS = 1000
"""So many trials that show no change add 1 to 1 / α."""

LEAST_ANCHOR = 0.7
"""Under the robust rule, the weight falls no further: a high γ may need long to pull ahead."""

FINAL_SHARE = 1 / 8
"""Under the robust rule, nobody learns in this last part of the budget, and evidence and use start
afresh. So the champion is chosen, and pruned, by the very policy that is handed over."""


class AdaptiveSearch:
    def __init__(self, setup: Setup) -> None:
        self._graph, self._nodes = setup.task.graph, setup.model.nodes
        self._setup, self._first_anchor = setup, len(setup.initial_masks)
        self._learning_skills = list(set(skill_slots(setup.model)) - set(frozen_slots(setup)))
        self._first_steps, self._without = setup.config.search.steps, setup.config.search.without
        penalty = racing.IN_TESTS if setup.model.robust else racing.WHILE_LEARNING
        self._penalty = None if "parsimony" in self._without else penalty

    def populate(self, run: Run, masks: Mask, learners: Tree) -> None:
        rng = generator(run.seed, Purpose.FIRST_POPULATION)
        masks[:] = first_masks(self._graph, rng, len(masks))
        for place, anchor in enumerate(self._anchors(run)[: len(masks)]):
            masks[place] = anchor.mask
            if self._setup.model.robust:
                learners.scales.gamma[place] = anchor.gamma
                learners.scales.trust[place] = anchor.trust

    def ask(self, past: Past) -> Proposal:
        latest, place = past.latest, np.arange(past.latest.status.shape[1])
        population = np.array([[run.evolution.population] for run in past.runs])
        choices, room = latest.choices, np.maximum(population // 2, 1)
        evidence, learns = Evidence.of(latest), self._learns(latest.masks, choices)
        fitness = racing.penalized(evidence, choices, self._penalty)
        survivors = racing.select(evidence, latest.merit, fitness, learns, self._anchor(past), room)
        # A contender that is still learning fast has better use for the steps than children have.
        patient = (at(latest.gain, survivors.places) * survivors.shares).max(1, keepdims=True) > 0
        patient &= "patience" not in self._without
        is_first = (past.generations == 0)[:, None]
        vacant = ~survivors.stays & (place < population) & ~patient & ~is_first
        children, is_born = self._children(past, survivors, vacant)

        parent = np.where(survivors.stays, survivors.places, children.parent)
        parents = at(latest.masks, parent)
        masks = np.where(survivors.stays[..., None], parents, children.masks)
        plan = np.where(outdated(self._graph, parents, masks), FRESH, parent[..., None])

        present = survivors.stays | is_born | is_first & (place < population)
        steps = self._steps(past, survivors, population, patient) * present
        allowance, none = self._affordable(past, steps), np.zeros_like(parent)
        keys = [draw_keys(rng, len(place)) for rng in past.generators(Purpose.LIFETIMES)]
        return Proposal(
            masks,
            plan,
            parent,
            donor=none - 1,
            trials=(allowance > 0) * UNLIMITED,
            warm_up=none,
            allowance=allowance,
            pace=self._pace(past, survivors) * ~self._is_final(past, past.env_steps),
            keys=np.stack(keys),
        )

    def judge(self, past: Past, proposal: Proposal, lifetimes: Lifetimes) -> tuple[Records, Notes]:
        """A survivor is judged by its earlier lifetimes too."""
        met = lifetimes.situations[:, :, :-1]
        words = remember(past.notes.situations, met.reshape(len(met), -1, met.shape[-1]))
        situations = Situations(self._graph, self._nodes, words)
        _, choices, signature = situations.behaviour(proposal.masks)
        retried = proposal.survivors(past.latest.masks) & np.isfinite(lifetimes.fitness)

        def earlier(values: np.ndarray) -> np.ndarray:
            return (at(values, proposal.parent).T * retried.T).T

        was_final = self._is_final(past, past.env_steps - past.latest.env_steps.sum(1))
        opens_final = self._is_final(past, past.env_steps) & ~was_final
        records = as_records(proposal, lifetimes)
        evidence = Evidence.of(records)
        if "evidence" not in self._without:
            learns = self._learns(proposal.masks, choices)
            stale = learns & opens_final
            old = Evidence(*(earlier(x) * ~stale for x in Evidence.of(past.latest)))
            evidence = gather(old, evidence, learns & ~was_final)
        fitness = racing.penalized(evidence, choices, self._penalty)
        records = records._replace(
            **evidence._asdict(),
            age=earlier(past.latest.age) + lifetimes.env_steps,
            choices=choices,
            signature=signature * (proposal.trials > 0),
            merit=racing.merit(evidence, fitness, retried, self._without),
        )
        uses = earlier(past.notes.uses) * ~opens_final[..., None] + lifetimes.uses
        return records, past.notes._replace(uses=uses, situations=words)

    def champions(self, latest: Records, notes: Notes) -> Mask:
        best = fittest(latest.merit)
        situations = Situations(self._graph, self._nodes, notes.situations)
        return pruned(self._graph, situations, latest.masks[best], notes.uses[best] > 0)

    def _children(self, past: Past, survivors: Survivors, vacant: Mask) -> tuple[Candidates, Mask]:
        """[R, P] A child for each `vacant` place, and whether it is worth being born. Any other
        place keeps the mask that it had."""
        if not vacant.any():
            return Candidates(past.latest.masks, np.full(vacant.shape, -1)), vacant
        graph, without, rngs = self._graph, self._without, [*past.generators(Purpose.BREEDING)]
        pools = [candidates.immigrants(graph, rngs, candidates.IMMIGRANTS)]
        if "mutation" in without:
            pools.append(candidates.immigrants(graph, rngs, candidates.MUTANTS))
        else:
            places, stays, shares = survivors
            fertility = at(stays * (shares + FERTILITY), places.argsort(1))
            own = past.latest.masks, past.notes.uses, fertility
            pools.append(candidates.mutants(graph, rngs, *own, "trimming" not in without))
        pool = concatenate(pools, axis=1)
        known = Situations(graph, self._nodes, past.notes.situations).behaviour(pool.masks)
        count = pool.parent.shape[1]
        order, eligible = candidates.birth_order(rngs, known, past.tried(), without)
        turn = vacant.cumsum(1) - 1
        chosen, exists = at(order, turn % count), at(eligible, turn % count) & (turn < count)
        masks = np.where(vacant[..., None], at(pool.masks, chosen), past.latest.masks)
        return Candidates(masks, np.where(vacant, at(pool.parent, chosen), -1)), exists & vacant

    def _anchors(self, run: Run) -> list[Anchor]:
        return anchors(self._setup.model, run.evolution.population, run.learning.gamma is None)

    def _is_final(self, past: Past, env_steps: Indices) -> Mask:
        """[R, 1]"""
        budget = np.array([run.evolution.budget for run in past.runs])
        return (env_steps >= (1 - FINAL_SHARE) * budget)[:, None] & self._setup.model.robust

    def _learns(self, masks: Mask, choices: Floats) -> Mask:
        if not self._learning_skills:
            return choices > 0
        return (choices > 0) | self._graph.members(masks)[..., self._learning_skills].any(-1)

    def _anchor(self, past: Past) -> Floats:
        """[R, P] The weight in the race of those that were born as anchors.

        A mask does not tell them, as others may have it with another γ or trust.
        """
        latest, chosen = past.latest, np.zeros(past.latest.status.shape, bool)
        first_places = np.where(np.isfinite(latest.merit), past.first_places(), -1)
        for k, run in enumerate(past.runs):
            for place, anchor in enumerate(self._anchors(run), self._first_anchor):
                # A user may have put another in its place, and a copy of it may have been born.
                fits = (first_places[k] == place) & (latest.masks[k] == anchor.mask).all(-1)
                chosen[k, (fits * latest.age[k]).argmax()] |= fits.any()
        weight = ANCHOR / np.sqrt(1 + past.generations[:, None] / ANCHOR_GENERATIONS)
        weight = np.maximum(weight, LEAST_ANCHOR * self._setup.model.robust)
        return chosen * weight * ("anchor" not in self._without)

    def _steps(self, past: Past, race: Survivors, population: Indices, patient: Mask) -> Indices:
        """[R, P] Allowances. A newborn gets few steps, and survivors share those of the race."""
        usual = self._first_steps * population
        growth = np.sqrt(np.maximum(past.env_steps[:, None] / (usual * STEADY_GENERATIONS), 1))
        steps = np.where(race.stays, usual * (1 + patient) * race.shares, self._first_steps)
        if "racing" in self._without:
            steps[:] = self._first_steps * 1.5  # the same in all
        return np.clip(steps * growth, 1, UNLIMITED // 2).astype(int)

    def _pace(self, past: Past, survivors: Survivors) -> Floats:
        """Learning that has stopped helping slows down, or its noise would undo what it found."""
        steady = survivors.stays * at(past.latest.trials, survivors.places)
        usual = RULE_DEFAULTS["paper"]["alpha"]
        alpha = np.array([[run.learning.alpha or usual] for run in past.runs])
        return 1 / (1 + alpha * steady / SETTLING_TRIALS * ("settling" not in self._without))

    def _affordable(self, past: Past, allowance: Indices) -> Indices:
        """A lifetime's last trial may go on until the cutoff, as may the last of its practice."""
        overrun = cutoffs(self._setup, past)[:, None] * (2 if self._setup.model.robust else 1)
        most = np.array([x.evolution.budget * (1 + x.evolution.overdraft) for x in past.runs])
        room = (most - past.env_steps)[:, None]
        excess = np.cumsum(allowance + overrun * (allowance > 0), axis=1) - room
        left = np.clip(allowance - excess, 0, allowance).astype(int)
        # Or short trials under a generous limit would near the budget one in each generation.
        half = np.array([x.evolution.budget for x in past.runs]) // 2 - past.env_steps // 2
        left[:, 0] = np.maximum(left[:, 0], np.maximum(np.minimum(allowance[:, 0], half), 1))
        return left
