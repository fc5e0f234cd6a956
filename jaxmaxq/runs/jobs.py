"""Settings and seeds, turned into the arrays that a lifetime takes."""

from collections.abc import Collection, Sequence
from enum import IntEnum

import jax
import numpy as np

from jaxmaxq.maxq.lifetime import Job
from jaxmaxq.maxq.model import Model, Rates
from jaxmaxq.runs.settings import EvaluationSettings, LearningSettings
from jaxmaxq.runs.setup import Run, Setup
from jaxmaxq.task.environment import Tree
from jaxmaxq.task.graph import Indices, Mask
from jaxmaxq.task.subtasks import Skill

UNLIMITED = 2**31 - 1


class Purpose(IntEnum):
    """Each has its own random streams, so held-out trials are never those of selection."""

    WEIGHTS, PRETRAINING, FIRST_POPULATION, BREEDING, LIFETIMES, HELD_OUT = range(6)


def generator(seed: int, purpose: Purpose, number: int = 0) -> np.random.Generator:
    """Random numbers that depend on nothing else, so a run keeps no generator's state."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, number)))


def draw_keys(rng: np.random.Generator, count: int) -> np.ndarray:
    """[count, 2, 2] Key data for the environment and the policy of each job."""
    return rng.integers(2**32, size=(count, 2, 2), dtype=np.uint32)


def skill_slots(model: Model) -> list[int]:
    return [slot for slot, leaf in model.graph.leaves.items() if isinstance(leaf, Skill)]


def make_rates(model: Model, learning: LearningSettings, frozen: Collection[int] = ()) -> Rates:
    slots = np.arange(len(model.graph.subtasks))
    alpha = np.where(slots < len(model.graph.composites), learning.alpha, learning.leaf_alpha)
    alpha[list(frozen)] = 0
    same: Tree = {
        name: getattr(learning, name) for name in Rates._fields if hasattr(learning, name)
    }
    return as_arrays(Rates(**same | {"alpha": alpha, "greedy": False, "polling": False}))


def frozen_slots(setup: Setup) -> list[int]:
    frozen = [setup.task.graph.slot(name) for name in setup.config.reuse.frozen]
    if setup.task.pretraining or setup.config.reuse.skills:
        frozen += skill_slots(setup.model)
    return frozen


def run_rates(setup: Setup, runs: Sequence[Run]) -> Rates:
    """[R] How each run's individuals learn."""
    frozen = frozen_slots(setup)
    return stack([make_rates(setup.model, run.learning, frozen) for run in runs])


def for_evaluation(rates: Rates, settings: EvaluationSettings) -> Rates:
    """Greedy or polling play does not learn."""
    if not (settings.greedy or settings.polling):
        return rates
    return rates._replace(
        alpha=rates.alpha * 0,
        greedy=rates.greedy | settings.greedy,
        polling=rates.polling | settings.polling,
    )


def as_arrays(tree: Tree) -> Tree:
    """NumPy arrays of the types that JAX computes in."""
    arrays = jax.tree.map(np.asarray, tree)
    return jax.tree.map(lambda x: x.astype(jax.dtypes.canonicalize_dtype(x.dtype)), arrays)


def stack(trees: Sequence[Tree]) -> Tree:
    return jax.tree.map(lambda *parts: np.stack(parts), *trees)


def pick(tree: Tree, index: Indices | Mask | int | slice | tuple) -> Tree:
    return jax.tree.map(lambda x: x[index], tree)


def make_jobs(
    masks: Mask,
    rates: Rates,
    params: Tree,
    trials: Indices | int,
    counted: Indices | int,
    keys: np.ndarray,
    allowance: Indices | int = UNLIMITED,
) -> Job:
    """[jobs]. `masks`, `rates` and `keys` have that axis, and all share the `params`."""

    def each(x: np.ndarray) -> np.ndarray:
        return np.broadcast_to(x, (len(masks), *x.shape))

    def counts(value: Indices | int) -> np.ndarray:
        return np.broadcast_to(value, len(masks)).astype(np.int32)

    shared = jax.tree.map(each, as_arrays(params))
    fields: Tree = (
        masks,
        rates,
        shared,
        counts(trials),
        counts(trials - counted),
        counts(allowance),
        keys[:, 0],
        keys[:, 1],
    )
    return Job(*fields)


def example_job(model: Model) -> Job:
    """One job, for its shapes."""
    masks, keys = np.ones((1, model.graph.width), bool), np.zeros((1, 2, 2), np.uint32)
    rates = stack([make_rates(model, LearningSettings())])
    return pick(make_jobs(masks, rates, model.task.environment.params, 1, 1, keys), 0)
