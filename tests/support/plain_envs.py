"""Gymnasium environments as people write them."""

import os
import random
import threading
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces


class Ledge(gymnasium.Env):
    """Fetch a key at one end, and leave at the other. It has no step limit, and slips by `random`.

    Once a file named `fault` exists, it raises, hangs or crashes, as that says.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, length=5, render_mode=None):
        self.length, self.render_mode = length, render_mode
        self.action_space = spaces.Discrete(2, start=7)
        self.observation_space = spaces.Dict(
            cell=spaces.Discrete(length, start=-1), key=spaces.Discrete(2), hint=spaces.Text(9)
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.key = 1, 0
        self.fault = Path("fault").read_text() if Path("fault").exists() else ""
        return self.observe(), {}

    def step(self, action):
        assert threading.current_thread() is threading.main_thread()
        if self.fault == "raise":
            raise RuntimeError("the motor is stuck")
        if self.fault == "hang":
            time.sleep(600)
        if self.fault == "crash":
            os._exit(3)
        move = {7: -1, 8: 1}[action] * (random.random() > 0.1)
        self.cell = min(max(self.cell + move, -1), self.length - 2)
        self.key |= self.cell == -1
        return self.observe(), -1.0, bool(self.key and self.cell == self.length - 2), False, {}

    def observe(self):
        return {"cell": self.cell, "key": self.key, "hint": "left"}

    def render(self):
        assert self.render_mode == "rgb_array"
        pixels = np.zeros((8, 8 * self.length, 3), np.uint8)
        pixels[:, 8 * self.cell + 8 : 8 * self.cell + 16] = 255
        return pixels


class Quiz(gymnasium.Env):
    """Each of three answers pays 1, and is told by another kind of space."""

    observation_space = spaces.Tuple(
        [
            spaces.MultiDiscrete([2, 3], start=[5, -1]),
            spaces.Box(-np.inf, np.inf, (1,), np.float64),
            spaces.Box(0, 255, (48, 6, 1), np.uint8),
        ]
    )
    action_space = spaces.MultiDiscrete([2, 2, 2])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.answers = first, second, third = self.np_random.integers(2, size=3)
        image = np.zeros((48, 6, 1), np.uint8)
        image[24 * third : 24 * third + 24, :3] = 200
        height = 5000 + 300 * second + self.np_random.uniform(0, 100, 1)
        self.seen = np.array([5 + first, self.np_random.integers(-1, 2)]), height, image
        return self.seen, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.seen, float((action == self.answers).sum()), True, False, {}


if "Ledge-v0" not in gymnasium.registry:
    gymnasium.register("Ledge-v0", Ledge)
