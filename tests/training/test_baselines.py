"""The flat learners of a comparison."""

import jax.numpy as jnp

import jaxmaxq
from jaxmaxq import Action, Discrete

LENGTH = 24
CODE = jnp.arange(LENGTH) * 7 % 4


def lock():
    """Each cell has one right action of four, and any other ends the trial. Only the last pays."""

    def step(params, key, cell, action):
        is_right = action == CODE[cell]
        cell = cell + is_right
        return cell, cell, jnp.float32(cell == LENGTH), ~is_right | (cell == LENGTH)

    environment = jaxmaxq.Environment(lambda params, key: (jnp.int32(0),) * 2, step, 50)
    events = {f"past_{k}": lambda o, k=k: o >= k for k in range(2, LENGTH, 2)}
    leaves = [Action(f"press_{k}", k) for k in range(4)]
    inputs = [Discrete("cell", lambda o: o, LENGTH + 1)]
    return jaxmaxq.Task(environment, jaxmaxq.discover(leaves, events, inputs, slots=1))


def test_the_bonus_leads_to_the_reward_and_is_no_part_of_any_score():
    settings = {"baseline": "flat_bonus", "evolution.max_env_steps": 60_000, "progress": False}
    settings |= {"learning.epsilon": 0.05, "learning.epsilon_max": 0.05}
    result = jaxmaxq.evolve(lock(), sweep={"learning.bonus": [0.1, 0]}, **settings)
    assert [run.heldout_return for run in result.runs] == [1, 0]
    assert 0 < result.records()["mean_return"].max() <= 1


def test_in_a_comparison_the_flat_learners_get_the_discount_that_suits_them():
    """Taking pays 1 at once, and waiting 40 steps pays 2.5: more only above a discount of 0.977."""

    def step(params, key, waited, takes):
        is_over = (takes == 1) | (waited == 40)
        reward = jnp.where(waited == 40, 2.5, takes * (waited == 0))
        return waited + 1, waited + 1, reward, is_over

    environment = jaxmaxq.Environment(lambda params, key: (jnp.int32(0),) * 2, step, 41)
    leaves = [Action("wait", 0), Action("take", 1, active=lambda o: o == 0)]
    inputs, events = [Discrete("waited", lambda o: o, 42)], {"began": lambda o: o > 0}
    task = jaxmaxq.Task(environment, jaxmaxq.discover(leaves, events, inputs, slots=1))
    settings = {"runs": 1, "evolution.max_env_steps": 30_000, "learning.bonus": 0.0}
    comparison = jaxmaxq.compare_methods(task, progress=False, **settings)
    scores = comparison.table().set_index("method")["score"]
    assert scores[["flat", "flat_bonus"]].tolist() == [2.5, 2.5]
    assert (
        jaxmaxq.evolve(task, baseline="flat", progress=False, **settings).best.heldout_return < 1.5
    )
