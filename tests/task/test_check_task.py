"""`check_task` explains each fault, and lets sound tasks pass."""

import itertools
import random
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxmaxq
from jaxmaxq import (
    RBF,
    Action,
    Composite,
    Continuous,
    Controller,
    Discrete,
    Environment,
    Lesson,
    Network,
    Skill,
    Table,
    Task,
    UserError,
    check_task,
)

CELL = Discrete("cell", lambda o: o, 5)
ROOT, ON = Composite("root", inputs=[CELL]), Action("on", 1, parents=["root"])
COUNTER, FIXED_KEY = itertools.count(), jax.random.key(1)


def reset(params, key):
    return 0, 0


def step(params, key, state, action):
    return state + action, state + action, -1, state + action >= 4


def task(*more, root=ROOT, reset=reset, step=step, limit=10, params=None, **options):
    return Task(Environment(reset, step, limit, params), [root, ON, *more], **options)


def stepping(function):
    return task(step=lambda params, key, state, action: function(state))


def seeing(*inputs, **options):
    return task(root=Composite("root", inputs=inputs, **options))


def under(name, *parents, **options):
    """A composite with a leaf."""
    return Composite(name, parents=parents, **options), Action(f"{name}_leaf", 1, parents=[name])


def in_place(params, key, state, action):
    state["cell"] += action
    return state, state["cell"], -1, False


FAULTS = {
    r"reset must return \(state, observation\)": task(reset=lambda params, key: 0),
    "reset raised TypeError": task(reset=lambda key: (0, 0)),
    "observation holds no array": task(reset=lambda params, key: (0, None)),
    "step must return": stepping(lambda s: (s, s, -1)),
    r"step's state is float32\[\], but reset's is int32\[\]": stepping(
        lambda s: (s + 0.5, s, -1, False)
    ),
    r"step's observation is int32\[2\], but": stepping(lambda s: (s, jnp.stack([s, s]), -1, False)),
    "step's state is laid out as": stepping(lambda s: ((s, s), s, -1, False)),
    r"reward is float32\[1\], and must be a number": stepping(lambda s: (s, s, jnp.ones(1), False)),
    "terminated is int32.*truth value": stepping(lambda s: (s, s, -1, s)),
    "truncated is dict": stepping(lambda s: (s, s, -1, False, {})),
    "Use jnp.where for `if`": stepping(lambda s: (s, s, -1 if s else 0, False)),
    "not pure: two calls": stepping(lambda s: (s, s, random.random(), False)),
    "step is not pure": stepping(lambda s: (s, s, (np.random.rand(3) * s).sum(), False)),
    "keep counters in the state": stepping(lambda s: (s, s, next(COUNTER), False)),
    "changes an argument in place": task(reset=lambda p, k: ({"cell": 0}, 0), step=in_place),
    "The reward was not finite": stepping(lambda s: (s, s, 1 / s, False)),
    "step_limit must be a whole number": task(limit=0),
    "step_limit must be a whole number, 1": task(limit=1e3),
    "fitness is 'return' or 'steps'": task(fitness="reward"),
    "'cell' of 'root' was 3, and must be from 0 to 2": seeing(replace(CELL, levels=3)),
    "'cell' of 'root' is float32.*whole number": seeing(Discrete("cell", lambda o: o / 2, 5)),
    "'cell' of 'root' needs `levels`": seeing(replace(CELL, levels=5.0)),
    "'x' of 'root' is .* 2 number": seeing(Continuous("x", lambda o: o, size=2)),
    "'x' of 'root' was not finite": seeing(Continuous("x", lambda o: 1 / o)),
    "`low` below `high`": seeing(Continuous("x", lambda o: o, 1, 1)),
    "must be a function of the observation": seeing(Discrete("cell", 0, 5)),
    "inputs of 'root' must be a list of Discrete and Continuous": seeing(lambda o: o),
    "inputs of 'root' must be a list": task(root=Composite("root", inputs=CELL)),
    "too large.*Network": seeing(
        Continuous("x", lambda o: jnp.full(20, o), size=20), approximator=RBF()
    ),
    "table cannot hold": seeing(Continuous("x", lambda o: o), approximator=Table()),
    r"approximator of 'root' must be .* Table\(\)": seeing(CELL, approximator=Table),
    "names 'off', not a child": seeing(CELL, edge_inputs={"off": []}),
    "root 'root' cannot have a goal": seeing(CELL, goal=lambda o: o > 2),
    "cycle among: a, b": task(*under("a", "root", "b"), *under("b", "a")),
    "'a' has no parents, so it is unreachable": task(*under("a")),
    "No subtask lists 'a'": task(Composite("a", parents=["root"])),
    "Two subtasks are named 'on'": task(ON),
    "Did you mean 'root'": task(Action("off", 0, parents=["rot"])),
    "parents of 'off' must be a list": task(Action("off", 0, parents="root")),
    "'off' is not a subtask": task("off"),
    "goal of 'a' is int32": task(*under("a", "root", goal=lambda o: o)),
    "pseudo_reward of 'a' was not finite": task(
        *under("a", "root", goal=lambda o: o > 0, pseudo_reward=lambda o: o / 0)
    ),
    "needs both `arguments`": task(*under("a", "root", arguments=2)),
    r"argument of 'a\(here\)' was 2": task(
        *under("a", "root", arguments=2, bindings={"here": lambda o: o})
    ),
    r"action of 'off' has shape \(2,\)": task(Action("off", [0, 0], parents=["root"])),
    "policy of 'rule' raised": task(Controller("rule", lambda o: o.cell, parents=["root"])),
    "'skill' has no actions": task(Skill("skill", [], parents=["root"])),
    "hierarchy of 'mine'": task(hierarchies={"mine": {"root": ["off"]}}),
    "params of lesson 1": task(params=1, pretraining=[Lesson({"root": ["on"]}, 1, 1.0, 1.5)]),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_explained(message):
    with pytest.raises(UserError, match=message):
        check_task(FAULTS[message])


def test_training_checks_the_task_before_it_writes_anything(tmp_path):
    with pytest.raises(UserError, match="must be from 0 to 2"):
        jaxmaxq.evolve(seeing(replace(CELL, levels=3)), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def awkward():
    """Python numbers, a key in the state, empty and narrow arrays, and a NaN that is not known."""

    def observe(cell):
        ratio = 1 / jnp.float32(cell) - 1 / jnp.float32(cell)
        return {"cell": jnp.uint8(cell), "none": jnp.zeros((0, 2)), "ratio": ratio, "gap": None}

    def reset(params, key):
        return {"cell": 0, "key": key, "log": jnp.zeros(0), "time": 0.0}, observe(0)

    def step(params, key, state, action):
        cell = jnp.maximum(state["cell"] + action * params["pace"], 0)
        state = state | {"cell": cell, "time": state["time"] + np.float32(1)}
        return state, observe(cell), -1, cell >= 4, False

    inputs = [
        Discrete("cell", lambda o: o["cell"], 4),  # 4 is seen only once the trial has terminated
        Continuous("ratio", lambda o: o["ratio"], known=lambda o: o["cell"] > 0),
    ]
    # Its input is in range wherever it can run.
    late = Discrete("late", lambda o: o["cell"].astype(int) - 2, 2)
    subtasks = under("late", "root", failure=lambda o: o["cell"] < 2, inputs=[late])
    back = Action("back", -1, parents=["root"])
    root = Composite("root", inputs=inputs)
    return task(
        back, *subtasks, root=root, reset=reset, step=step, params={"pace": 1, "no": np.zeros(0)}
    )


def test_an_awkward_but_sound_task_trains_and_is_stored(tmp_path):
    sound = awkward()
    hierarchy = {"root": ["back", "on", "late"], "late": ["late_leaf"]}
    settings = {"hierarchy": hierarchy, "evaluation": {"greedy": True}, "progress": False}
    assert (
        jaxmaxq.evolve(
            sound, out=tmp_path, evolution={"max_env_steps": 50_000}, **settings
        ).best.heldout_steps
        == 4
    )
    _, observation = sound.environment.reset(None, None)
    assert jaxmaxq.load_policy(tmp_path, task=sound).act(observation) == 1


@pytest.mark.parametrize(
    "sound",
    [
        task(),
        task(step=jax.jit(step)),
        stepping(lambda s: (s, s, jax.nn.relu(s * np.ones(3)).sum(), s > np.arange(3).max())),
        stepping(
            lambda s: (s, s, jax.lax.cond(s > 0, lambda: 1.0, lambda: jnp.nan_to_num(2.0)), True)
        ),
        task(
            reset=lambda p, key: ((0, key), 0),
            step=lambda p, k, s, a: ((s[0], FIXED_KEY), 0, -1, True),
        ),
        seeing(Continuous("x", lambda o: jnp.full(20, o), 0, 9, size=20), approximator=Network()),
    ],
)
def test_a_sound_task_passes(sound):
    assert check_task(sound) is None
