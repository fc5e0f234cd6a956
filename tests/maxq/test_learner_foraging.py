"""The learner against recursive MAXQ-Q, update for update, with the paper's subtasks."""

from collections import Counter
from dataclasses import replace

import jax
import numpy as np
import pytest
from jaxmaxq_envs.cyber_rodent import make_task
from recursive_maxq import RecursiveMaxQ, Subtask, gaussians, one_hot
from replay import MODES, Recorder, follow

from jaxmaxq.config.settings import LearningSettings
from jaxmaxq.engine.jobs import make_rates
from jaxmaxq.model.model import Model
from jaxmaxq.search.paper.breeding import random_masks

STEP_LIMIT = 80
SMALL_ARENA = {  # in which an untrained robot sometimes delivers
    "size": [1.0, 0.8],
    "nest": {"center": [0.3, 0.4], "radius": 0.2},
    "batteries": [[0.3, 0.66], [0.3, 0.14], [0.56, 0.4], [0.7, 0.4], [0.85, 0.65], [0.85, 0.15]],
    "walls": [[0.55, 0.8, 0.55, 0.6]],
}
LEARNING = LearningSettings(alpha=0.3, beta_growth=1.2, beta_max=40, leaf_beta=20, epsilon=0.4)

NEAR, NEAR_AND_TARGET = gaussians([2] * 5), gaussians([2] * 6 + [3])
FINELY_NEAR, ANGLE = gaussians([3] * 5), gaussians([9])


def searching(s, t):
    return NEAR(s.proximity)


def approaching(s, t):
    seen = s.nest if s.carrying else s.battery
    target = [seen.distance, seen.angle] if seen.visible else [None, None]
    return NEAR_AND_TARGET([*s.proximity, *target])


def either(s, t):
    """Separate weights for searching and for approaching."""
    in_sight = one_hot([(s.nest if s.carrying else s.battery).visible], 2)
    return np.outer(in_sight, approaching(s, t)).ravel()


def everything(s, t):
    return np.outer(one_hot([s.carrying], 2), either(s, t)).ravel()


def exploring():
    def reward(s, after):
        return -1 if after.too_close else (np.clip(after.progress, -1, 1) - 1) / 2

    return Subtask(lambda s, t: FINELY_NEAR(s.proximity), 5, reward=reward, discount=0.8)


def steering(actions, target):
    def reward(s, after):
        seen = getattr(after, target(s))
        if after.carrying if target(s) == "battery" else after.delivered:
            return 0
        return -abs(seen.angle) if seen.visible else -1

    return Subtask(
        lambda s, t: ANGLE([getattr(s, target(s)).angle]),
        actions,
        failure=lambda s, t: not getattr(s, target(s)).visible,
        reward=reward,
    )


def composite(features, goal, failure=lambda s: False):
    return Subtask(features, goal=lambda s, t: goal(s), failure=lambda s, t: failure(s))


SUBTASKS = {  # Tables II and III. A delivery shows that the nest was found.
    "root": Subtask(everything),
    "capture": composite(either, lambda s: s.carrying),
    "deliver": composite(either, lambda s: s.delivered, lambda s: not s.carrying),
    "find_battery": composite(searching, lambda s: s.battery.visible, lambda s: s.carrying),
    "capture_battery": composite(
        approaching, lambda s: s.carrying, lambda s: not s.battery.visible
    ),
    "find_nest": composite(
        searching, lambda s: s.nest.visible or s.delivered, lambda s: not s.carrying
    ),
    "return_nest": composite(
        approaching, lambda s: s.delivered, lambda s: not s.carrying or not s.nest.visible
    ),
    "avoid": exploring(),
    "wander": exploring(),
    "battery": steering(5, lambda s: "battery"),
    "nest": steering(5, lambda s: "nest"),
    "rotate": steering(4, lambda s: "battery" if s.battery.visible else "nest"),
}


@pytest.fixture(scope="module")
def model():
    task = make_task(SMALL_ARENA)
    return Model(replace(task, environment=replace(task.environment, step_limit=STEP_LIMIT)))


@pytest.mark.parametrize("mode", MODES)
def test_every_update_and_choice_is_that_of_the_recursion(model, mode):
    """First everything learns. Then the skills are frozen, and the composites go on."""
    graph, record = model.graph, Recorder(model, mode, ticks=300)
    named = [*model.task.hierarchies.values(), {"root": ["battery", "nest"]}]
    random = random_masks(graph, np.random.default_rng(0), 4, (0.4, 0.8))
    masks = np.array([*map(graph.mask, named), *random])
    references = [RecursiveMaxQ(SUBTASKS, {}, graph.hierarchy(m), STEP_LIMIT) for m in masks]
    learners = [model.newborn(jax.random.key(0), 1.0)] * len(masks)
    for seed, frozen in enumerate([(), graph.leaves]):
        rates = make_rates(model, LEARNING, frozen)
        recordings = record(masks, [rates] * len(masks), learners, seed)
        for reference, recording in zip(references, recordings, strict=True):
            follow(model, reference, rates, recording, probes=6)
        learners = [learner for learner, _, _ in recordings]

    events = sum((reference.events for reference in references), Counter())
    assert set(events) >= {
        *("depth 1", "depth 2", "depth 3", "goal", "non-goal end", "Boltzmann explores"),
        *("ε-greedy explores", "terminated", "timed out", "non-functional"),
        "time limit cuts a child short",
    }
    learned = {name for reference in references for _, name, _ in reference.weights}
    assert learned == set(graph.names)
