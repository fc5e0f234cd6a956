"""Lifetimes in a hosted environment. Its processes run the ticks, which are traced here."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array

from jaxmaxq.base.arrays import Tree, pick
from jaxmaxq.compute.kernels import in_few_kernels
from jaxmaxq.compute.packing import Packing
from jaxmaxq.compute.xla import UNOPTIMIZED, scalar_device
from jaxmaxq.engine.jobs import example_job
from jaxmaxq.lifetime.block import Outcome, outcome_of
from jaxmaxq.lifetime.hosted import Waiting, answered, ask, begin_waiting
from jaxmaxq.lifetime.job import Job
from jaxmaxq.lifetime.trials import Life
from jaxmaxq.model.layout import Learner
from jaxmaxq.model.model import Model

Note = Callable[[Job, Array, Life, Life], Tree]
"""Of a tick: from the request that led to it, and the life before and after the agent's turn."""


class HostedLifetimes:
    """A process knows a tick only as a function of a few arrays: packed words, and the weights."""

    def __init__(self, model: Model, note: Note = lambda *_: np.int32(0)) -> None:
        assert model.task.environment.host is not None
        self._model, self._note, self._host = model, note, model.task.environment.host
        job, learner = example_job(model), model.layout.shapes
        waiting = jax.eval_shape(partial(begin_waiting, model), job, learner)
        self._job, self._rest = Packing(job._replace(params=None)), Packing(_weighing(waiting, ()))
        self._noted = Packing(jax.eval_shape(note, job, waiting.request, *[waiting.life] * 2))
        weights, structure = jax.tree.flatten(learner.weights)
        self._structure: Any = structure
        carried = [self._rest.zeros(), *weights]
        with jax.default_device(scalar_device()):
            begin = jax.jit(self._first_words, compiler_options=UNOPTIMIZED)
            self._begin = begin.lower(job, learner._replace(weights=())).compile()
            self._outcome = jax.jit(self._last_outcome).lower(carried).compile()
        export = jax.export.export(jax.jit(in_few_kernels(self._tick)), platforms=["cpu"])
        exported = export(job.params, self._job.zeros(), carried)
        self._serialized = exported.serialize()
        self.digest = hashlib.sha256(self._serialized).hexdigest()

    def load(self) -> None:
        self._host.load(self.digest, self._serialized)

    def run(self, jobs: Job, learners: Learner, counts: np.ndarray) -> Outcome:
        """As the engine's program does, for a block [1, 1] of one job."""
        carried, _ = self._live(pick(jobs, (0, 0)), pick(learners, (0, 0)), most_notes=0)
        outcome = jax.device_get(self._outcome(carried))
        learner = outcome.learners._replace(weights=self._structure.unflatten(carried[1:]))
        return pick(outcome._replace(learners=learner), np.s_[None, None, ...])

    def notes(self, job: Job, learner: Learner, most_ticks: float) -> Tree:
        """[ticks]"""
        notes: Tree = np.stack(self._live(job, learner, most_ticks)[1])
        with jax.default_device(scalar_device()):
            return jax.device_get(jax.vmap(self._noted.unpack)(notes))

    def _live(self, job: Job, learner: Learner, most_notes: float) -> tuple[Tree, list]:
        request, fixed, words = jax.device_get(self._begin(job, learner._replace(weights=())))
        own = request, fixed, [words, *jax.tree.leaves(learner.weights)], most_notes
        return self._host.drive(self.digest, self._serialized, *own)

    def _first_words(self, job: Job, learner: Learner) -> tuple[Array, Array, Array]:
        waiting = begin_waiting(self._model, job, learner)
        return waiting.request, self._job.pack(job._replace(params=None)), self._rest.pack(waiting)

    def _tick(self, answer: Array, fixed: Array, carried: list[Array]) -> Tree:
        job, last = self._job.unpack(fixed)._replace(params=answer), self._unpacked(carried)
        life = answered(self._model, job, last)
        waiting = ask(self._model, job, life)
        note = self._noted.pack(self._note(job, last.request, life, waiting.life))
        weights = jax.tree.leaves(waiting.life.agent.learner.weights)
        return waiting.request, note, [self._rest.pack(_weighing(waiting, ())), *weights]

    def _last_outcome(self, carried: list[Array]) -> Outcome:
        """Without the weights, which need not be copied."""
        outcome = outcome_of(self._model, self._unpacked(carried).life)
        return outcome._replace(learners=outcome.learners._replace(weights=()))

    def _unpacked(self, carried: list[Array]) -> Waiting:
        return _weighing(self._rest.unpack(carried[0]), self._structure.unflatten(carried[1:]))


def _weighing(waiting: Waiting, weights: Tree) -> Waiting:
    """With those weights in place of its own."""
    life, agent = waiting.life, waiting.life.agent
    agent = agent._replace(learner=agent.learner._replace(weights=weights))
    return waiting._replace(life=life._replace(agent=agent))
