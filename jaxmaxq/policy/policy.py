"""Trained champions, which act on one observation at a time."""

from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.base.arrays import Mask, Tree, pick
from jaxmaxq.base.errors import UserError
from jaxmaxq.compute.packing import Packing
from jaxmaxq.compute.xla import Program, compile_fastest, scalar_device
from jaxmaxq.config.layers import from_mapping
from jaxmaxq.config.request import Request
from jaxmaxq.config.setup import Setup, resolve
from jaxmaxq.engine.jobs import Purpose, example_job, generator, policy_rates
from jaxmaxq.hosting.observations import HostPacking, described
from jaxmaxq.model.layout import LearnerState
from jaxmaxq.model.model import Model
from jaxmaxq.policy import exporting
from jaxmaxq.policy.acting import PolicyParams, act, state_size
from jaxmaxq.storage.identity import check_fit, layout
from jaxmaxq.task.task import Task


class Policy:
    """Call `reset()` at the start of each trial, and `act(observation)` at each step.

    It does not learn. Where its hierarchy has no child to run, as in a situation that training
    never met, it takes one of the task's leaves that can run, at random.

    Attributes:
        hierarchy: The champion's.
        observation: The type and shape of each array that it expects, in words.
    """

    def __init__(self, model: Model, params: PolicyParams) -> None:
        self.hierarchy = model.graph.hierarchy(np.asarray(params.mask))
        self.observation = described(model.observed.example)
        labels = model.graph.labels(np.asarray(params.mask))
        self._names = [labels[slot] for slot in model.nodes.slot]  # of each node
        self._model, self._params = model, params
        small = _packing(model).pack(params._replace(learner=None))
        self._fixed = jax.device_put([small, *jax.tree.leaves(params.learner)], scalar_device())
        self._encode, self._state_size = model.task.environment.encode, state_size(model)
        self._packing, self._step = HostPacking(model.observed.example, self._state_size + 1), 0
        self.reset()

    def reset(self) -> None:
        """Start a trial."""
        self._state = np.zeros(self._state_size, np.int32)

    def act(self, observation: Tree) -> Any:
        """The environment's action: a Python number if it is one number, or else an array."""
        words = self._packing.pack(
            self._encode(observation) if self._encode else observation
        ).copy()
        words[: self._state_size], words[self._state_size] = self._state, self._step
        state, action, fault = _compile(self._model).run(words, *self._fixed)
        self._state, self._step = np.asarray(state), (self._step + 1) % 2**31
        if not self._state[0]:
            if fault:
                features = self._state[self._model.nodes.levels :]
                seen = features if len(features) else words[len(state) + 1 :]
                raise self._model.explain(int(fault), jnp.asarray(seen))
            raise UserError("No leaf of the task can run at this observation.")
        action = np.asarray(action)
        return action if action.ndim else action.item()

    @property
    def running(self) -> list[str]:
        """The subtasks that took the last action, from the root down."""
        calls = self._state[: self._model.nodes.levels].tolist()
        return [self._names[call - 1] for call in calls if call]

    def export(self, path: str | Path) -> None:
        """Write it as a `jax.export` file, which runs without this package or the task."""
        exporting.write(path, self._model, self._params, self._names)


class Champions(NamedTuple):
    """[R]"""

    setup: Setup
    masks: Mask
    learners: LearnerState
    greedy: Mask

    def in_task(self, task: Task | str) -> "Champions":
        """The same weights for another task, which must have the same subtasks."""
        setup = resolve(Request.of(task), from_mapping(self.setup.config.to_dict()))
        check_fit(setup, layout(self.setup.model))
        return self._replace(setup=setup)

    def policy(
        self, run: int, greedy: bool | None = None, polling: bool | None = None, seed: int = 0
    ) -> Policy:
        setup = self.setup
        if not 0 <= run < len(setup.runs):
            raise UserError(f"There is no run {run}: they are numbered 0 to {len(setup.runs) - 1}.")
        if seed < 0:
            raise UserError(f"seed: expected at least 0, not {seed}.")
        greedy = bool(self.greedy[run]) if greedy is None else greedy
        polling = setup.config.evaluation.polling if polling is None else polling
        rates = pick(policy_rates(setup.model, [setup.runs[run]], greedy, polling), 0)
        key = generator(seed, Purpose.HELD_OUT, 1).integers(2**32, size=2, dtype=np.uint32)
        learner = setup.model.stacked(pick(self.learners, run))
        params = PolicyParams(self.masks[run], rates, jnp.asarray(key), learner)
        return Policy(setup.model, params)


@lru_cache(maxsize=8)
def _packing(model: Model) -> Packing:
    job = example_job(model)
    return Packing(PolicyParams(job.mask, job.rates, job.policy_key))


@lru_cache(maxsize=8)
def _compile(model: Model) -> Program:
    """One program for all of a task's champions.

    A call's time is mostly that of handing over its arguments, so the small ones come packed.
    """
    size, (weights, structure) = state_size(model), jax.tree.flatten(model.layout.shapes)

    def act_on_words(words: Array, small: Array, *weights: Array) -> tuple[Array, ...]:
        state, step, seen = words[:size], words[size], words[size + 1 :]
        own = _packing(model).unpack(small)._replace(learner=jax.tree.unflatten(structure, weights))
        return act(model, own, state, model.observed.unpack(seen), step)

    words = np.zeros(size + 1 + len(model.observed.zeros()), np.int32)
    arguments = words, _packing(model).zeros(), *weights
    return compile_fastest(act_on_words, arguments, scalar_device())
