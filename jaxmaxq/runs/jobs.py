"""Settings and seeds, turned into the arrays that a lifetime takes."""

from collections.abc import Collection, Sequence
from enum import IntEnum

import jax
import numpy as np

from jaxmaxq.compute.keys import without_keys
from jaxmaxq.maxq.job import Job
from jaxmaxq.maxq.model import OWN_GAMMA, Model, Rates
from jaxmaxq.runs.settings import RULE_DEFAULTS, LearningSettings
from jaxmaxq.runs.setup import LONGEST_TRIAL, Run, Setup
from jaxmaxq.task.environment import Environment, Tree
from jaxmaxq.task.graph import Indices, Mask
from jaxmaxq.task.subtasks import Skill

UNLIMITED = 2**31 - 1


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
    numbers: Tree = {
        "alpha": [0 if slot in frozen else _alpha(model, learning, slot) for slot in slots],
        "beta_growth": [1 if slot in frozen else learning.beta_growth for slot in slots],
        "gamma": _gamma(model, learning),
        "exploring_depth": model.nodes.levels,
    }
    for name in ("beta_max", "leaf_beta", "epsilon", "epsilon_max"):
        numbers[name] = getattr(learning, name)
    flags: Tree = dict.fromkeys(["curious", "greedy", "polling", "improvises"], np.array(False))
    return Rates(**flags | {name: np.array(x, np.float32) for name, x in numbers.items()})


def _alpha(model: Model, learning: LearningSettings, slot: int) -> float:
    leaf = model.graph.leaves.get(slot)
    if model.robust and leaf and not leaf.inputs and leaf.choices == 1:
        return (
            0  # its callers learn its rewards; a moving mean over all states would only blur them
        )
    name = "leaf_alpha" if leaf else "alpha"
    usual = 1 if model.averages(slot) else RULE_DEFAULTS["paper"][name]
    return usual if getattr(learning, name) is None else getattr(learning, name)


def _gamma(model: Model, learning: LearningSettings) -> float:
    usual = OWN_GAMMA if model.robust else RULE_DEFAULTS["paper"]["gamma"]
    return usual if learning.gamma is None else learning.gamma


def frozen_slots(setup: Setup) -> list[int]:
    frozen = [setup.task.graph.slot(name) for name in setup.config.reuse.frozen]
    if setup.task.pretraining or setup.config.reuse.skills:
        frozen += skill_slots(setup.model)
    return frozen


def run_rates(setup: Setup, runs: Sequence[Run]) -> Rates:
    """[R] How each run's individuals learn."""
    frozen = frozen_slots(setup)
    return stack([make_rates(setup.model, run.learning, frozen) for run in runs])


def as_policy(setup: Setup, runs: Sequence[Run], greedy: Mask | bool, polling: bool) -> Rates:
    """[R] How champions act, whether scored, replayed, loaded or exported. They do not learn."""
    frozen = range(len(setup.task.graph.subtasks))
    rates = stack([make_rates(setup.model, run.learning, frozen) for run in runs])
    flags: Tree = [np.full(len(runs), flag, bool) for flag in (greedy, polling, True)]
    return rates._replace(greedy=flags[0], polling=flags[1], improvises=flags[2])


def as_arrays(tree: Tree) -> Tree:
    """NumPy arrays of the types that JAX computes in."""
    arrays = jax.tree.map(np.asarray, without_keys(tree))
    return jax.tree.map(lambda x: x.astype(jax.dtypes.canonicalize_dtype(x.dtype)), arrays)


def stack(trees: Sequence[Tree]) -> Tree:
    return jax.tree.map(lambda *parts: np.stack(parts), *trees)


def pick(tree: Tree, index: Indices | Mask | int | slice | tuple) -> Tree:
    return jax.tree.map(lambda x: x[index], tree)


def make_jobs(
    environment: Environment,
    masks: Mask,
    rates: Rates,
    trials: Indices | int,
    counted: Indices | int,
    keys: np.ndarray,
    *,
    practice: Indices | int = 0,
    allowance: Indices | int = UNLIMITED,
    cutoff: Indices | int = LONGEST_TRIAL,
) -> Job:
    """[jobs]. `masks`, `rates` and `keys` have that axis."""

    def each(x: np.ndarray) -> np.ndarray:
        return np.broadcast_to(x, (len(masks), *x.shape))

    def counts(value: Indices | int) -> np.ndarray:
        return np.broadcast_to(value, len(masks)).astype(np.int32)

    fields: Tree = {
        "mask": masks,
        "rates": rates,
        "params": jax.tree.map(each, as_arrays(environment.params)),
        "trials": counts(trials),
        "warm_up": counts(trials - counted),
        "practice": counts(practice),
        "allowance": counts(allowance),
        "cutoff": counts(np.minimum(cutoff, min(environment.step_limit, LONGEST_TRIAL))),
        "environment_key": keys[:, 0],
        "policy_key": keys[:, 1],
    }
    return Job(**fields)


def example_job(model: Model) -> Job:
    """One job, for its shapes."""
    masks, keys = np.ones((1, model.graph.width), bool), np.zeros((1, 2, 2), np.uint32)
    rates = stack([make_rates(model, LearningSettings())])
    return pick(make_jobs(model.task.environment, masks, rates, 1, 1, keys), 0)
