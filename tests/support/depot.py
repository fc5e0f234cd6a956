"""A tiny task for the search: take a parcel from one of two shelves, and carry it to the door."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import jaxmaxq
from jaxmaxq import Action, Composite, Controller, Discrete, Environment, Lesson, Skill, Task
from jaxmaxq.base.arrays import stack
from jaxmaxq.config.defaults import RULE_DEFAULTS
from jaxmaxq.config.settings import ComputeSettings, LearningSettings
from jaxmaxq.engine.engine import Engine
from jaxmaxq.engine.jobs import draw_keys, make_jobs, make_rates
from jaxmaxq.model.model import Model
from jaxmaxq.search.adaptive.sampling import completions, graded_masks

LENGTH, STEP_LIMIT = 5, 20
END = LENGTH - 1


class World(NamedTuple):
    door: int = END
    slip: float = 0.2
    cost: float = 1.0  # of a move
    toll: float = 1.0  # for waiting


class View(NamedTuple):
    cell: int
    shelf: int  # 0 or 1
    holding: bool


def reset(world, key):
    view = View(jnp.int32(2), jax.random.randint(key, (), 0, 2), jnp.bool_(False))
    return view, view


def step(world, uniforms, s, move):
    cell = jnp.clip(s.cell + move * (uniforms[0] >= world.slip), 0, END)
    view = View(cell, s.shelf, s.holding | (cell == s.shelf))
    reward = -jnp.where(move == 0, world.toll, world.cost)
    return view, view, reward, view.holding & (cell == world.door)


ENVIRONMENT = Environment(reset, step, STEP_LIMIT, World(), uniforms=1)
CELL, HOLDING = Discrete("cell", lambda s: s.cell, LENGTH), Discrete("load", lambda s: s.holding, 2)
EVENTS = {"holding": lambda s: s.holding, "inside": lambda s: s.cell < 2}
MOVES = [Action("left", -1, parents=["root"]), Action("right", 1, parents=["root"])]
BY_HAND = {"root": ["fetch", "bring"], "fetch": ["left"], "bring": ["right"]}
FROM_EVENTS = {
    "root": ["until holding", "while holding"],
    "until holding": ["left"],
    "while holding": ["right"],
}
UPPER, LOWER = "until holding and not inside seeing load", "while inside seeing cell"
NESTED = {
    "root": [UPPER, LOWER, "left", "right"],
    UPPER: [LOWER, "left", "right"],
    LOWER: ["left", "right"],
}
SKILLED = {"root": ["fetch", "onward"], "fetch": ["left"]}


def task_of(subtasks, **options):
    defaults = {"search": {"steps": 100}, "evaluation": {"repeats": 2}}
    defaults["learning"] = {"alpha": 0.5, "gamma": 1.0}
    return Task(ENVIRONMENT, subtasks, checked=True, defaults=defaults, **options)


@cache  # so that each variant is traced once
def designed(lessons=0, **world):
    anyone = ["root", "fetch", "bring", "go"]
    subtasks = [
        Composite("root", inputs=[CELL, HOLDING]),
        Composite("fetch", parents=anyone[:1], inputs=[CELL], goal=lambda s: s.holding),
        Composite("bring", parents=anyone[:1], inputs=[CELL], failure=lambda s: ~s.holding),
        Composite(
            "go",
            parents=anyone[:3],
            arguments=LENGTH,
            bindings={"shelf": lambda s: s.shelf, "end": lambda s: END},
            goal=lambda s, t: s.cell == t,
        ),
        *(replace(move, parents=anyone) for move in MOVES),
        Action("wait", 0, parents=anyone[:3]),
        Controller(
            "toward",
            lambda s, t: jnp.sign(t - s.cell),
            parents=["go"],
            arguments=LENGTH,
            bindings={"same": lambda s, t: t},
        ),
        Skill(
            "onward",
            [-1, 1],
            parents=["root"],
            active=lambda s: s.holding,
            reward=lambda before, after: after.cell - before.cell - 2,
        ),
    ]
    task = task_of(subtasks, pretraining=[Lesson(SKILLED, trials=10, beta=1.0)] * lessons)
    return replace(task, environment=replace(ENVIRONMENT, params=World(**world)))


@cache
def discovered():
    return task_of(jaxmaxq.discover(MOVES, EVENTS, [CELL, HOLDING], slots=2, evolves_inputs=True))


def evolve(task=None, **settings):
    return jaxmaxq.evolve(task or designed(), progress=False, **settings)


def play(evolution):
    """Each generation's records, as `evolve` would make them."""
    while not evolution.done:
        evolution.evaluate(evolution.ask())
        evolution.tell()
        yield evolution.latest


def sample(graph, count, seed=0, densest=0.7):
    """Legal hierarchies, with any conditions and hidden inputs."""
    rng, edges = np.random.default_rng(seed), len(graph.edges)
    draws = rng.random((count, edges + completions(graph)))
    masks = graded_masks(graph, rng.uniform(0, densest, count), draws)
    masks[:, edges:] |= rng.random((count, graph.width - edges)) < 0.1
    return graph.prune(masks)


@cache
def model_of(task):
    return Model(task)


def jobs_for(model, masks, trials, seeds=0, counted=None, params=None):
    """Those with one seed meet the same random numbers."""
    seeds = np.broadcast_to(seeds, len(masks))
    keys = np.concatenate([draw_keys(np.random.default_rng(seed), 1) for seed in seeds])
    rates = stack(
        [make_rates(model, LearningSettings(**RULE_DEFAULTS["paper"] | {"alpha": 0.5}))]
        * len(masks)
    )
    environment = model.task.environment
    environment = environment if params is None else replace(environment, params=params)
    return make_jobs(
        environment,
        np.array(masks),
        rates,
        keys,
        trials=trials,
        warm_up=trials - (counted or trials),
    )


def live(model, jobs, lanes=1):
    """The scores of newborns, and what they have learned."""
    count, engine = len(jobs.trials), Engine(model, ComputeSettings(lanes=lanes), len(jobs.trials))
    store = engine.store(stack([model.newborn(jax.random.key(0), 1.0)] * count), 1)
    return engine.run(store, np.arange(count), jobs), store.to_host()
