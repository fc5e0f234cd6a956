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
from jaxmaxq.evolution.sampling import SPARSEST, completions, graded_masks
from jaxmaxq.evolution.selection import at, ranking
from jaxmaxq.runs.generation import Lifetimes, Notes, Past, Proposal, Verdict
from jaxmaxq.runs.jobs import UNLIMITED, Purpose, draw_keys, generator
from jaxmaxq.runs.records import Records
from jaxmaxq.runs.setup import Run, Setup
from jaxmaxq.task.graph import Indices, Mask

OVERDRAFT = 0.1
"""The share by which a run may pass its budget."""

STEADY_GENERATIONS = 16
"""After about so many, a race's steps grow with the square root of the steps spent."""


class AdaptiveSearch:
    def __init__(self, setup: Setup) -> None:
        self._graph, self._nodes = setup.task.graph, setup.model.nodes
        self._step_limit = setup.task.environment.step_limit
        self._first_steps, self._without = setup.config.search.steps, setup.config.search.without

    def first_masks(self, run: Run, count: int) -> Mask:
        """From every edge down to very few: nothing yet tells what the task needs."""
        rng, graph = generator(run.seed, Purpose.FIRST_POPULATION), self._graph
        draws = rng.random((count, len(graph.edges) + completions(graph)))
        return graded_masks(graph, np.linspace(1, SPARSEST, count), draws)

    def ask(self, past: Past) -> Proposal:
        latest, place = past.latest, np.arange(past.latest.status.shape[1])
        population = np.array([[run.evolution.population] for run in past.runs])
        situations = Situations(self._graph, self._nodes, past.notes.situations)
        choices, room = situations.behaviour(latest.masks).choices, np.maximum(population // 2, 1)
        field = racing.survivors(latest.evidence(), latest.merit, choices, room, self._without)
        turn = np.maximum(place - field.stays.sum(1, keepdims=True), 0)
        children, is_born = self._children(past, situations, field, turn)

        parent = np.where(field.stays, field.places, children.parent)
        parents = at(latest.masks, parent)
        masks = np.where(field.stays[..., None], parents, children.masks)
        plan = np.where(outdated(self._graph, parents, masks), FRESH, parent[..., None])
        present = (field.stays | is_born | (past.generations == 0)[:, None]) & (place < population)
        allowance = self._affordable(past, self._allowances(past, field, population) * present)
        trials, none = (allowance > 0) * UNLIMITED, np.zeros_like(parent)
        return Proposal(masks, plan, parent, none - 1, trials, none, allowance, self._keys(past))

    def judge(self, past: Past, proposal: Proposal, lifetimes: Lifetimes) -> Verdict:
        met = lifetimes.situations[:, :, :-1]
        words = remember(past.notes.situations, met.reshape(len(met), -1, met.shape[-1]))
        situations = Situations(self._graph, self._nodes, words)
        choices = situations.behaviour(proposal.masks).choices
        retried = proposal.survivors(past.latest.masks) & np.isfinite(lifetimes.fitness)

        def earlier(values: np.ndarray) -> np.ndarray:
            return (at(values, proposal.parent).T * retried.T).T

        evidence = lifetimes.evidence()
        if "evidence" not in self._without:
            evidence = gather(
                Evidence(*map(earlier, past.latest.evidence())), evidence, choices > 0
            )
        merit = racing.merit(evidence, choices, retried, self._without)
        uses = earlier(past.notes.uses) + lifetimes.uses
        age = earlier(past.latest.age) + lifetimes.env_steps
        return Verdict(evidence, age, merit, Notes(uses, words))

    def champions(self, latest: Records, notes: Notes) -> Mask:
        best = np.arange(len(latest.merit)), ranking(latest.merit)[:, 0]
        situations = Situations(self._graph, self._nodes, notes.situations)
        return pruned(self._graph, situations, latest.masks[best], notes.uses[best] > 0)

    def _children(
        self, past: Past, situations: Situations, field: Field, turn: Indices
    ) -> tuple[Candidates, Mask]:
        """[R, P] The child whose `turn` it is, and whether there is one."""
        graph, without, rngs = self._graph, self._without, past.generators(Purpose.BREEDING)
        pools = [candidates.immigrants(graph, rngs, candidates.IMMIGRANTS)]
        if "mutation" in without:
            pools.append(candidates.immigrants(graph, rngs, candidates.MUTANTS))
        else:
            fertility = np.zeros(field.shares.shape)
            np.put_along_axis(fertility, field.places, field.stays * (field.shares + 0.05), axis=1)
            own = past.latest.masks, past.notes.uses, fertility
            pools.append(candidates.mutants(graph, rngs, *own, without))
        pool = jax.tree.map(lambda *parts: np.concatenate(parts, axis=1), *pools)
        known = situations.behaviour(np.concatenate([past.tried(), pool.masks], axis=1))
        count = pool.parent.shape[1]
        order, eligible = candidates.birth_order(rngs, known, count, without)
        chosen = at(order, turn % count)
        return Candidates(*(at(x, chosen) for x in pool)), at(eligible, turn % count) & (
            turn < count
        )

    def _allowances(self, past: Past, field: Field, population: Indices) -> Indices:
        """A newborn's life is short. A contender gets its share, but at most as much again as it
        has had, so that a hopeless one is stopped early."""
        least = self._first_steps
        growth = past.env_steps[:, None] / (least * population * STEADY_GENERATIONS)
        race = least * population * np.sqrt(np.maximum(growth, 1))
        if "racing" in self._without:
            return np.broadcast_to(least + race // population, field.shares.shape).astype(int)
        earned = np.minimum(race * field.shares, at(past.latest.age, field.places))
        return np.clip(earned, least, UNLIMITED // 2).astype(int)

    def _affordable(self, past: Past, allowance: Indices) -> Indices:
        """A trial is never cut short, so each lifetime may go on for a step limit longer."""
        budget = np.array([run.evolution.budget for run in past.runs])
        room = (budget * (1 + OVERDRAFT) - past.env_steps)[:, None]
        excess = np.cumsum(allowance + self._step_limit * (allowance > 0), axis=1) - room
        left = np.clip(allowance - excess, 0, allowance).astype(int)
        left[:, 0] = np.maximum(left[:, 0], 1)
        return left

    def _keys(self, past: Past) -> np.ndarray:
        """Common random numbers: all of a generation meet the same starts and the same noise."""
        size = past.latest.status.shape[1]
        count = size if "common_numbers" in self._without else 1
        keys = np.stack([draw_keys(rng, count) for rng in past.generators(Purpose.LIFETIMES)])
        return np.broadcast_to(keys, (len(keys), size, 2, 2))
