"""Settings and seeds, turned into the arrays that a lifetime takes."""

from collections.abc import Collection, Sequence
from enum import IntEnum

import jax
import numpy as np

from jaxmaxq.base.arrays import Indices, Mask, Tree, pick, stack
from jaxmaxq.compute.streams import without_keys
from jaxmaxq.config.defaults import RULE_DEFAULTS
from jaxmaxq.config.settings import LearningSettings
from jaxmaxq.config.setup import Run, Setup
from jaxmaxq.lifetime.job import UNLIMITED, Job, longest_trial
from jaxmaxq.model.model import OWN_GAMMA, Model, Rates
from jaxmaxq.task.environment import Environment
from jaxmaxq.task.subtasks import Skill


class Purpose(IntEnum):
    """Each has its own random streams, so held-out trials are never those of selection."""

    WEIGHTS, PRETRAINING, FIRST_POPULATION, BREEDING, LIFETIMES, HELD_OUT, CHOOSING = range(7)


def generator(seed: int, purpose: Purpose, number: int = 0) -> np.random.Generator:
    """Random numbers that depend on nothing else, so a run keeps no generator's state."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, number)))


def draw_keys(rng: np.random.Generator, count: int) -> np.ndarray:
    """[count, 2, 2] Key data for the environment and the policy of each job."""
    return rng.integers(2**32, size=(count, 2, 2), dtype=np.uint32)


def skill_slots(model: Model) -> list[int]:
    return [slot for slot, leaf in model.graph.leaves.items() if isinstance(leaf, Skill)]


def make_rates(model: Model, learning: LearningSettings, frozen: Collection[int] = ()) -> Rates:
    slots = range(len(model.graph.subtasks))
    usual_gamma = OWN_GAMMA if model.robust else RULE_DEFAULTS["paper"]["gamma"]
    numbers: Tree = {
        "alpha": [0 if slot in frozen else _alpha(model, learning, slot) for slot in slots],
        "beta_growth": [1 if slot in frozen else learning.beta_growth for slot in slots],
        "gamma": usual_gamma if learning.gamma is None else learning.gamma,
        "exploring_depth": model.nodes.levels,
    }
    for name in ("beta_max", "leaf_beta", "epsilon", "epsilon_max", "advantage", "bonus"):
        numbers[name] = getattr(learning, name)
    flags: Tree = dict.fromkeys(["curious", "greedy", "polling", "falls_back"], np.array(False))
    return Rates(**flags | {name: np.array(x, np.float32) for name, x in numbers.items()})


def _alpha(model: Model, learning: LearningSettings, slot: int) -> float:
    if model.is_plain[slot]:
        return 0
    name = "leaf_alpha" if slot in model.graph.leaves else "alpha"
    usual = 1 if model.averages[slot] else RULE_DEFAULTS["paper"][name]
    return usual if getattr(learning, name) is None else getattr(learning, name)


def frozen_slots(setup: Setup) -> list[int]:
    frozen = [setup.task.graph.slot(name) for name in setup.config.reuse.frozen]
    if setup.task.pretraining or setup.config.reuse.skills:
        frozen += skill_slots(setup.model)
    return frozen


def run_rates(model: Model, runs: Sequence[Run], frozen: Collection[int] = ()) -> Rates:
    """[R] How each run's individuals learn."""
    return stack([make_rates(model, run.learning, frozen) for run in runs])


def policy_rates(model: Model, runs: Sequence[Run], greedy: Mask | bool, polling: bool) -> Rates:
    """[R] How champions act, whether scored, replayed, loaded or exported. They do not learn."""
    rates = run_rates(model, runs, frozen=range(len(model.graph.subtasks)))
    flags: Tree = [np.full(len(runs), flag, bool) for flag in (greedy, polling, True)]
    return rates._replace(greedy=flags[0], polling=flags[1], falls_back=flags[2])


def as_arrays(tree: Tree) -> Tree:
    """NumPy arrays of the types that JAX computes in."""
    arrays = jax.tree.map(np.asarray, without_keys(tree))
    return jax.tree.map(lambda x: x.astype(jax.dtypes.canonicalize_dtype(x.dtype)), arrays)


def make_jobs(
    environment: Environment, masks: Mask, rates: Rates, keys: np.ndarray, **counts: Indices | int
) -> Job:
    """[jobs], as `masks`, `rates` and `keys` are. `counts` are `trials`, and any other limits."""
    counts = {"warm_up": 0, "practice": 0, "allowance": UNLIMITED, "notes": 1} | counts
    counts["cutoff"] = np.minimum(counts.get("cutoff", UNLIMITED), longest_trial(environment))
    fields: Tree = {k: np.broadcast_to(x, len(masks)).astype(np.int32) for k, x in counts.items()}
    fields |= {"mask": masks, "environment_key": keys[:, 0], "policy_key": keys[:, 1]}
    params = as_arrays(environment.params)
    params = jax.tree.map(lambda x: np.broadcast_to(x, (len(masks), *x.shape)), params)
    return Job(rates=rates, params=params, **fields)


def jobs_by_run(
    environment: Environment,
    runs: Sequence[Run],
    stream: tuple[Purpose, int],
    masks: Mask,
    rates: Rates,
    **counts: Indices | int,
) -> Job:
    """[R × N] Lifetimes outside evolution, such as held-out ones, for `masks` [R, N, width].

    Each run has its own `rates` and `counts` [R], and draws from its own seed's `stream`.
    """
    each = masks.shape[1]
    run = np.repeat(np.arange(len(runs)), each)
    keys = np.concatenate([draw_keys(generator(x.seed, *stream), each) for x in runs])
    counts = {name: np.broadcast_to(x, len(runs))[run] for name, x in counts.items()}
    return make_jobs(environment, masks.reshape(len(run), -1), pick(rates, run), keys, **counts)


def example_job(model: Model) -> Job:
    """One job, for its shapes."""
    masks, keys = np.ones((1, model.graph.width), bool), np.zeros((1, 2, 2), np.uint32)
    rates = stack([make_rates(model, LearningSettings())])
    return pick(make_jobs(model.task.environment, masks, rates, keys, trials=1), 0)
