"""A trained champion that acts on one observation at a time."""

from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.compute.xla import Program, compile_fastest
from jaxmaxq.errors import UserError
from jaxmaxq.maxq.agent import Agent, Decision, respond
from jaxmaxq.maxq.lifetime import first_percept
from jaxmaxq.maxq.model import Memory, Model, Rates
from jaxmaxq.maxq.options import wire
from jaxmaxq.maxq.stack import Stack, empty_stack
from jaxmaxq.runs.jobs import Purpose, example_job, generator, make_rates, pick
from jaxmaxq.runs.opening import open_run
from jaxmaxq.runs.results import Result
from jaxmaxq.runs.setup import Setup
from jaxmaxq.task.environment import Tree
from jaxmaxq.task.graph import Mask
from jaxmaxq.task.task import Task


class Policy:
    """Call `reset()` at the start of each trial, and `act(observation)` at each step.

    It does not learn.
    """

    def __init__(self, model: Model, mask: Mask, rates: Rates, memory: Memory, seed: int) -> None:
        self.hierarchy = model.graph.hierarchy(mask)
        self._model, self._program = model, _compile(model)
        self._fixed = jax.device_put((mask, rates, memory))
        self._rng = generator(seed, Purpose.HELD_OUT, 1)
        self._empty = empty_stack(model, model.packing.blank())
        self.reset()

    def reset(self) -> None:
        self._stack = self._empty

    def act(self, observation: Tree) -> Any:
        """The environment's action: a Python number if it is one number, or else an array."""
        draws = self._rng.random(self._model.nodes.levels, np.float32)
        packing = self._model.packing
        observation = packing.conform(_in_classes_of(packing.example, observation))
        self._stack, decision = self._program.run(*self._fixed, self._stack, observation, draws)
        if not decision.acts:
            raise UserError("No subtask of this hierarchy can run at this observation.")
        action = np.asarray(decision.action)
        return action if action.ndim else action.item()

    @property
    def running(self) -> list[str]:
        """The subtasks that took the last action, from the root down."""
        slots = self._model.nodes.slot
        return [self._model.graph.names[slots[n]] for n in np.asarray(self._stack.node) if n >= 0]


class Champions(NamedTuple):
    """[R]"""

    setup: Setup
    masks: Mask
    memory: Memory

    def policy(
        self, run: int, greedy: bool | None = None, polling: bool | None = None, seed: int = 0
    ) -> Policy:
        setup = self.setup
        if not 0 <= run < len(setup.runs):
            raise UserError(f"There is no run {run}: they are numbered 0 to {len(setup.runs) - 1}.")
        slots = range(len(setup.task.graph.subtasks))
        rates = make_rates(setup.model, setup.runs[run].learning, frozen=slots)._replace(
            greedy=jnp.bool_(setup.task.greedy if greedy is None else greedy),
            polling=jnp.bool_(setup.config.evaluation.polling if polling is None else polling),
        )
        return Policy(setup.model, self.masks[run], rates, pick(self.memory, run), seed)


def load_policy(
    folder: str | Path,
    run: int | None = None,
    *,
    task: Task | str | None = None,
    greedy: bool | None = None,
    polling: bool | None = None,
    seed: int = 0,
) -> Policy:
    """The champion of a stored run.

    Args:
        run: Which run's; by default that with the best held-out score.
        task: The task, if it is an object or code that you have not named on this machine.
        greedy: Whether to stop exploring; by default, if the task says that this is safe.
        polling: Whether to choose afresh from the root at every step; by default, as evaluated.
        seed: For exploration.
    """
    setup, snapshot = open_run(folder, task, {})
    if run is None and len(setup.runs) > 1:
        result = Result.load(folder)
        run = result.runs.index(result.best)
    champions = Champions(setup, *snapshot.champions(setup.task.fitness))
    return champions.policy(run or 0, greedy, polling, seed)


def _in_classes_of(example: Tree, observation: Tree) -> Tree:
    """A task's file runs anew when it is loaded, so the caller's classes are only its namesakes."""
    given, expected = map(jax.tree.leaves_with_path, (observation, example))
    if [path for path, _ in given] != [path for path, _ in expected]:
        return observation
    return jax.tree.unflatten(jax.tree.structure(example), [leaf for _, leaf in given])


def _act(
    model: Model,
    mask: Array,
    rates: Rates,
    memory: Memory,
    stack: Stack,
    observation: Tree,
    draws: Array,
) -> tuple[Stack, Decision]:
    percept, agent = first_percept(model, observation), Agent(memory, stack, None)
    agent, decision = respond(model, wire(model, mask), rates, agent, percept, draws)
    return agent.stack, decision


@lru_cache(maxsize=8)
def _compile(model: Model) -> Program:
    job, seen = example_job(model), model.packing.blank()
    draws = np.zeros(model.nodes.levels, np.float32)
    arguments = (
        job.edges,
        job.rates,
        model.shapes,
        empty_stack(model, seen),
        model.packing.example,
        draws,
    )
    return compile_fastest(partial(_act, model), arguments, jax.default_backend(), scalar=True)
