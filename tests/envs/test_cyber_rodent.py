"""The robot against worked numbers and plain geometry, and its subtasks against the paper."""

import math
from functools import cache
from itertools import product

import jax
import numpy as np
import pytest
from jaxmaxq_envs.cyber_rodent import make_task, robot
from jaxmaxq_envs.cyber_rodent.arena import load_arena
from jaxmaxq_envs.cyber_rodent.robot import Observation, Sighting, State
from pytest import approx

import jaxmaxq
from jaxmaxq.compute import bitsets
from jaxmaxq.model.model import Model

pytestmark = pytest.mark.xdist_group("foraging")

CALM = np.full(robot.UNIFORMS, 0.5, np.float32)  # no noise
STRIDE = 0.3 * 0.125  # metres in one step at top speed
STEP = jax.jit(robot.step)


def arena(name):
    return load_arena(name).arrays(16, 3)


def drive(name, x, y, degrees, wheels=(0, 0), carrying=False):
    state = State(*np.float32([x, y, math.radians(degrees)]), np.bool_(carrying))
    return jax.device_get(STEP(arena(name), CALM, state, np.float32(wheels)))


@pytest.mark.parametrize(
    ("degrees", "wheels", "travel", "turn"),
    [
        (90, (1, 1), 0.0375, 0),
        (0, (-0.4, -0.4), -0.015, 0),
        (0, (-0.5, 0.5), 0, 0.28846),  # 0.3 m/s across a base of 0.13 m, for 0.125 s
        (30, (0.8, 0.2), 0.01875, -0.17308),
        (175, (-0.5, 0.5), 0, 0.28846 - math.tau),
    ],
)
def test_the_wheels_turn_the_robot_and_then_move_it(degrees, wheels, travel, turn):
    state, seen, reward, terminated, _ = drive("e1", 1, 1, degrees, wheels)
    heading = math.radians(degrees) + turn
    pose = 1 + travel * math.cos(heading), 1 + travel * math.sin(heading), heading
    assert state[:3] == approx(pose, abs=1e-5)
    assert (seen.progress, reward, terminated) == (approx(travel / STRIDE, abs=1e-4), -1, False)


def test_proximity_spans_7_to_50_cm_from_the_bodys_edge():
    # A wall 0.365 m ahead of the centre is 0.4215 m away at ±30°, and out of range at ±60°.
    proximity = drive("e1", 2.135, 1, 0).observation.proximity
    assert proximity == approx([1, 0.2626, 0, 0.2626, 1], abs=1e-4)
    assert [drive("e1", x, 1, 0).observation.too_close for x in (2.349, 2.351)] == [False, True]


def test_the_view_is_60_degrees_to_each_side():
    sightings = [drive("e1", 1.15, 2.15, d).observation.battery for d in (-61, -30, 59, 61, 180)]
    distance = 1 / 1.77 - 1
    expected = [(0, 0, 0), (1, 0.5, distance), (1, -59 / 60, distance), (0, 0, 0), (0, 0, 0)]
    np.testing.assert_allclose(np.array(sightings, float), expected, atol=1e-4)


def crossing(start, direction, wall):
    """How many times `direction` lies between `start` and a wall."""
    a, b = wall.reshape(2, 2)
    along_ray, along_wall = np.linalg.solve(np.transpose([direction, a - b]), a - start)
    return along_ray if along_ray > 0 and 0 <= along_wall <= 1 else np.inf


def plain_sighting(walls, place, heading, targets):
    for offset in sorted(np.array(targets) - place, key=np.linalg.norm):
        angle = math.degrees(math.remainder(math.atan2(offset[1], offset[0]) - heading, math.tau))
        if abs(angle) <= 60 and min(crossing(place, offset, wall) for wall in walls) >= 1:
            return 1, angle / 60, min(np.linalg.norm(offset) / 1.77 - 1, 1)
    return 0, 0, 0


@pytest.mark.parametrize("name", ["e2", "e3"])
def test_the_senses_agree_with_plain_geometry(name):
    layout, hidden = load_arena(name), 0
    for pose in np.random.default_rng(0).uniform([0.1, 0.1, -180], [2.4, 2.4, 180], (100, 3)):
        state, seen, *_ = drive(name, *pose)
        place, walls = np.array(state[:2], float), layout.segments
        angles = state.heading + np.radians([-60, -30, 0, 30, 60])
        rays = np.transpose([np.cos(angles), np.sin(angles)])
        gaps = np.array([min(crossing(place, ray, wall) for wall in walls) for ray in rays]) - 0.08
        assert seen.proximity == approx(np.interp(gaps, [0.07, 0.5], [-1, 1]), abs=1e-3)
        assert seen.too_close == (gaps.min() < 0.07)
        for sighting, targets in [
            (seen.battery, np.zeros((0, 2)) if state.carrying else layout.batteries),
            (seen.nest, [layout.nest.center]),
        ]:
            expected = plain_sighting(walls, place, state.heading, targets)
            assert np.array(sighting, float) == approx(expected, abs=1e-3)
            hidden += expected != plain_sighting(walls[:4], place, state.heading, targets)
    assert hidden > 10


def test_noise_is_independent_and_fills_the_papers_ranges():
    def spread(*pose):
        state = State(*np.float32(pose), np.bool_(False))
        return jax.vmap(STEP, (None, 0, None, None))(room, uniforms, state, np.zeros(2, np.float32))

    narrow = {"size": [0.7, 0.7], "nest": {"center": [0.6, 0.3], "radius": 0.05}}
    room = arena(narrow | {"batteries": [[0.6, 0.4]]})
    uniforms = np.random.default_rng(0).random((2000, robot.UNIFORMS), np.float32)
    state, seen, *_ = spread(0.35, 0.35, 0)
    ahead, turn = seen.progress, state.heading * 0.13 / STRIDE / 2
    exact = jax.vmap(STEP, (None, None, 0, None))(room, CALM, state, np.zeros(2, np.float32))[1]
    readings, truths = (
        np.array([*x.proximity.T, *x.battery[1:], *x.nest[1:]]) for x in (seen, exact)
    )
    noise = np.vstack([ahead - turn, ahead + turn, readings - truths])
    widths = np.array([0.2] * 2 + [0.1] * 5 + [0.05, 0.1] * 2)
    assert (noise.min(1), noise.max(1)) == (approx(-widths, rel=0.01), approx(widths, rel=0.01))
    assert np.abs(np.corrcoef(noise) - np.eye(len(noise))).max() < 0.1


def test_the_robot_slides_along_a_wall():
    state, seen, *_ = drive("e1", 2.42, 1, 45, (1, 1))
    assert (state.x, state.y) == approx((2.42, 1 + STRIDE * 0.5**0.5), abs=1e-5)
    assert seen.progress == approx(0.5, abs=1e-3)


@pytest.mark.parametrize("name", ["e2", "e3"])
def test_the_robot_never_enters_or_passes_a_wall(name):
    def step(state, random):
        state = robot.step(params, random[0], state, random[1]).state
        return state, (state.x, state.y)

    rng, params, steps = np.random.default_rng(0), arena(name), 40_000
    wheels = np.repeat(rng.uniform(0.5, 1, (steps // 20, 2)), 20, axis=0).astype(np.float32)
    random = rng.random((steps, robot.UNIFORMS), np.float32), wheels
    path = np.transpose(jax.lax.scan(step, drive(name, 1.25, 1.25, 0).state, random)[1])
    for wall in load_arena(name).segments:  # each is parallel to an axis
        low, high = np.sort(wall.reshape(2, 2), axis=0)
        assert np.linalg.norm(path - np.clip(path, low, high), axis=1).min() == approx(
            0.08, abs=3e-3
        )
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < 0.08


def test_the_head_captures_a_battery_which_then_cannot_be_seen():
    # The head is 0.06 m ahead of the centre, and the battery's radius is 0.06 m.
    missed, caught = (drive("e3", x, 2.2, 0).observation for x in (2.079, 2.081))
    assert (missed.carrying, missed.battery.visible) == (False, True)
    assert (caught.carrying, caught.battery.visible) == (True, False)
    assert not drive("e3", 2.1, 2.2, 180).state.carrying
    assert not drive("e3", 1, 2.2, 180, carrying=True).observation.battery.visible


@pytest.mark.parametrize(
    ("x", "carrying", "delivered"), [(0.659, True, True), (0.661, True, False), (0.5, False, False)]
)
def test_a_trial_ends_when_the_head_brings_a_battery_into_the_nest(x, carrying, delivered):
    result = drive("e1", x, 0.35, 180, carrying=carrying)
    assert result.terminated == result.observation.delivered == delivered


def test_a_trial_starts_where_the_last_delivered_or_else_in_the_nest_facing_anywhere():
    environment, keys = make_task("e1").environment, jax.random.split(jax.random.key(0), 400)
    last = drive("e1", 0.6, 0.4, 60, carrying=True).state
    state, seen = jax.jit(environment.restart)(environment.params, keys[0], last)
    assert state == last._replace(carrying=False)
    assert (seen.carrying, seen.delivered, seen.battery.visible) == (False, False, True)
    state, _ = jax.jit(jax.vmap(environment.reset, (None, 0)))(environment.params, keys)
    np.testing.assert_allclose([state.x, state.y], 0.35)
    np.testing.assert_allclose(np.sort(state.heading), np.linspace(-np.pi, np.pi, 400), atol=0.5)


SITUATIONS = [  # carrying, battery in view, nest in view, delivered
    *((0, b, n, 0) for b, n in product([0, 1], repeat=2)),
    *((1, 0, n, d) for n, d in product([0, 1], repeat=2)),
]
# In each situation: active (.), a goal (G), or a non-goal terminal state (N).
ENDINGS = {
    "capture": "....GGGG",
    "deliver": "NNNN.G.G",
    "find_battery": "..GGNNNN",
    "capture_battery": "NN..GGGG",
    "find_nest": "NGNG.GGG",  # a delivery shows that the nest was found
    "return_nest": "NNNNNG.G",
    "avoid": "........",
    "wander": "........",
    "battery": "NN..NNNN",
    "nest": "N.N.NN..",
    "rotate": "N...NN..",
}


@cache
def foraging_model():
    return Model(make_task())


@pytest.mark.parametrize("name", ENDINGS)
def test_subtasks_end_as_in_tables_2_and_3(name):
    model, found = foraging_model(), ""
    node, mask = model.graph.slot(name), np.zeros(model.graph.width, bool)
    for carrying, battery, nest, delivered in np.array(SITUATIONS, bool):
        sightings = Sighting(battery, 0, 0), Sighting(nest, 0, 0)
        seen = Observation(np.ones(5), False, *sightings, carrying, delivered, 0)
        reading = model.read(model.packing.pack(seen), model.sight(mask))
        at_goal = bitsets.contains(reading.at_goal, node)
        found += "." if bitsets.contains(reading.active, node) else "G" if at_goal else "N"
    assert found == ENDINGS[name]


def test_the_reference_hierarchy_scores_as_in_the_scalar_baseline():
    """242 steps is the mean over 24 seeds in e1, from benchmarks/baseline/run.py."""
    settings = {"evolution": {"generations": 0}, "evaluation": {"repeats": 4}}
    result = jaxmaxq.evolve(hierarchy="reference", runs=12, progress=False, **settings)
    assert np.mean([run.heldout_steps for run in result.runs]) == approx(242, rel=0.15)


@pytest.mark.parametrize("options", [{"arena": "e3"}, {"arena": ["e1", "e3"], "discover": True}])
def test_foraging_passes_the_checks_that_training_skips_for_it(options):
    task = make_task(**options)
    assert task.checked
    jaxmaxq.check_task(task)
