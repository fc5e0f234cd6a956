"""A corridor whose subtasks have names that look like markup, a formula and mathematics.

The walker fetches a key from the left end, and leaves by the right end.
"""

from dataclasses import replace
from functools import cache

import jax
import jax.numpy as jnp

from jaxmaxq import Action, Box, Circle, Composite, Discrete, Environment, Label, Task

LENGTH = 6
WALK, LEFT, RIGHT = "</script><b>x", "=1+1", '$right_$ "\\'
FAR = f"{WALK}(far)"
BY_HAND = {"root": [FAR], WALK: [LEFT, RIGHT]}


def reset(params, key):
    return (jnp.array([jax.random.randint(key, (), 3, 5), 0]),) * 2


def step(params, key, state, action):
    cell = jnp.clip(state[0] + action, 0, LENGTH - 1)
    state = jnp.array([cell, state[1] | (cell == 0)])
    return state, state, -1.0, (cell == LENGTH - 1) & (state[1] == 1)


def draw(params, state):
    yield from (Box(cell, 0, color="silver") for cell in range(LENGTH))
    yield Label(2, 1, WALK)
    yield Circle(state[0], 0, color="red", trail=True)


@cache  # so that the tests compile it once
def make_task():
    cell, key = Discrete("cell", lambda o: o[0], LENGTH), Discrete("key", lambda o: o[1], 2)
    subtasks = [
        Composite("root", inputs=[cell, key], edge_inputs={FAR: [key]}),
        Composite(
            WALK,
            parents=["root"],
            arguments=2,
            bindings={"far": lambda o: (o[0] < 3).astype(int)},  # it changes on the way there
            goal=lambda o, end: o[0] == end * (LENGTH - 1),
            inputs=[cell, Discrete("end", lambda o, end: end, 2)],
        ),
        Action(LEFT, -1, parents=["root", WALK]),
        Action(RIGHT, 1, parents=["root", WALK], active=lambda o: o[0] < LENGTH - 1),
    ]
    defaults = {
        "learning": {"gamma": 1.0, "alpha": 1.0, "leaf_alpha": 1.0},
        "evolution": {"population": 6, "generations": 4, "stop_when_converged": False},
        "evaluation": {"repeats": 2, "greedy": True},
    }
    environment = Environment(reset, step, step_limit=30, draw=draw)
    return Task(environment, subtasks, defaults=defaults)


def drawn_by(result, function):
    """The result as if its environment drew with another function. Nothing compiles again."""
    setup = result.champions.setup
    task = replace(setup.task, environment=replace(setup.task.environment, draw=function))
    other = replace(setup, task=task)
    vars(other)["model"] = setup.model
    return replace(result, champions=result.champions._replace(setup=other))
