"""`method=adaptive`: survivors race on ever more trials, and new behaviours get a short life."""

import jax
import numpy as np

from jaxmaxq.evolution import candidates, racing
from jaxmaxq.evolution.behaviour import Situations, remember
from jaxmaxq.evolution.breeding import FRESH
from jaxmaxq.evolution.candidates import Candidates
from jaxmaxq.evolution.evidence import Evidence, gather
from jaxmaxq.evolution.mutation import outdated
from jaxmaxq.evolution.pruning import pruned
from jaxmaxq.evolution.racing import Field
from jaxmaxq.evolution.sampling import first_masks
from jaxmaxq.evolution.selection import Floats, at, ranking
from jaxmaxq.runs.anchors import Anchor, anchors
from jaxmaxq.runs.cutoff import cutoffs
from jaxmaxq.runs.generation import Lifetimes, Notes, Past, Proposal, Verdict
from jaxmaxq.runs.jobs import UNLIMITED, Purpose, draw_keys, frozen_slots, generator, skill_slots
from jaxmaxq.runs.records import Records
from jaxmaxq.runs.settings import RULE_DEFAULTS
from jaxmaxq.runs.setup import Run, Setup
from jaxmaxq.task.graph import Indices, Mask

OVERDRAFT = 0.1
"""The share by which a run may pass its budget."""

STEADY_GENERATIONS = 64
"""A race has a first life's steps for each place. Once so many races' steps are spent, all lives
grow with the square root of what is spent."""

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
        self._setup = setup
        self._learning_skills = list(set(skill_slots(setup.model)) - set(frozen_slots(setup)))
        self._first_steps, self._without = setup.config.search.steps, setup.config.search.without
        handicap = racing.IN_TESTS if setup.model.robust else racing.WHILE_LEARNING
        self._handicap = None if "parsimony" in self._without else handicap

    def first_masks(self, run: Run, count: int) -> Mask:
        masks = first_masks(self._graph, generator(run.seed, Purpose.FIRST_POPULATION), count)
        for mask, anchor in zip(masks, self._anchors(run), strict=False):
            mask[:] = anchor.mask
        return masks

    def ask(self, past: Past) -> Proposal:
        latest, place = past.latest, np.arange(past.latest.status.shape[1])
        population = np.array([[run.evolution.population] for run in past.runs])
        choices, room = latest.choices, np.maximum(population // 2, 1)
        worths = racing.worth(latest.evidence(), choices, self._handicap)
        standings = latest.evidence(), latest.merit, worths, self._learns(latest.masks, choices)
        field = racing.survivors(*standings, self._anchor(past), room)
        turn = np.maximum(place - field.stays.sum(1, keepdims=True), 0)
        children, is_born = self._children(past, field, turn)

        parent = np.where(field.stays, field.places, children.parent)
        parents = at(latest.masks, parent)
        masks = np.where(field.stays[..., None], parents, children.masks)
        plan = np.where(outdated(self._graph, parents, masks), FRESH, parent[..., None])

        # A contender that is still learning fast has better use for the steps than children have.
        patient = (at(latest.gain, field.places) * field.shares).max(1, keepdims=True) > 0
        patient &= "patience" not in self._without
        present = field.stays | is_born & ~patient | (past.generations == 0)[:, None]
        steps = self._steps(past, field, population, patient) * (present & (place < population))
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
            pace=self._pace(past, field) * ~self._is_final(past, past.env_steps),
            keys=np.stack(keys),
        )

    def judge(self, past: Past, proposal: Proposal, lifetimes: Lifetimes) -> Verdict:
        met = lifetimes.situations[:, :, :-1]
        words = remember(past.notes.situations, met.reshape(len(met), -1, met.shape[-1]))
        situations = Situations(self._graph, self._nodes, words)
        _, choices, signature = situations.behaviour(proposal.masks)
        retried = proposal.survivors(past.latest.masks) & np.isfinite(lifetimes.fitness)

        def earlier(values: np.ndarray) -> np.ndarray:
            return (at(values, proposal.parent).T * retried.T).T

        was_final = self._is_final(past, past.env_steps - past.latest.env_steps.sum(1))
        opens_final = self._is_final(past, past.env_steps) & ~was_final
        evidence = lifetimes.evidence()
        if "evidence" not in self._without:
            old = Evidence(*map(earlier, past.latest.evidence()))
            learns = self._learns(proposal.masks, choices)
            old = Evidence(*(x * ~(learns & opens_final) for x in old))
            evidence = gather(old, evidence, learns & ~was_final)
        worths = racing.worth(evidence, choices, self._handicap)
        merit = racing.merit(evidence, worths, retried, self._without)
        uses = earlier(past.notes.uses) * ~opens_final[..., None] + lifetimes.uses
        age = earlier(past.latest.age) + lifetimes.env_steps
        signature *= proposal.trials > 0
        notes = past.notes._replace(uses=uses, situations=words)
        return Verdict(evidence, age, choices, signature, merit, notes)

    def champions(self, latest: Records, notes: Notes) -> Mask:
        best = np.arange(len(latest.merit)), ranking(latest.merit)[:, 0]
        situations = Situations(self._graph, self._nodes, notes.situations)
        return pruned(self._graph, situations, latest.masks[best], notes.uses[best] > 0)

    def _children(self, past: Past, field: Field, turn: Indices) -> tuple[Candidates, Mask]:
        """[R, P] The child whose `turn` it is, and whether there is one."""
        graph, without, rngs = self._graph, self._without, past.generators(Purpose.BREEDING)
        pools = [candidates.immigrants(graph, rngs, candidates.IMMIGRANTS)]
        if "mutation" in without:
            pools.append(candidates.immigrants(graph, rngs, candidates.MUTANTS))
        else:
            fertility = np.zeros(field.shares.shape)
            np.put_along_axis(
                fertility, field.places, field.stays * (field.shares + FERTILITY), axis=1
            )
            own = past.latest.masks, past.notes.uses, fertility
            pools.append(candidates.mutants(graph, rngs, *own, without))
        pool = jax.tree.map(lambda *parts: np.concatenate(parts, axis=1), *pools)
        known = Situations(graph, self._nodes, past.notes.situations).behaviour(pool.masks)
        count = pool.parent.shape[1]
        order, eligible = candidates.birth_order(rngs, known, past.tried(), without)
        chosen, exists = at(order, turn % count), at(eligible, turn % count) & (turn < count)
        return Candidates(*(at(x, chosen) for x in pool)), exists

    def _anchors(self, run: Run) -> list[Anchor]:
        return anchors(self._setup.model, run.evolution.population, run.learning.gamma is None)

    def _is_final(self, past: Past, env_steps: Indices) -> Mask:
        """[R, 1]"""
        budget = np.array([run.evolution.budget for run in past.runs])
        return (env_steps >= (1 - FINAL_SHARE) * budget)[:, None] & self._setup.model.robust

    def _learns(self, masks: Mask, choices: Floats) -> Mask:
        return (choices > 0) | self._graph.members(masks)[..., self._learning_skills].any(-1)

    def _anchor(self, past: Past) -> Floats:
        """[R, P] The weight in the race of the oldest individuals with the anchors' masks."""
        latest, chosen = past.latest, np.zeros(past.latest.status.shape, bool)
        for k, run in enumerate(past.runs):
            for mask, _, _ in self._anchors(run):
                fits = (latest.masks[k] == mask).all(-1) & np.isfinite(latest.merit[k]) & ~chosen[k]
                chosen[k, (fits * latest.age[k]).argmax()] |= fits.any()
        weight = ANCHOR / np.sqrt(1 + past.generations[:, None] / ANCHOR_GENERATIONS)
        weight = np.maximum(weight, LEAST_ANCHOR * self._setup.model.robust)
        return chosen * weight * ("anchor" not in self._without)

    def _steps(self, past: Past, field: Field, population: Indices, patient: Mask) -> Indices:
        """A newborn's life is short, so a hopeless one costs little. Survivors share the race."""
        usual = self._first_steps * population
        growth = np.sqrt(np.maximum(past.env_steps[:, None] / (usual * STEADY_GENERATIONS), 1))
        steps = np.where(field.stays, usual * (1 + patient) * field.shares, self._first_steps)
        if "racing" in self._without:
            steps[:] = self._first_steps * 1.5  # the same in all
        return np.clip(steps * growth, 1, UNLIMITED // 2).astype(int)

    def _pace(self, past: Past, field: Field) -> Floats:
        """Learning that has stopped helping slows down, or its noise would undo what it found."""
        steady = field.stays * at(past.latest.trials, field.places)
        usual = RULE_DEFAULTS["paper"]["alpha"]
        alpha = np.array([[run.learning.alpha or usual] for run in past.runs])
        return 1 / (1 + alpha * steady / SETTLING_TRIALS * ("settling" not in self._without))

    def _affordable(self, past: Past, allowance: Indices) -> Indices:
        """A lifetime's last trial may go on until the cutoff, as may the last of its practice."""
        overrun = cutoffs(self._setup, past)[:, None] * (2 if self._setup.model.robust else 1)
        budget = np.array([run.evolution.budget for run in past.runs])
        room = (budget * (1 + OVERDRAFT) - past.env_steps)[:, None]
        excess = np.cumsum(allowance + overrun * (allowance > 0), axis=1) - room
        left = np.clip(allowance - excess, 0, allowance).astype(int)
        left[:, 0] = np.maximum(left[:, 0], 1)
        return left
