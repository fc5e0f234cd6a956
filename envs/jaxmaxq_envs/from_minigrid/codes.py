"""MiniGrid's numbers for objects, colours and actions, and its observation as arrays."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from jaxmaxq import UserError

UNSEEN, EMPTY, WALL, FLOOR, DOOR, KEY, BALL, BOX, GOAL, LAVA = range(10)
OPEN, CLOSED, LOCKED = range(3)
COLORS = ["red", "green", "blue", "purple", "yellow", "grey"]
OBJECTS = {"door": DOOR, "key": KEY, "ball": BALL, "box": BOX}

ACTIONS = ["left", "right", "forward", "pickup", "drop", "toggle", "done"]
LEFT, RIGHT, FORWARD, PICKUP, DROP, TOGGLE, DONE = range(len(ACTIONS))

VIEW = 7
ME = VIEW // 2, VIEW - 1
"""The agent's place in its image, which shows there what it carries. It faces toward y = 0."""

EXAMPLE = {
    "image": np.zeros((VIEW, VIEW, 3), np.uint8),
    "direction": np.int32(0),
    "mission": np.zeros(2, np.int32),
}


def encode(observation: Any) -> dict[str, Any]:
    if not isinstance(observation, Mapping) or not EXAMPLE.keys() <= observation.keys():
        raise UserError("Expected MiniGrid's own observation: its image, direction and mission.")
    mission = observation["mission"]
    return {
        "image": observation["image"],
        "direction": observation["direction"],
        "mission": target_of(mission) if isinstance(mission, str) else mission,
    }


@lru_cache(maxsize=4096)
def target_of(mission: str) -> np.ndarray:
    """The type and the colour of the first object that it names by both, or else zeros."""
    named = re.search(f"({'|'.join(COLORS)}) ({'|'.join(OBJECTS)})", mission)
    return np.array([OBJECTS[named[2]], COLORS.index(named[1])] if named else [0, 0], np.int32)
