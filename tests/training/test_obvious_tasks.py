"""Tasks written as a new user would, with no settings but a budget, get the right answer."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import random_mdps

import jaxmaxq
from jaxmaxq import Action, Composite, Continuous, Discrete, Environment, Task, UserError

MOVES = {"north": (-1, 0), "south": (1, 0), "east": (0, 1), "west": (0, -1)}
MILLION = {"max_env_steps": 10**6}


def evolve(task, steps, **settings):
    return jaxmaxq.evolve(task, evolution={"max_env_steps": steps}, progress=False, **settings)


def at(*place):
    return lambda o: (o == jnp.array(place)).all()


def line(rule, start, cells, limit, **options):
    """`rule(cell)` gives the reward, and whether the trial terminates or is truncated."""

    def step(params, key, cell, move):
        cell = jnp.clip(cell + move, 0, cells - 1)
        return cell, cell, *rule(cell)

    root = Composite("root", inputs=[Discrete("cell", lambda o: o, cells)])
    moves = [Action("left", -1, parents=["root"]), Action("right", 1, parents=["root"])]
    environment = Environment(lambda params, key: (jnp.int32(start),) * 2, step, limit)
    return Task(environment, [root, *moves], **options)


@pytest.mark.parametrize(("seed", "budget"), [(1000, {}), (1001, MILLION), (1002, MILLION)])
def test_a_random_mdp_is_solved_and_its_score_is_true(seed, budget):
    mdp = random_mdps.draw(seed)
    result = jaxmaxq.evolve(random_mdps.as_task(mdp), evolution=budget, progress=False)
    verdict = random_mdps.verdict(mdp, result)
    assert verdict.passes, verdict
    assert result.warning is None


def test_a_prize_that_shrinks_with_unseen_time_leaves_no_champion_stuck_at_a_wall():
    """The prize varies by far more than a wasted step costs, and a sum spreads that noise."""
    start = jnp.zeros(2, int)

    def step(params, key, state, move):
        place, time = jnp.clip(state[0] + move, 0, 7), state[1] + 1
        return (place, time), place, at(7, 7)(place) * (1 - time / 300), at(7, 7)(place)

    seen = [Discrete(name, lambda o, k=k: o[k], 8) for k, name in enumerate(["row", "column"])]
    terms = jaxmaxq.Sum([["row"], ["column"], ["row", "column"]])
    moves = [Action(name, x, parents=["root"]) for name, x in (MOVES | {"wait": (0, 0)}).items()]
    room = Environment(lambda params, key: ((start, jnp.int32(0)), start), step, 300)
    task = Task(room, [Composite("root", inputs=seen, approximator=terms), *moves])
    result = evolve(task, 100_000, runs=8, evaluation={"repeats": 1})
    assert max(run.heldout_steps for run in result.runs) <= 16  # the shortest way takes 14


def test_failing_is_no_cheap_way_out_at_any_cost():
    ditch, goal, start = at(2, 0), at(0, 4), jnp.array([3, 0])

    def step(cost, key, place, move):
        place = jnp.where(ditch(place), start, jnp.clip(place + move, 0, 4))
        return place, place, -cost, goal(place)

    seen = [Discrete("cell", lambda o: 5 * o[0] + o[1], 25)]
    subtasks = [
        Composite("root", inputs=seen),
        Composite("walk", parents=["root"], inputs=seen, goal=goal, failure=ditch),
        Action("climb_out", (0, 0), parents=["root"], active=ditch),
        *(Action(name, move, parents=["walk"]) for name, move in MOVES.items()),
    ]
    for cost in (0.0, 1000.0):
        environment = Environment(lambda cost, key: (start, start), step, 100, np.float32(cost))
        best = evolve(Task(environment, subtasks, fitness="steps"), 150_000).best
        assert (best.heldout_steps, best.heldout_return) == (7, -7 * cost)


def test_a_reward_that_no_subtask_can_foretell_is_learned():
    """Reaching the plant pays only with a full can, which `go` does not see."""

    def offset(o, place):
        return place * o["plant"] - o["gardener"]

    def reset(params, key):
        gardener, plant = jax.random.randint(key, (2, 2), 1, 5)
        return ({"gardener": gardener, "plant": plant, "full": jnp.bool_(False)},) * 2

    def step(params, key, o, move):
        o = o | {"gardener": jnp.clip(o["gardener"] + move, 0, 4)}
        o = o | {"full": o["full"] | (offset(o, 0) == 0).all()}
        watered = o["full"] & (offset(o, 1) == 0).all()
        return o, o, 1.0 * watered, watered

    way = Discrete("way", lambda o, place: (offset(o, place) + 4) @ jnp.array([9, 1]), 81)
    go = Composite(
        "go",
        parents=["root"],
        goal=lambda o, place: (offset(o, place) == 0).all(),
        inputs=[way],
        arguments=2,
        bindings={"tap": lambda o: 0, "plant": lambda o: 1},
    )
    root = Composite("root", inputs=[Discrete("full", lambda o: o["full"], 2)])
    moves = [Action(name, move, parents=["root", "go"]) for name, move in MOVES.items()]
    best = evolve(Task(Environment(reset, step, 60), [root, go, *moves]), 300_000).best
    assert best.greedy and best.heldout_return == 1
    assert best.heldout_steps == pytest.approx(10, abs=0.3)  # twice 2 × 2.5


def test_a_far_prize_is_found_though_random_steps_almost_never_get_there():
    """Any step back starts the way anew, and a small prize is one step from the start."""
    plain = line(lambda cell: (1.0 * (cell == 0) + 50 * (cell == 25), cell % 25 == 0), 1, 26, 60)

    def step(params, key, cell, move):
        back = jnp.where(cell == 1, -1, 1 - cell)
        return plain.environment.step(
            params, key, cell, jnp.where((move > 0) == (cell % 3 > 0), 1, back)
        )

    task = replace(plain, environment=replace(plain.environment, step=step))
    assert evolve(task, 300_000).best.heldout_return == 50


def stop_after_a_million(standing):
    if standing.env_steps > 10**6:
        raise TimeoutError


def test_a_truncation_is_no_success_even_if_it_saves_costs():
    task = line(lambda cell: (-1.0, cell == 10, cell == 0), 2, 11, 60, fitness="steps")
    result = evolve(task, 100_000)
    assert (result.best.heldout_steps, result.best.heldout_return) == (8, -8)
    with pytest.raises(TimeoutError):
        jaxmaxq.evolve(task, hierarchy="flat", progress=False, on_generation=stop_after_a_million)
    over_the_edge = evolve(task, 1000, hierarchy={"root": ["left"]}).best
    assert (over_the_edge.heldout_steps, over_the_edge.heldout_return) == (60, -2)


def test_a_trial_that_is_stuck_does_not_take_the_budget():
    limit, plain = 10**12, line(lambda cell: (-1.0, cell == 6), 3, 7, 1)

    def step(params, key, cell, move):
        return plain.environment.step(params, key, cell, move * (cell > 0))

    task = replace(plain, environment=replace(plain.environment, step=step, step_limit=limit))
    result = evolve(task, 300_000)
    assert result.best.heldout_steps == 3
    assert result.best.generations > 5 and result.env_steps < 330_000
    assert result.records()["mean_return"].min() == pytest.approx(-limit)


def test_a_champion_explores_if_it_would_otherwise_be_stuck():
    """It sees nothing, and the second cell swaps left and right."""

    def step(params, key, cell, move):
        cell = jnp.maximum(cell + jnp.where(cell == 1, -move, move), 0)
        return cell, jnp.int32(0), -1.0, cell == 3

    task = line(None, 0, 1, 200)
    result = evolve(replace(task, environment=replace(task.environment, step=step)), 200_000)
    policy, lengths = result.policy(), []
    for _ in range(150):
        policy.reset()
        cell, steps = 0, 0
        while cell < 3 and steps < 200:
            cell, steps = max(cell + policy.act(0) * (-1 if cell == 1 else 1), 0), steps + 1
        lengths.append(steps)
    assert result.best.greedy is False
    assert np.mean(lengths) == pytest.approx(result.best.heldout_steps, rel=0.25)
    assert np.mean(lengths) < 100


def test_a_changed_global_is_seen_by_the_next_call():
    world = {"goal": 0}
    task = line(lambda cell: (-1.0, cell == world["goal"]), 3, 11, 50)
    first, again = evolve(task, 60_000), evolve(task, 60_000)
    world["goal"] = 10
    assert (first.best.heldout_steps, evolve(task, 60_000).best.heldout_steps) == (3, 7)
    assert again.champions.setup.model is first.champions.setup.model


def test_a_reading_out_of_range_is_an_error_whenever_it_comes():
    """Random play gets no further than the middle."""
    task = line(lambda cell: (1.0 * cell, cell == 200), 0, 201, 400)
    inputs = [Discrete("mile", lambda o: o // 50, 8), Continuous("height", lambda o: o / 250)]
    root = Composite("root", inputs=inputs)
    policy = evolve(replace(task, subtasks=[root, *task.subtasks[1:]]), 20_000).policy()
    assert policy.act(199) in (-1, 1)
    with pytest.raises(UserError, match="'mile' of 'root' was -1, and must be from 0 to 7"):
        policy.act(-1)
    with pytest.raises(UserError, match=r"'height' of 'root' reached 1\.2, outside the default"):
        policy.act(300)
    root = Composite("root", inputs=[Discrete("mile", lambda o: o, 150)])
    too_few = replace(task, subtasks=[root, *task.subtasks[1:]])
    jaxmaxq.check_task(too_few)
    with pytest.raises(UserError, match="'mile' of 'root' was 150, and must be from 0 to 149"):
        evolve(too_few, 100_000)


@pytest.mark.parametrize(
    ("reader", "bounds", "fault"),
    [
        (lambda o: 10.0 * o, {}, "'x' of 'root' reached 30, outside the default bounds"),
        (lambda o: 10.0 * o, {"low": 0}, "'x' of 'root' reached 30"),
        (lambda o: o / 1000, {}, "'x' of 'root' stayed between 0 and 0.009"),
    ],
)
def test_bounds_that_nobody_chose_must_fit(reader, bounds, fault):
    task = line(lambda cell: (-1.0, cell == 10), 3, 11, 50)
    root = Composite("root", inputs=[Continuous("x", reader, **bounds)])
    with pytest.raises(UserError, match=fault):
        jaxmaxq.check_task(replace(task, subtasks=[root, *task.subtasks[1:]]))
