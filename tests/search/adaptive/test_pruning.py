"""A pruned champion plays as the one that was tested."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxmaxq
from jaxmaxq import Action, Composite, Discrete, Environment, Task

SAFE, RISKY, GOAL, TRAP = range(4)
AFTER = np.array([[GOAL, TRAP, SAFE], [TRAP, GOAL, RISKY], [GOAL] * 3, [TRAP] * 3])
REWARDS = np.array([[1, -1, 0], [5, -1, 0], [0, 0, 0], [-20, -20, -20]], np.float32)
WHOLE = {"root": ["errand", "stop"], "errand": ["ahead", "around"]}


def make_task(stops_anywhere):
    """From `RISKY`, the errand would go around the trap, which costs more than to stop at once.
    So it never does. Were it to go ahead instead, it would look worth calling."""

    def reset(params, key):
        state = jax.random.choice(key, jnp.array([SAFE, RISKY if stops_anywhere else SAFE]))
        return state, state

    def step(params, key, state, action):
        after = jnp.asarray(AFTER)[state, action]
        return after, after, jnp.asarray(REWARDS)[state, action], action == 2, False

    seen = [Discrete("state", lambda o: o, 4)]
    ends = {"goal": lambda o: o == GOAL, "failure": lambda o: o == TRAP}
    subtasks = [
        Composite("root", inputs=seen),
        Composite("errand", parents=["root"], inputs=seen, **ends),
        Action("ahead", 0, parents=["errand"]),
        Action("around", 1, parents=["errand"]),
        Action("stop", 2, parents=["root"], active=lambda o: (o >= GOAL) | stops_anywhere),
    ]
    return Task(Environment(reset, step, 10), subtasks)


def champion(stops_anywhere):
    settings = {"population": 1, "initial": [WHOLE], "max_env_steps": 40_000}
    return jaxmaxq.evolve(make_task(stops_anywhere), evolution=settings, progress=False).best


def test_an_edge_that_is_never_taken_stays_if_a_caller_chooses_by_its_value():
    best = champion(stops_anywhere=True)
    assert best.heldout_return == pytest.approx(0.5, abs=0.2)
    assert best.hierarchy == WHOLE


def test_it_goes_if_the_caller_has_no_choice():
    best = champion(stops_anywhere=False)
    assert best.heldout_return == pytest.approx(1)
    assert not any("around" in children for children in best.hierarchy.values())
