"""The learner against recursive MAXQ-Q, update for update, in a deep tabular task."""

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import pairwise

import errands
import jax
import numpy as np
import pytest
from recursive_maxq import RecursiveMaxQ
from recursive_robust import RecursiveRobust
from replay import MODES, Recorder, follow

from jaxmaxq.config.settings import LearningSettings
from jaxmaxq.engine.jobs import make_rates
from jaxmaxq.model.model import Model
from jaxmaxq.search.paper.breeding import random_masks

LEARNING = LearningSettings(
    alpha=0.4, leaf_alpha=0.3, gamma=0.9, beta_growth=1.1, beta_max=30, leaf_beta=8, epsilon=0.1
)
DEEP = {
    "root": ["fetch", "bring", "shuffle"],
    "fetch": ["visit(target)", "grab"],
    "bring": ["visit(target)", "visit(home)"],
    "visit": ["approach(same)", "approach(target)", "toward(same)"],
    "approach": ["left", "right", "shuffle", "toward(same)"],
}
STUCK_AT_THE_END = {"root": ["right"]}

VARIANTS = {  # cells, how it runs, and the model's options
    "branching": (10, "one lane", {"history": 3}),
    "masked": (5, "vmap", {"history": 2}),
    "maxq-0": (5, "one lane", {"pseudo_rewards": False}),
}


@cache
def recorded(variant):
    """The model, and for each lifetime its hierarchy, its rates and its recording."""
    cells, mode, options = VARIANTS[variant]
    model = Model(errands.make_task(cells), **options)
    graph, rates = model.graph, make_rates(model, LEARNING)
    deep, whole = graph.mask(DEEP), np.ones(len(graph.edges), bool)
    lifetimes = [
        (deep, rates),
        (deep, rates._replace(epsilon=np.float32(0.45))),
        (deep, rates._replace(polling=np.True_)),
        (deep, make_rates(model, LEARNING, frozen=[graph.slot("visit"), graph.slot("right")])),
        (whole, rates._replace(gamma=np.float32(1), epsilon=np.float32(0))),
        (whole, rates._replace(greedy=np.True_)),
        (graph.mask(STUCK_AT_THE_END), rates),
        *((mask, rates) for mask in random_masks(graph, np.random.default_rng(0), 8, (0.3, 0.8))),
    ]
    masks, all_rates = zip(*lifetimes, strict=True)
    learners = [model.newborn(jax.random.key(0), 1.0)] * len(masks)
    recordings = Recorder(model, mode, ticks=400)(np.array(masks), all_rates, learners, seed=0)
    return model, list(zip(map(graph.hierarchy, masks), all_rates, recordings, strict=True))


@cache
def follow_all(variant, learner=RecursiveMaxQ):
    (model, lifetimes), (cells, _, options) = recorded(variant), VARIANTS[variant]
    events = Counter()
    for hierarchy, rates, recording in lifetimes:
        subtasks = errands.plain_subtasks(cells)
        reference = learner(subtasks, errands.BINDINGS, hierarchy, errands.STEP_LIMIT, **options)
        follow(model, reference, rates, recording, probes=12)
        events += reference.events
    return events


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_update_and_choice_is_that_of_the_recursion(variant):
    expected = {
        "depth 4",
        "fetch calls visit",
        "bring calls visit",
        "goal",
        "non-goal end",
        "goal and failure at once",
        "no child can run",
        "ancestor ends under a running child",
        "time limit cuts a child short",
        "binding changes under a running frame",
        "argument passed on",
        "Boltzmann explores",
        "ε-greedy explores",
        "terminated",
        "timed out",
        "non-functional",
    }
    model, _ = recorded(variant)
    if model.history:
        expected |= {"history is too short", "a state had another binding"}
    assert (model.nodes.count > 32) == (variant == "branching")  # sets of several words
    assert expected <= set(follow_all(variant))


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_environment_gets_the_chosen_leafs_action(variant):
    moves = {"left": [-1], "right": [1], "grab": [errands.GRAB], "shuffle": errands.SHUFFLES}
    acted = set()
    for _, _, (_, _, ticks) in recorded(variant)[1]:
        for tick, following in pairwise(ticks):
            for (leaf, argument), choice in tick.path[-1:]:
                toward = [np.sign(argument - tick.state.cell)]
                assert following.state.move == moves.get(leaf, toward)[choice]
                acted.add(leaf)
    assert acted == {*moves, "toward"}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_trial_goes_on_from_the_last_unless_that_timed_out(variant):
    ticks = recorded(variant)[1][0][2][2]
    endings = [(last, first.state) for last, first in pairwise(ticks) if not last.path]
    assert {last.terminated for last, _ in endings} == {True, False}
    for last, start in endings:
        assert (start.move == errands.RESTARTED) == last.terminated
        assert start.target == last.state.target or not last.terminated


@pytest.mark.parametrize("mode", MODES)
def test_every_update_of_the_robust_rule_is_that_of_its_recursion(mode):
    """With a trust of 0, values would tie, and rounding would decide which is best."""
    task, subtasks = errands.make_task(3), errands.plain_subtasks(3)
    plain = {"left", "right", "grab"}
    subtasks["left"].features = subtasks["right"].features = subtasks["grab"].features
    own = [replace(x, inputs=[]) if x.name in plain else x for x in task.subtasks]
    model = Model(replace(task, subtasks=own), robust=True)
    trusts, events = [1, 0.5, 1, 0.5], Counter()
    graph, newborn = model.graph, model.newborn(jax.random.key(0), 1.0)
    masks = np.array([graph.mask(DEEP)] * 2 + [np.ones(len(graph.edges), bool)] * 2)
    rates = make_rates(model, LearningSettings(gamma=0.9, beta_growth=1))
    root, *others = newborn.weights
    roots = [root._replace(scales=root.scales._replace(trust=np.float32(x))) for x in trusts]
    learners = [newborn._replace(weights=(root, *others)) for root in roots]
    recordings = Recorder(model, mode, ticks=600)(masks, [rates] * 4, learners, seed=0)
    for mask, trust, recording in zip(masks, trusts, recordings, strict=True):
        told = subtasks, errands.BINDINGS, graph.hierarchy(mask), errands.STEP_LIMIT
        reference = RecursiveRobust(*told, trust=trust, plain=plain)
        follow(model, reference, rates, recording, probes=12)
        events += reference.events
    rare = {"visits lower the rate", "a child explored", "learns from a child that was cut off"}
    rare.add("falls short of another plain leaf")
    assert rare | {"non-goal end", "terminated", "depth 4"} <= set(events)


class ValueOmitsCompletion(RecursiveMaxQ):
    def v(self, call):
        if call[0] not in self.hierarchy:
            return super().v(call)
        return self.v(self.callee(call, self.best(call), self.s))


class ChoosesWithoutPseudoRewards(RecursiveMaxQ):
    def preference(self, call, choice):
        return self.q("outer" if call[0] in self.hierarchy else "inner", call, choice)


class OneDiscountForAllStates(RecursiveMaxQ):
    def discounts(self, steps):
        return np.full(steps, self.rates.gamma**steps)


class ExploresTerminatedChildren(RecursiveMaxQ):
    def candidates(self, call):
        children = self.hierarchy.get(call[0]) or self.choices(call)
        return [a for a in children if a in self.choices(call) or a in ("left", "right", "grab")]


class BootstrapsAtTerminalStates(RecursiveMaxQ):
    def completions(self, call):
        inner, outer = super().completions(call)
        if self.has_ended(call) and self.choices(call):
            return inner + self.q("inner", call, self.best(call)), self.v(call)
        return inner, outer


class TimeLimitFinishesChildren(RecursiveMaxQ):
    def execute(self, call, ancestors):
        states, finished = super().execute(call, ancestors)
        return states, finished or self.timed_out


class MissesAnAncestorsEnd(RecursiveMaxQ):
    def is_interrupted(self, ancestors):
        return False


@pytest.mark.parametrize(
    "mistake",
    [
        ValueOmitsCompletion,
        ChoosesWithoutPseudoRewards,
        OneDiscountForAllStates,
        ExploresTerminatedChildren,
        BootstrapsAtTerminalStates,
        TimeLimitFinishesChildren,
        MissesAnAncestorsEnd,
    ],
)
def test_the_comparison_exposes_a_common_mistake(mistake):
    follow_all("branching")
    with pytest.raises(AssertionError, match=r"tick \d+"):
        follow_all("branching", mistake)
