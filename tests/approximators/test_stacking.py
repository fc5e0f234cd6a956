"""Subtasks are data: stacked, they learn what each would alone, in a program of one size."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxmaxq
from jaxmaxq import RBF, Action, Composite, Continuous, Discrete, Network, Sum, Table, UserError
from jaxmaxq.base.arrays import stack
from jaxmaxq.config.settings import ComputeSettings, LearningSettings
from jaxmaxq.engine.engine import Engine
from jaxmaxq.engine.jobs import draw_keys, example_job, make_jobs, make_rates
from jaxmaxq.lifetime import block
from jaxmaxq.model.model import Model

LAMPS = 30


def reset(params, key):
    lamps = jax.random.uniform(key, (LAMPS,))
    return lamps, lamps


def step(params, key, lamps, action):
    """Action 1 pays for the first three lamps that are lit, and action 0 always pays 1.5."""
    reward = jnp.where(action == 1, (lamps[:3] > 0.5).sum(), 1.5)
    return *reset(params, key), reward, True


WORLD = jaxmaxq.Environment(reset, step, step_limit=1)
LIT = [Discrete(f"lamp_{k}", lambda o, k=k: o[k] > 0.5, 2) for k in range(LAMPS)]
GLOW = Continuous("glow", lambda o: o[3:5], 0, 1, size=2, known=lambda o: o[5] > 0.3)


def task_with(inputs, approximator, **options):
    own = {"inputs": inputs, "approximator": approximator} | options
    leaves = [Action(name, k, parents=["root", "inner"]) for k, name in enumerate(["wait", "take"])]
    inner = Composite("inner", parents=["root"], failure=LIT[6].reader, **own)
    return jaxmaxq.Task(WORLD, [Composite("root", **own), inner, *leaves])


@pytest.mark.parametrize(("approximator", "share"), [(Sum(), 1), (None, 0.95)], ids=["Sum", "None"])
def test_a_sum_learns_a_task_whose_table_would_be_too_large(approximator, share):
    """A blind policy is right half the time. The default's larger tables also fit some noise."""
    leaves = [Action(name, k, parents=["root"]) for k, name in enumerate(["wait", "take"])]
    root = Composite("root", inputs=LIT, approximator=Table())
    with pytest.raises(UserError, match=r"too large.* a Sum"):
        jaxmaxq.check_task(jaxmaxq.Task(WORLD, [root, *leaves]))
    task = jaxmaxq.Task(WORLD, [replace(root, approximator=approximator), *leaves])
    result = jaxmaxq.evolve(task, progress=False, evolution={"max_env_steps": 200_000})
    policy, lamps = result.policy(), np.random.default_rng(0).random((200, LAMPS), np.float32)
    assert np.mean([policy.act(x) == ((x[:3] > 0.5).sum() >= 2) for x in lamps]) >= share


def test_a_table_has_room_for_only_a_few_inputs_and_the_search_finds_the_right_ones():
    leaves = [Action(name, k, parents=["root"]) for k, name in enumerate(["wait", "take"])]
    task = jaxmaxq.Task(WORLD, [Composite("root", inputs=LIT[::-1], most_inputs=3), *leaves])
    assert Model(task).layout.shapes_by_subtask.weights[0].shaped[0].size == 2**3 * len(leaves)
    result = jaxmaxq.evolve(task, progress=False)
    assert list(result.best.hierarchy) == ["root seeing lamp_2 and lamp_1 and lamp_0"]
    assert result.best.heldout_return == pytest.approx(1.875, abs=0.03)
    with pytest.raises(UserError, match="most_inputs is 3"):
        task.graph.mask({"root seeing lamp_0 and lamp_1 and lamp_2 and lamp_3": ["wait"]})
    assert list(task.graph.hierarchy(task.graph.mask({"root": ["wait"]}))) == [
        "root seeing lamp_29 and lamp_28 and lamp_27"
    ]


def test_picked_inputs_learn_what_a_whole_table_does_with_the_others_hidden():
    dim = [Discrete(f"dim_{k}", lambda o, k=k: (o[k] * k).astype(int), k) for k in (3, 5, 2, 4)]
    hidden = [[0, 0, 1, 1, 1], [1, 1, 0, 1, 0], [1, 0, 1, 0, 1], [1, 1, 1, 0, 1], [1, 1, 1, 1, 1]]

    def learned(**options):
        model = Model(task_with([*dim, GLOW], RBF(2), **options))
        found = lived(model, np.tile(hidden, 2), lanes=1)
        return [np.sort(own[own != 0]) for own in found]

    for picked, whole in zip(learned(most_inputs=2), learned(evolves_inputs=True), strict=True):
        np.testing.assert_allclose(picked, whole, atol=1e-5)


def lived(model, hidden, lanes):
    """[hierarchies, weights] After a life with every edge, and the inputs that are not `hidden`."""
    count = len(hidden)
    masks = np.hstack([np.ones((count, len(model.graph.edges))), hidden]).astype(bool)
    rates = stack([make_rates(model, LearningSettings(alpha=0.3, beta_growth=1))] * count)
    keys = draw_keys(np.random.default_rng(0), count)
    engine = Engine(model, ComputeSettings(lanes=lanes), count)
    store = engine.store(stack([model.newborn(jax.random.key(0), 1.0)] * count), 1)
    engine.run(store, np.arange(count), make_jobs(WORLD, masks, rates, keys, trials=60))
    return np.hstack([x.reshape(count, -1) for x in jax.tree.leaves(store.to_host())])


@dataclass(frozen=True)
class Wrapped:
    """The learner cannot stack its terms, and calls the function's own methods."""

    approximator: object

    def build(self, inputs, outputs):
        return self.approximator.build(inputs, outputs)


@pytest.mark.parametrize("lanes", [1, 2])
def test_a_stacked_sum_of_tables_and_grids_learns_as_it_would_alone(lanes):
    terms = [["lamp_0", "lamp_1"], ["lamp_1", "glow"]]
    approximator, inputs = Sum(terms, of=RBF(3, initial=0.7)), [*LIT[:3], GLOW]

    def weights(approximator):
        model = Model(task_with(inputs, approximator, evolves_inputs=True))
        return lived(model, [[0, 0, 0, 0, 0, 0, 0, 0], [0, 1, 0, 0, 0, 0, 0, 1]], lanes)

    stacked = weights(approximator)
    assert len(np.unique(stacked)) > 100
    np.testing.assert_allclose(stacked, weights(Wrapped(approximator)), atol=1e-4)


@pytest.mark.parametrize(
    ("approximator", "message"),
    [
        (Sum([["lamp_0", "lamp1"]]), "names 'lamp1', not an input.*lamp_1"),
        (Sum(["lamp_0", "lamp_1"]), "lists of names"),
        (Sum(of=Network()), "RBF.. or Table"),
    ],
)
def test_a_sum_that_cannot_be_meant_is_refused(approximator, message):
    with pytest.raises(UserError, match=message):
        jaxmaxq.check_task(task_with(LIT[:2], approximator))


def with_copies(count, approximator, inputs, calls):
    def noted(name, function):
        return lambda o: calls.update([name]) or function(o)

    shared = [replace(x, reader=noted(x.name, x.reader)) for x in inputs]
    own = {"inputs": shared, "approximator": approximator}
    goal, names = noted("goal", LIT[9].reader), [f"inner_{k}" for k in range(count)]
    composites = [Composite(name, parents=["root"], goal=goal, **own) for name in names]
    leaves = [Action(f"leaf_{k}", k % 2, parents=[name]) for k, name in enumerate(names * 2)]
    return Model(jaxmaxq.Task(WORLD, [Composite("root"), *composites, *leaves]))


def operations(model, lanes):
    own = example_job(model), model.layout.shapes
    blocks = jax.tree.map(lambda x: jax.ShapeDtypeStruct((4, *x.shape), x.dtype), own)
    text = jax.jit(partial(block.run, model, lanes)).lower(*blocks, np.int32(4)).as_text()
    return text.count("stablehlo.")


@pytest.mark.parametrize(
    ("approximator", "inputs", "lanes"),
    [(Table(), LIT[:2], 1), (RBF(), [GLOW], 2), (Network(), [GLOW], 1)],
    ids=["table", "rbf", "network"],
)
def test_the_program_does_not_grow_with_the_subtasks(approximator, inputs, lanes):
    counts = Counter(), Counter()
    few, many = map(with_copies, (33, 80), [approximator] * 2, [inputs] * 2, counts)
    assert operations(many, lanes) < 1.02 * operations(few, lanes)
    assert counts[0] == counts[1]
    assert counts[0]["goal"] == 1
