"""A small task with every kind of leaf: take the key at one end, and leave at the other."""

from functools import cache

import jax
import jax.numpy as jnp

from jaxmaxq import (
    Action,
    Composite,
    Controller,
    Discrete,
    Environment,
    Lesson,
    Network,
    Skill,
    Task,
)

LENGTH = 6
CELL, KEY = Discrete("cell", lambda o: o["cell"], LENGTH), Discrete("key", lambda o: o["key"], 2)
HIERARCHIES = {
    "learned": {"root": ["fetch", "leave"], "fetch": ["left", "right"], "leave": ["left", "right"]},
    "skilled": {"root": ["fetch", "onward"], "fetch": ["left"]},
    "by_rule": {"root": ["rule"]},
}


def reset(door, key):
    state = {"cell": jax.random.randint(key, (), 2, 4), "key": False}
    return state, state


def step(door, key, state, move):
    cell = jnp.clip(state["cell"] + move, 0, LENGTH - 1)
    state = {"cell": cell, "key": state["key"] | (cell == 0)}
    return state, state, -1, state["key"] & (cell == door)


def make_task(door: int = 5, network: bool = False, lessons: int = 0):
    """The best trial takes 2 or 3 steps to the key, and `door` more."""
    return _task(door, network, lessons)


@cache  # so that each variant is traced once
def _task(door, network, lessons):
    everyone, approximator = ["root", "fetch", "leave"], Network([8]) if network else None
    subtasks = [
        Composite("root", inputs=[CELL, KEY]),
        Composite(
            "fetch",
            parents=["root"],
            goal=lambda o: o["key"],
            inputs=[CELL],
            approximator=approximator,
        ),
        Composite("leave", parents=["root"], failure=lambda o: ~o["key"], inputs=[CELL]),
        Action("left", -1, parents=everyone),
        Action("right", 1, parents=everyone),
        Controller("rule", lambda o: jnp.where(o["key"], 1, -1), parents=["root"]),
        Skill(
            "onward",
            [-1, 1],
            parents=["root"],
            active=lambda o: o["key"],
            reward=lambda before, after: after["cell"] - before["cell"] - 2,
        ),
    ]
    return Task(
        Environment(reset, step, step_limit=40, params=door),
        subtasks,
        fitness="steps",
        hierarchies=HIERARCHIES,
        pretraining=[Lesson(HIERARCHIES["skilled"], trials=10, beta=1.0)] * lessons,
        defaults={
            "learning": {"gamma": 1.0, "alpha": 0.5},
            "evolution": {"generations": 3, "trials": 30},
            "evaluation": {"greedy": True},
        },
    )
