"""An anchor is the individual that was born as one."""

import numpy as np
import pytest
import random_mdps

from jaxmaxq import Evolution
from jaxmaxq.search.generation import Past
from jaxmaxq.search.records import Records

MDP = next(x for x in map(random_mdps.draw, range(100)) if x.regions is None)
TASK = random_mdps.as_task(MDP)
ANCHORS = 3  # a lone root, with each discount


@pytest.mark.parametrize("given", [0, 2])
def test_anchors_race_on_though_others_with_their_hierarchy_are_older_and_better(given):
    flat = TASK.graph.flat()
    evolution = Evolution(TASK, evolution={"generations": 6, "initial": [flat] * given})
    is_anchor = np.isin(np.arange(16), given + np.arange(ANCHORS))
    while not evolution.done:
        proposal = evolution.ask()
        if evolution.standing.generation == 0:
            proposal.masks[:] = TASK.graph.mask(flat)
            proposal.allowance[0, ~is_anchor] *= 3
        else:
            lives = proposal.survivors(evolution.latest.masks) & (proposal.allowance >= 1000)
            is_anchor = (is_anchor[proposal.parent] & lives)[0]
            assert is_anchor.sum() >= ANCHORS
        evolution.evaluate(proposal)
        evolution.tell(-1000.0 * is_anchor[None], np.ones((1, 16)))


def test_first_places_are_those_of_a_walk_back_through_the_records():
    rng, generations = np.random.default_rng(0), np.array([0, 1, 2, 7, 8, 9, 16])
    records = Records.empty(len(generations), 16, population=6, width=1, slots=1)
    records.parent[:] = rng.integers(6, size=records.parent.shape)
    records.env_steps[:] = 10
    records.age[:] = rng.choice([10, 25], records.age.shape, p=[0.1, 0.9])

    def walk(run, place):
        for generation in range(generations[run] - 1, 0, -1):
            if records.age[run, generation, place] == 10:
                return -1
            place = records.parent[run, generation, place]
        return place

    for rows in (np.arange(7), np.array([0]), np.array([2, 4])):
        past = Past([], generations[rows], None, None, None, records, rows)
        assert past.first_places().tolist() == [[walk(k, x) for x in range(6)] for k in rows]
