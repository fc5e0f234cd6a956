"""A tabular task with every awkward case: grab something at the far end, and bring it to cell 0.

It is written twice: for the product, and in plain Python for `recursive_maxq`.
"""

from functools import cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import recursive_maxq
from recursive_maxq import one_hot

from jaxmaxq import Action, Composite, Controller, Discrete, Environment, Skill, Task

STEP_LIMIT = 25
GRAB, RESTARTED = 2, 3
SHUFFLES = [1, -1, 0]


class Place(NamedTuple):
    cell: int
    target: int  # jumps about
    alarm: bool  # rings now and then
    holding: bool
    move: int  # the last action


def alarm_reward(before, after):
    return 0.1 * (after.cell - before.cell) - 0.5 * after.alarm - 0.3


@cache
def make_task(cells=5):
    def reset(params, key):
        cell, target = jax.random.randint(key, (2,), 0, cells)
        place = Place(cell, target, jnp.bool_(False), jnp.bool_(False), jnp.int32(0))
        return place, place

    def restart(params, key, s):
        place = reset(params, key)[0]._replace(target=s.target, move=jnp.int32(RESTARTED))
        return place, place

    def step(params, uniforms, s, move):
        slip, jump, where, alarm, cost = uniforms
        cell = jnp.clip(s.cell + jnp.where((move == GRAB) | (slip < 0.1), 0, move), 0, cells - 1)
        target = jnp.where(jump < 0.2, (where * cells).astype(jnp.int32), s.target)
        place = Place(cell, target, alarm < 0.1, s.holding | (move == GRAB), move)
        # Costs vary, so that no two learned values tie.
        return place, place, -0.1 - 0.3 * cost, s.holding & (cell == 0)

    cell, holding = (
        Discrete("cell", lambda s: s.cell, cells),
        Discrete("holding", lambda s: s.holding, 2),
    )
    goal = Discrete("goal", lambda s, t: t, cells)
    anyone = ["root", "fetch", "bring", "visit", "approach"]
    subtasks = [
        Composite("root", inputs=[cell, holding], edge_inputs={"fetch": [cell], "bring": []}),
        Composite(
            "fetch",
            parents=["root"],
            inputs=[cell],
            goal=lambda s: s.holding,
            failure=lambda s: s.alarm,
        ),
        Composite(
            "bring",
            parents=["root"],
            inputs=[cell],
            failure=lambda s: ~s.holding | (s.alarm & (s.cell > 2)),
            pseudo_reward=lambda s: 0.5 - 0.3 * s.cell,
        ),
        Composite(
            "visit",
            parents=["root", "fetch", "bring"],
            arguments=cells,
            bindings={"target": lambda s: s.target, "home": lambda s: 0},
            inputs=[cell, goal],
            edge_inputs={"left": [cell]},
            goal=lambda s, t: s.cell == t,
            failure=lambda s: s.alarm & s.holding,
        ),
        Composite(
            "approach",
            parents=["fetch", "visit"],
            arguments=cells,
            bindings={"same": lambda s, t: t, "target": lambda s: s.target},
            inputs=[cell, goal],
            goal=lambda s, t: abs(s.cell - t) <= 1,
            pseudo_reward=0,
        ),
        Action(
            "left", -1, parents=anyone, inputs=[cell], active=lambda s: s.cell > 0, discount=0.3
        ),
        Action("right", 1, parents=anyone, inputs=[cell], active=lambda s: s.cell < cells - 1),
        Action("grab", GRAB, parents=anyone[:2], active=lambda s: ~s.holding & (s.cell > 1)),
        Skill(
            "shuffle", SHUFFLES, parents=anyone, inputs=[cell], reward=alarm_reward, discount=0.5
        ),
        Controller(
            "toward",
            lambda s, t: jnp.sign(t - s.cell),
            parents=["visit", "approach"],
            arguments=cells,
            bindings={"same": lambda s, t: t},
            inputs=[goal],
            active=lambda s, t: s.cell != t,
        ),
    ]
    return Task(Environment(reset, step, STEP_LIMIT, restart=restart, uniforms=5), subtasks)


BINDINGS = {
    "visit(target)": lambda s, t: s.target,
    "visit(home)": lambda s, t: 0,
    "approach(same)": lambda s, t: t,
    "approach(target)": lambda s, t: s.target,
    "toward(same)": lambda s, t: t,
}


def plain_subtasks(cells):
    def nothing(s, t):
        return one_hot([0], 1)

    def cell(s, t):
        return one_hot([s.cell], cells)

    def cell_and_goal(s, t):
        return one_hot([s.cell, t], (cells, cells))

    Subtask = recursive_maxq.Subtask
    return {
        "root": Subtask(
            lambda s, t: one_hot([s.cell, s.holding], (cells, 2)),
            child_features={"fetch": cell, "bring": nothing},
        ),
        "fetch": Subtask(cell, goal=lambda s, t: s.holding, failure=lambda s, t: s.alarm),
        "bring": Subtask(
            cell,
            failure=lambda s, t: not s.holding or (s.alarm and s.cell > 2),
            pseudo_reward=lambda s, t: 0.5 - 0.3 * s.cell,
        ),
        "visit": Subtask(
            cell_and_goal,
            child_features={"left": cell},
            goal=lambda s, t: s.cell == t,
            failure=lambda s, t: s.alarm and s.holding,
        ),
        "approach": Subtask(
            cell_and_goal, goal=lambda s, t: abs(s.cell - t) <= 1, pseudo_reward=lambda s, t: 0
        ),
        "left": Subtask(cell, 1, failure=lambda s, t: s.cell == 0, discount=0.3),
        "right": Subtask(cell, 1, failure=lambda s, t: s.cell == cells - 1),
        "grab": Subtask(nothing, 1, failure=lambda s, t: s.holding or s.cell <= 1),
        "shuffle": Subtask(cell, 3, reward=alarm_reward, discount=0.5),
        "toward": Subtask(lambda s, t: one_hot([t], cells), 1, failure=lambda s, t: s.cell == t),
    }
