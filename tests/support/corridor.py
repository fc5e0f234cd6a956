"""The smallest task worth evolving: fetch a key at one end of a corridor, and leave at the other.

The stored runs were made with this file. They resume only while its code stays the same.
"""

from functools import cache

import jax.numpy as jnp

from jaxmaxq import Action, Composite, Discrete, Environment, Network, Task


@cache  # so that the tests compile each variant once
def make_task(length: int = 4, network: bool = False, reward: float = -1.0):
    def reset(params, key):
        return (jnp.array([1, 0]),) * 2

    def step(params, slip, state, action):
        cell = jnp.clip(state[0] + action * (slip[0] > 0.2), 0, length - 1)
        state = jnp.array([cell, state[1] | (cell == 0)])
        return state, state, jnp.float32(reward), (cell == length - 1) & (state[1] == 1)

    inputs = [Discrete("cell", lambda x: x[0], length), Discrete("key", lambda x: x[1], 2)]
    subtasks = [
        Composite("root", inputs=inputs, approximator=Network([4]) if network else None),
        Composite("get_key", parents=["root"], inputs=inputs[:1], goal=lambda x: x[1] == 1),
        Action("left", -1, parents=["root", "get_key"]),
        Action("right", 1, parents=["root", "get_key"]),
    ]
    return Task(
        Environment(reset, step, step_limit=30, uniforms=1),
        subtasks,
        hierarchies={"by_hand": {"root": ["get_key", "right"], "get_key": ["left"]}},
        defaults={
            "evolution": {"population": 6, "generations": 3, "stop_when_converged": False},
            "evaluation": {"repeats": 4},
        },
    )
