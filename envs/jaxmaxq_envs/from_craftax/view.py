"""Events and inputs, from the symbolic observation and its past alone."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq import Discrete, Sum
from jaxmaxq_envs.nearest import Nearest

SHAPE, ME = (7, 9), (3, 4)
CHANNELS = [
    "invalid",
    "border",
    "grass",
    "water",
    "stone",
    "tree",
    "wood",
    "path",
    "coal",
    "iron",
    "diamond",
    "table",
    "furnace",
    "sand",
    "lava",
    "plant",
    "ripe_plant",
    "zombie",
    "cow",
    "skeleton",
    "arrow",
]
ITEMS = [
    "wood",
    "stone",
    "coal",
    "iron",
    "diamond",
    "sapling",
    "wood_pickaxe",
    "stone_pickaxe",
    "iron_pickaxe",
    "wood_sword",
    "stone_sword",
    "iron_sword",
]
HEALTH, FOOD, DRINK, ENERGY = range(4)
FACED = np.array([(0, -1), (0, 1), (-1, 0), (1, 0)]) + ME

STATIONS = ["table", "furnace"]
SOUGHT = ["tree", "stone", "water", "coal", "iron", "diamond", "cow", "zombie", "skeleton"]
LOW = 4  # of 9

_nearest = Nearest(SHAPE, ME)


class View(NamedTuple):
    nearest: Array  # [SOUGHT + STATIONS] its cell, or `Nearest.none`
    ahead: Array  # one of the CHANNELS
    facing: Array
    near: Array  # [STATIONS] whether it is close enough to craft at one
    items: Array  # [ITEMS] counts
    vitals: Array  # [4] from 0 to 9
    asleep: Array
    ate: Array  # these three tell of the last step
    drank: Array
    spent: Array  # [ITEMS]


def parts(observation: Any) -> tuple[Any, ...]:
    """The cells [*SHAPE, CHANNELS], and then the items, vitals, direction and whether it sleeps."""
    size = len(CHANNELS) * SHAPE[0] * SHAPE[1]
    cells, rest = observation[:size].reshape(*SHAPE, -1) > 0, observation[size:]
    counts = (10 * rest[:16]).round().astype(np.int32)
    return cells, counts[:12], counts[12:], rest[16:20] > 0, rest[21] > 0


def features(observation: Array, last: View | None) -> View:
    cells, items, vitals, facing, asleep = parts(observation)
    found = jnp.stack([cells[..., CHANNELS.index(x)] for x in (*SOUGHT, *STATIONS)])
    faced = jnp.stack([cells[row, column] for row, column in FACED]) & facing[:, None]
    around = found[len(SOUGHT) :, ME[0] - 1 : ME[0] + 2, ME[1] - 1 : ME[1] + 2]
    had, felt = (items, vitals) if last is None else (last.items, last.vitals)
    return View(
        nearest=_nearest(found),
        ahead=(faced * np.arange(len(CHANNELS), dtype=np.int32)).max(),  # a mob hides its block
        facing=(facing * np.arange(4, dtype=np.int32)).max(),
        near=around.any((1, 2)),
        items=items,
        vitals=vitals,
        asleep=asleep,
        ate=vitals[FOOD] > felt[FOOD],
        drank=vitals[DRINK] > felt[DRINK],
        spent=items < had,
    )


def _count(item: str, most: int) -> Discrete:
    return Discrete(
        f"{item}_held", lambda o: jnp.clip(o.items[ITEMS.index(item)], 0, most), most + 1
    )


def _best(tool: str) -> Discrete:
    """0 for none, and up to 3 for one of iron."""
    first = ITEMS.index(f"wood_{tool}")
    return Discrete(tool, lambda o: ((o.items[first : first + 3] > 0) * np.arange(1, 4)).max(), 4)


EVENTS = {
    **{f"has_{x}": lambda o, k=k: o.items[k] > 0 for k, x in enumerate(ITEMS)},
    **{f"near_{x}": lambda o, k=k: o.near[k] for k, x in enumerate(STATIONS)},
    **{f"{x}_ahead": lambda o, x=x: o.ahead == CHANNELS.index(x) for x in SOUGHT},
    **{f"spent_{x}": lambda o, x=x: o.spent[ITEMS.index(x)] for x in ("stone", "sapling")},
    "ate": lambda o: o.ate,
    "drank": lambda o: o.drank,
    "asleep": lambda o: o.asleep,
}
NEEDS = {"hungry": FOOD, "thirsty": DRINK, "tired": ENERGY, "hurt": HEALTH}
INPUTS = [
    *(
        Discrete(x, lambda o, k=k: o.nearest[k], _nearest.none + 1)
        for k, x in enumerate([*SOUGHT, *STATIONS])
    ),
    Discrete("ahead", lambda o: o.ahead, len(CHANNELS)),
    Discrete("facing", lambda o: o.facing, 4),
    *(Discrete(x, EVENTS[x], 2) for x in ("near_table", "near_furnace", "asleep")),
    *(Discrete(x, lambda o, k=k: o.vitals[k] <= LOW, 2) for x, k in NEEDS.items()),
    _count("wood", 3),
    *(_count(item, 1) for item in ("stone", "coal", "iron", "sapling")),
    _best("pickaxe"),
    _best("sword"),
]
APPROXIMATOR = Sum(
    [
        *([kind, "facing", "pickaxe"] for kind in (*SOUGHT, *STATIONS)),
        ["ahead", "wood_held", "stone_held", "sapling_held", "near_table", "pickaxe"],
        ["wood_held", "stone_held", "near_table", "pickaxe", "sword"],
        ["coal_held", "iron_held", "near_table", "near_furnace", "pickaxe", "sword"],
        ["ahead", "asleep", *NEEDS],
    ]
)
