"""One task over several worlds."""

from dataclasses import replace

import depot
import jax
import numpy as np
import pytest
from depot import World

import jaxmaxq
from jaxmaxq import UserError, generalist

pytestmark = pytest.mark.xdist_group("depot")

PLAIN = depot.designed(lessons=1)
TASK = generalist(PLAIN, [World(door=door, slip=0.0, cost=10.0**door) for door in (2, 3, 4)])
KEYS = jax.random.split(jax.random.key(0), 600)


def test_each_world_is_met_equally_often_and_tells_nothing_about_the_start():
    environment = TASK.environment
    visits, views = jax.jit(jax.vmap(environment.reset, (None, 0)))(environment.params, KEYS)
    counts = np.bincount(2 * visits.world + views.shelf)
    assert len(counts) == 6 and (abs(counts - 100) < 35).all()
    steps = jax.jit(jax.vmap(environment.step, (None, None, 0, None)))
    rewards = steps(environment.params, np.ones(1), visits, 1).reward
    np.testing.assert_array_equal(rewards, -(10 ** (2 + visits.world)))


def test_a_trial_goes_on_from_the_last_only_in_the_same_world():
    def restart(world, key, view):
        return (view._replace(cell=world.door),) * 2

    task = replace(PLAIN, environment=replace(PLAIN.environment, restart=restart))
    environment = generalist(task, [World(door=3), World(door=4)]).environment
    last, _ = environment.reset(environment.params, KEYS[0])
    restarts = jax.jit(jax.vmap(environment.restart, (None, 0, None)))
    visits, views = restarts(environment.params, KEYS, last)
    assert set(visits.world.tolist()) == {0, 1}
    np.testing.assert_array_equal(
        views.cell, np.where(visits.world == last.world, 3 + last.world, 2)
    )


def test_a_state_is_drawn_in_its_own_world():
    def draw(world, view):
        return world.door, view.cell

    task = replace(PLAIN, environment=replace(PLAIN.environment, draw=draw))
    environment = generalist(task, [World(door=3), World(door=4)]).environment
    visit, _ = jax.jit(environment.reset)(environment.params, KEYS[0])
    drawn = [environment.draw(environment.params, visit._replace(world=k)) for k in (0, 1)]
    assert drawn == [(3, 2), (4, 2)]


def test_it_trains_in_all_worlds_with_the_skills_of_the_plain_task():
    settings = {"hierarchy": depot.SKILLED, "evolution": {"generations": 1, "trials": 400}}
    general, plain = (depot.evolve(task, **settings) for task in (TASK, PLAIN))
    own, theirs = (
        x.champions.learners.weights[PLAIN.graph.slot("onward")] for x in (general, plain)
    )
    np.testing.assert_array_equal(own.shaped, theirs.shaped)
    assert np.any(own.shaped)
    # There and back to cell 2 takes 3 steps on average.
    assert general.best.heldout_steps == pytest.approx(4, abs=0.3)
    assert general.best.heldout_return == pytest.approx(-(300 + 4000 + 50_000) / 3, rel=0.2)


@pytest.mark.parametrize("worlds", [[], [World(door=np.zeros(2))], [4], [World(), None]])
def test_worlds_of_another_shape_are_refused(worlds):
    with pytest.raises(UserError, match="in the params' shape"):
        generalist(PLAIN, worlds)


def test_a_list_of_arenas_makes_a_foraging_generalist():
    from jaxmaxq_envs.cyber_rodent import make_task

    both = make_task(["e1", "e3"]).environment.params
    for k, arena in enumerate(["e1", "e3"]):
        own = jax.tree.map(lambda x, k=k: x[k], both.params)
        jax.tree.map(np.testing.assert_array_equal, own, make_task(arena).environment.params)
    with pytest.raises(UserError, match="at least one arena"):
        jaxmaxq.evolve({"name": "cyber_rodent", "arena": []})
