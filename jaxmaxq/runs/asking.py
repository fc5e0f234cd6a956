"""The generation loop, opened up for operators and fitness of one's own."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import jax
import numpy as np

from jaxmaxq.errors import UserError
from jaxmaxq.evolution.breeding import FRESH
from jaxmaxq.evolution.mutation import outdated
from jaxmaxq.runs.evaluation import summarize
from jaxmaxq.runs.generation import Lifetimes, Proposal
from jaxmaxq.runs.hierarchies import as_hierarchy
from jaxmaxq.runs.jobs import UNLIMITED
from jaxmaxq.runs.progress import Display
from jaxmaxq.runs.records import Records, Status
from jaxmaxq.runs.results import Result
from jaxmaxq.runs.setup import split_task
from jaxmaxq.runs.starting import new_run
from jaxmaxq.runs.store import Store
from jaxmaxq.task.task import Task

_KINDS = {"truth values": "b", "whole numbers": "iu", "numbers": "biuf"}


class Evolution:
    """What `evolve` does, a generation at a time: `ask`, `evaluate` and `tell`, until `done`.

    It takes the same task and settings, and writes nothing. Arrays are [runs, population].

    Attributes:
        graph: Its `mask` and `hierarchy` convert between the two forms.
    """

    def __init__(self, task: Task | str | Mapping[str, Any] | None = None, **settings: Any) -> None:
        task_object, given = split_task(task, settings)
        if jax.process_count() > 1:
            raise UserError("An Evolution lives in one process. Use `evolve` for several.")
        with new_run(None, [given], task_object, Display(False)) as self._start:
            self._populations, self.graph = self._start.populations, self._start.setup.task.graph
        self._lived: tuple[Proposal, Lifetimes, Store] | None = None
        self._began = time.perf_counter()

    @property
    def done(self) -> bool:
        """Whether every run has reached its budget or cap, or has otherwise stopped."""
        return not self._populations.left().any()

    @property
    def latest(self) -> Records:
        """The last generation that was told. `merit` ranks it."""
        return jax.tree.map(np.copy, self._populations.latest())

    def ask(self) -> Proposal:
        """The method's next generation. Change its arrays as you like, or use `put`."""
        if self.done:
            raise UserError("Every run has stopped. Raise evolution.max_env_steps for more.")
        return self._populations.ask()

    def put(
        self,
        proposal: Proposal,
        run: int,
        place: int,
        hierarchy: str | Mapping[str, Sequence[str]],
        parent: int | None = None,
    ) -> None:
        """Put your own hierarchy in a place. It keeps what is still valid of the weights of
        `parent`, a place in the last generation, and else starts afresh."""
        runs, size = proposal.trials.shape
        _check_index("run", run, runs)
        _check_index("place", place, size)
        _check_index("parent", 0 if parent is None else parent, size)
        if not proposal.going[run]:
            raise UserError(f"Run {run} has stopped, so nobody can be put in it.")
        mask = self.graph.mask(as_hierarchy(self._start.setup.task, hierarchy, "hierarchy"))
        here, source = (run, place), FRESH if parent is None else parent
        stale = outdated(self.graph, self.latest.masks[run, source], mask)
        proposal.masks[here], proposal.plan[here] = mask, np.where(stale, FRESH, source)
        proposal.parent[here], proposal.donor[here] = source, -1
        proposal.pace[here] = 1
        if not proposal.trials[here]:  # the place was empty
            proposal.allowance[here] = proposal.allowance[run, proposal.trials[run] > 0].min()
            proposal.trials[here] = proposal.trials[run].max()

    def evaluate(self, proposal: Proposal) -> Lifetimes:
        """Let all of them live, at full speed. Nothing changes until `tell`."""
        proposal = self._checked(proposal)
        lifetimes, store = self._populations.live(proposal)
        self._lived = proposal, jax.tree.map(np.copy, lifetimes), store
        return lifetimes

    def tell(self, fitness: Any = None, variance: Any = None) -> None:
        """Finish the generation that was evaluated last.

        Args:
            fitness: In place of the lifetimes' own. Higher is better, and NaN ranks last.
            variance: Of your fitness in one trial, if it is on another scale than theirs.
        """
        if self._lived is None:
            raise UserError("There is nothing to tell yet. Call `evaluate` first.")
        proposal, lifetimes, store = self._lived
        if fitness is not None:
            fitness = _as_array("fitness", fitness, lifetimes.fitness.shape, "numbers")
            sound = (lifetimes.status == Status.OK) & np.isfinite(fitness)
            lifetimes = lifetimes._replace(fitness=np.where(sound, fitness, np.nan))
        if variance is not None:
            variance = _as_array("variance", variance, lifetimes.fitness.shape, "numbers")
            if (np.isfinite(lifetimes.fitness) & ~(np.isfinite(variance) & (variance >= 0))).any():
                raise UserError("variance: expected a finite number from 0 beside each fitness.")
            lifetimes = lifetimes._replace(variance=variance)
        self._populations.tell(proposal, lifetimes, store)
        self._lived = None

    def result(self) -> Result:
        """The champions so far, scored on held-out trials by the task's own measure."""
        start, seconds = self._start, time.perf_counter() - self._began
        snapshot = self._populations.snapshot(self._populations.generations.max())
        result = summarize(start.setup, start.engine, snapshot)
        return replace(result, train_seconds=seconds, compile_seconds=start.facts.compile_seconds)

    def _checked(self, proposal: Proposal) -> Proposal:
        """A copy. JAX would clamp a wrong index, and run an illegal mask, without complaint."""
        if not isinstance(proposal, Proposal):
            raise UserError(f"Expected a proposal from `ask`, not {type(proposal).__name__}.")
        latest = self.latest
        shapes = {"masks": latest.masks.shape, "plan": latest.plan.shape}
        shapes["keys"] = (*latest.status.shape, 2, 2)
        arrays: dict[str, Any] = {}
        for name, values in proposal._asdict().items():
            kind = {"masks": "truth values", "pace": "numbers"}.get(name, "whole numbers")
            arrays[name] = _as_array(name, values, shapes.get(name, latest.status.shape), kind)
        proposal = Proposal(**arrays)._replace(keys=arrays["keys"].astype(np.uint32))
        present = proposal.trials > 0
        if not present.any() or (proposal.going & (self._populations.left() == 0)).any():
            raise UserError("Expected trials in at least one place, and none in a stopped run.")
        for name in ("trials", "warm_up", "allowance"):
            counts = getattr(proposal, name)
            if ((counts < 0) | (counts > UNLIMITED)).any():
                raise UserError(f"{name}: expected numbers from 0 to {UNLIMITED:,}.")
        for name in ("plan", "parent", "donor"):
            places = getattr(proposal, name)
            if ((places < FRESH) | (places >= present.shape[1])).any():
                raise UserError(f"{name}: expected -1, or a place below {present.shape[1]}.")
        if (present & ((proposal.allowance < 1) | (proposal.warm_up >= proposal.trials))).any():
            raise UserError("Each individual needs an allowance, and more trials than its warm_up.")
        if not (np.isfinite(proposal.pace) & (proposal.pace >= 0))[present].all():
            raise UserError("pace: expected finite numbers from 0.")
        masks = proposal.masks[present]
        illegal = self.graph.childless(masks).any(1) | (self.graph.prune(masks) != masks).any(1)
        for run, place in np.argwhere(present)[illegal]:
            fault = "has a composite without children, or edges that the root cannot reach"
            raise UserError(f"The hierarchy in run {run}, place {place} {fault}.")
        return proposal


def _check_index(name: str, index: int, count: int) -> None:
    if not isinstance(index, Integral) or not 0 <= index < count:
        raise UserError(f"{name}: expected a whole number from 0 to {count - 1}, not {index!r}.")


def _as_array(name: str, given: Any, shape: tuple[int, ...], kind: str) -> np.ndarray:
    array = np.array(given)
    if array.shape != shape or array.dtype.kind not in _KINDS[kind]:
        found = f"{array.dtype} in the shape {array.shape}"
        raise UserError(f"{name}: expected {kind} in the shape {shape}, not {found}.")
    return array
