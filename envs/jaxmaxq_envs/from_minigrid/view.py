"""Events and inputs, from the agent's own observation and its past alone."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq import Discrete, Sum
from jaxmaxq_envs.from_minigrid import codes as c
from jaxmaxq_envs.from_minigrid.codes import ME, VIEW
from jaxmaxq_envs.nearest import Nearest

KINDS = ["target", "key", "ball", "box", "goal", "locked_door", "closed_door", "open_door"]
"""The target is what the mission names. If it can be carried, it counts as nothing else."""

FREE, WALL, LAVA = range(len(KINDS), len(KINDS) + 3)  # what else can be ahead
OPEN_DOOR = KINDS.index("open_door")
HELD = ["key", "ball", "box"]
FRONT = ME[0], ME[1] - 1

_nearest = Nearest((VIEW, VIEW), ME)


class View(NamedTuple):
    nearest: Array  # [KINDS] its cell of the image, or `Nearest.none`
    ahead: Array  # one of the KINDS, or FREE, WALL or LAVA
    sides: Array  # 2 if the agent could walk to its left, plus 1 if to its right
    holding: Array  # 0, or one plus a place in HELD
    key_fits: Array  # a locked door is in view, and it holds its key
    direction: Array
    faces_lock: Array
    had: Array  # [HELD] whether it has held one in this trial
    unlocked: Array  # whether it has unlocked a door in this trial


def features(observation: dict[str, Array], last: View | None) -> View:
    kind, color, state = jnp.moveaxis(observation["image"].astype(jnp.int32), -1, 0)
    mission = observation["mission"]
    is_target = (kind == mission[0]) & (color == mission[1]) & (kind != c.UNSEEN)
    is_locked, is_open = ((kind == c.DOOR) & (state == x) for x in (c.LOCKED, c.OPEN))
    loose = [(kind == x) & ~is_target for x in (c.KEY, c.BALL, c.BOX)]
    doors = is_locked, (kind == c.DOOR) & (state == c.CLOSED), is_open
    found = jnp.stack([is_target, *loose, kind == c.GOAL, *doors])
    is_free = (kind == c.EMPTY) | (kind == c.FLOOR) | is_open
    others = jnp.where(is_free[FRONT], FREE, jnp.where(kind[FRONT] == c.LAVA, LAVA, WALL))
    ahead = jnp.where(found[:, *FRONT], np.arange(len(KINDS)), others).min().astype(jnp.int32)
    held = kind[ME] == np.array([c.KEY, c.BALL, c.BOX])
    had, unlocked = held, jnp.bool_(False)
    if last is not None:
        has_turned = observation["direction"] != last.direction
        opens = last.faces_lock & is_open[FRONT] & ~has_turned
        had, unlocked = held | last.had, opens | last.unlocked
    return View(
        nearest=_nearest(found),
        ahead=ahead,
        sides=jnp.int32(2 * is_free[ME[0] - 1, ME[1]] + is_free[ME[0] + 1, ME[1]]),
        holding=jnp.where(held.any(), kind[ME] - c.KEY + 1, 0),
        key_fits=held[0] & (is_locked & (color == color[ME])).any(),
        direction=jnp.int32(observation["direction"]),
        faces_lock=is_locked[FRONT],
        had=had,
        unlocked=unlocked,
    )


EVENTS = {
    **{f"{x}_visible": lambda o, k=k: o.nearest[k] != _nearest.none for k, x in enumerate(KINDS)},
    **{f"{x}_ahead": lambda o, k=k: o.ahead == k for k, x in enumerate(KINDS)},
    **{f"has_{x}": lambda o, k=k: o.holding == k + 1 for k, x in enumerate(HELD)},
    **{f"had_{x}": lambda o, k=k: o.had[k] for k, x in enumerate(HELD)},
    "unlocked": lambda o: o.unlocked,
}
INPUTS = [
    *(Discrete(x, lambda o, k=k: o.nearest[k], _nearest.none + 1) for k, x in enumerate(KINDS)),
    Discrete("ahead", lambda o: o.ahead, LAVA + 1),
    Discrete("blocked", lambda o: (o.ahead != FREE) & (o.ahead != OPEN_DOOR), 2),
    Discrete("sides", lambda o: o.sides, 4),
    Discrete("holding", lambda o: o.holding, len(HELD) + 1),
    Discrete("key_fits", lambda o: o.key_fits, 2),
    *(Discrete(x, EVENTS[x], 2) for x in ["had_key", "had_ball", "had_box", "unlocked"]),
]
APPROXIMATOR = Sum(
    [
        *([kind, "blocked", "holding", "unlocked"] for kind in KINDS),
        ["ahead", "sides", "holding", "key_fits", "unlocked"],
        ["ahead", "holding", "had_key", "had_ball", "had_box", "unlocked"],
    ]
)
