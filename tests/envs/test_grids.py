"""The grid worlds, against value iteration on rules that are written here a second time."""

import numpy as np
import pytest
from exact import merged, optimal_values, outcomes_of, values_of
from jaxmaxq_envs import key_door
from jaxmaxq_envs.rooms import make_four_rooms, make_two_rooms

import jaxmaxq

pytestmark = pytest.mark.xdist_group("four_rooms")

WAYS = [(-1, 0), (1, 0), (0, 1), (0, -1)]


def two_rooms():
    def outcome(row, column, down, right):
        to = min(max(row + down, 0), 6), min(column + right, 5)
        to = (row, column) if (column, to[1]) == (3, 4) and row not in (1, 5) else to
        return [(1, 6 * to[0] + to[1], -1, to == (0, 5))]

    return {
        6 * row + column: {k: outcome(row, column, *way) for k, way in enumerate(WAYS[:3])}
        for row, column in np.ndindex(7, 6)
        if (row, column) != (0, 5)
    }


def four_rooms():
    walls = {(row, 6) for row in range(13)} | {(6, c) for c in range(6)}
    walls |= {(7, c) for c in range(6, 13)}
    walls -= {(3, 6), (6, 2), (7, 9), (10, 6)}
    cells = [(r, c) for r in range(1, 12) for c in range(1, 12) if (r, c) not in walls]

    def outcomes(cell, action):
        for k, (down, right) in enumerate(WAYS):
            to = cell[0] + down, cell[1] + right
            to = to if to in cells else cell
            yield 2 / 3 if k == action else 1 / 9, cells.index(to), -1, to == (9, 9)

    assert len(cells) == 104
    return {
        state: {action: list(outcomes(cell, action)) for action in range(4)}
        for state, cell in enumerate(cells)
        if cell != (9, 9)
    }


@pytest.mark.parametrize(
    ("make", "rules", "actions"), [(make_two_rooms, two_rooms, 3), (make_four_rooms, four_rooms, 4)]
)
def test_rooms_follow_their_rules(make, rules, actions):
    expected = rules()
    found = outcomes_of(make().environment, list(expected), actions, 9)
    for state, action in ((state, action) for state in expected for action in range(actions)):
        assert found[state][action] == pytest.approx(merged(expected[state][action]))


def two_rooms_losses(task, **settings):
    policy = jaxmaxq.evolve(task, hierarchy="dietterich", progress=False, **settings).policy()
    best, own = optimal_values(two_rooms()), values_of(policy, two_rooms())
    return np.array([best.get(k, 0) - own.get(k, 0) for k in range(42)]).reshape(7, 6)


def test_exit_takes_the_nearest_door_and_so_loses_two_from_row_four():
    losses = two_rooms_losses(make_two_rooms(pseudo_rewards=False))
    assert losses[4, :4].tolist() == [2] * 4
    assert set(losses[3, :4]) <= {0, 4}
    losses[3:5, :4] = 0
    assert not losses.any()


def test_pseudo_rewards_make_every_cell_optimal_but_not_under_maxq_0():
    task = make_two_rooms()
    assert not two_rooms_losses(task).any()
    assert two_rooms_losses(task, learning={"algorithm": "maxq-0"})[4, :4].tolist() == [2] * 4


def test_four_rooms_comes_near_the_optimum_with_its_defaults():
    optimum = np.mean(list(optimal_values(four_rooms()).values()))
    for settings in ({}, {"method": "paper"}, {"hierarchy": "hallways"}):
        returned = jaxmaxq.evolve("four_rooms", progress=False, **settings).best.heldout_return
        assert returned == pytest.approx(optimum, rel=0.05)


def test_a_goal_in_a_wall_is_refused():
    with pytest.raises(jaxmaxq.UserError, match="not a free cell"):
        jaxmaxq.evolve({"name": "four_rooms", "goal": [6, 6]})


def test_key_and_door_is_solved_optimally_by_way_of_the_key():
    grid, stages, task = key_door.GRID, key_door.STAGES, key_door.make_task()
    found = outcomes_of(task.environment, range(key_door.STATES), 4, 1)
    states = {cell * stages + stage for cell in grid.marked(".") for stage in range(3)}
    starts, transitions = sorted(states), {}
    while states:
        actions = found[state := states.pop()]
        transitions[state] = {a: [(1, *outcome) for outcome in actions[a]] for a in range(4)}
        states |= {to for a in actions for to, _, ends in a if not ends} - set(transitions)
    best = optimal_values(transitions)
    # From beside the door: 8 steps to the top left key, 9 to the door, and 9 to the goal.
    assert best[grid.cells.index((2, 6)) * stages] == -(8 + 9 + 9)
    for settings in ({}, {"method": "paper"}, {"hierarchy": "nested"}):
        policy = jaxmaxq.evolve(task, progress=False, **settings).policy()
        for state in starts:
            policy.reset()
            for _ in range(int(-best[state])):
                ((_, state, _, terminated),) = transitions[state][policy.act(state)]
            assert terminated
