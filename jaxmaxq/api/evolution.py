"""Training of one task, a generation at a time."""

import shlex
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary, finalize

import jax
import numpy as np

from jaxmaxq.api.progress import Display
from jaxmaxq.api.results import Result
from jaxmaxq.base.errors import UserError
from jaxmaxq.config.hierarchies import as_hierarchy
from jaxmaxq.config.layers import Layer, from_file
from jaxmaxq.config.request import Request, TaskLike
from jaxmaxq.engine import cluster
from jaxmaxq.search.generation import Lifetimes, Proposal
from jaxmaxq.search.inheritance import FRESH, outdated
from jaxmaxq.search.records import Records
from jaxmaxq.storage.folder import Folder
from jaxmaxq.training import proposals
from jaxmaxq.training.interrupts import Stopped, postponing_signals, reclaim_sigterm
from jaxmaxq.training.loop import Standing
from jaxmaxq.training.populations import Generation
from jaxmaxq.training.starting import started

_idle = WeakValueDictionary[tuple[Path, int] | None, "Evolution"]()
"""By folder and thread. Each gives way to the next, as when a notebook's cell is run again."""


class Evolution(AbstractContextManager["Evolution"]):
    """What `evolve` does, a generation at a time: `ask`, `evaluate` and `tell`, until `done`.

    It takes the same arguments, but shows no progress unless asked. Arrays are [runs, population].

    Attributes:
        graph: Its `mask` and `hierarchy` convert between the two forms.
    """

    def __init__(
        self,
        task: TaskLike = None,
        *layers: Layer,
        config: str | Path | None = None,
        out: str | Path | None = None,
        resume: bool = False,
        progress: bool = False,
        on_generation: Callable[[Standing], None] | None = None,
        **settings: Any,
    ) -> None:
        request = requested(task, config, *layers, **settings)
        self._folder = folder = None if out is None else Folder(out)
        self._claim = (folder.path.resolve(), threading.get_ident()) if folder else None
        if self._claim in _idle:
            _idle[self._claim].close()
        reclaim_sigterm()
        with ExitStack() as held:
            self._display = display = held.enter_context(Display(progress and cluster.is_leader()))
            starting = started(request, folder, resume, display.tell, display.stage)
            self._loop = held.enter_context(starting)
            display.note(self._loop.populations.engine.line)
            self._finalizer = finalize(self, held.pop_all().close)
        self._loop.listeners.append(partial(display.update, measure=self._loop.setup.task.fitness))
        self._loop.listeners += filter(None, [on_generation])
        self.graph = self._loop.setup.task.graph
        self._evaluated: Generation | None = None
        if self._claim:
            _idle[self._claim] = self

    @property
    def done(self) -> bool:
        """Whether every run has reached its budget or cap, or has otherwise stopped."""
        return not self.standing.runs_left

    @property
    def standing(self) -> Standing:
        """How far it has come, with what came before it was resumed."""
        return self._loop.standing

    @property
    def latest(self) -> Records:
        """The last generation that was told. `merit` ranks it."""
        return jax.tree.map(np.copy, self._loop.populations.latest)

    def ask(self) -> Proposal:
        """The method's next generation. Change its arrays as you like, or use `put`."""
        if jax.process_count() > 1:
            raise UserError("Ask and tell work in one process. Use `evolve` for several.")
        if self.done:
            raise UserError("Every run has stopped. Raise evolution.max_env_steps for more.")
        return self._loop.populations.ask()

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
        proposals.check_index("run", run, runs)
        proposals.check_index("place", place, size)
        proposals.check_index("parent", 0 if parent is None else parent, size)
        if not proposal.going[run]:
            raise UserError(f"Run {run} has stopped, so nobody can be put in it.")
        mask = self.graph.mask(as_hierarchy(self._loop.setup.task, hierarchy, "hierarchy"))
        here, source = (run, place), FRESH if parent is None else parent
        stale = outdated(self.graph, self._loop.populations.latest.masks[run, source], mask)
        proposal.masks[here], proposal.plan[here] = mask, np.where(stale, FRESH, source)
        proposal.parent[here], proposal.donor[here] = source, -1
        proposal.pace[here] = 1
        if not proposal.trials[here]:  # the place was empty
            proposal.allowance[here] = proposal.allowance[run, proposal.trials[run] > 0].min()
            proposal.trials[here] = proposal.trials[run].max()

    def evaluate(self, proposal: Proposal) -> Lifetimes:
        """Train all of them, at full speed. Nothing changes until `tell`."""
        populations = self._loop.populations
        self._evaluated = populations.evaluate(proposals.checked(self.graph, populations, proposal))
        return jax.tree.map(np.copy, self._evaluated.lifetimes)

    def tell(self, fitness: Any = None, variance: Any = None) -> None:
        """Finish the generation that was evaluated last, and save a checkpoint if one is due.

        Args:
            fitness: In place of the lifetimes' own. Higher is better, and NaN ranks last.
            variance: Of your fitness in one trial, if it is on another scale than theirs.
        """
        if (generation := self._evaluated) is None:
            raise UserError("There is nothing to tell yet. Call `evaluate` first.")
        self._check_open()
        lifetimes = proposals.with_fitness(generation.lifetimes, fitness, variance)
        with postponing_signals():
            self._evaluated = None
            self._loop.tell(generation._replace(lifetimes=lifetimes))

    def run(self) -> Result:
        """Leave all remaining generations to the method, and return the `result`."""
        self._check_open()
        self._evaluated = None
        try:
            _idle.pop(self._claim, None)
            with resumable("train", self._folder):
                self._loop.run()
                return self.result()
        finally:
            self._release()

    def result(self) -> Result:
        """The champions so far, scored on held-out trials by the task's own measure.

        It saves. Once `done`, it also writes the summary and the report, and closes.
        """
        self._display.stage("Scoring on held-out trials")
        result = Result.of(self._loop.summary(), self._folder.path if self._folder else None)
        if self.done:
            if self._folder and self._loop.recorder:
                self._write_report(result, self._folder)
            self._release()
        return result

    def close(self) -> None:
        """Save, and give up the folder. Leaving a `with` block does the same."""
        try:
            if self._loop.recorder:
                self._loop.save()
        finally:
            self._release()

    def __exit__(self, *error: object) -> None:
        self.close()

    def _check_open(self) -> None:
        if not self._finalizer.alive:
            raise UserError("This Evolution is closed. Go on in a new one, with `resume=True`.")

    def _release(self) -> None:
        self._loop.recorder = None
        self._finalizer()

    def _write_report(self, result: Result, folder: Folder) -> None:
        self._display.stage("Writing the report")
        write_report(replace(result, write_records=None), folder, self._display)  # they are saved


def requested(
    task: TaskLike, config: str | Path | None, /, *layers: Layer, **settings: Any
) -> Request:
    files = [] if config is None else [from_file(Path(config))]
    return Request.of(task, *files, *layers, **settings)


@contextmanager
def resumable(command: str, folder: Folder | None) -> Iterator[None]:
    """After a signal, the outermost of these tells how to go on."""
    try:
        yield
    except Stopped as stop:
        if folder:
            what = str(stop).partition(" To go on: ")[0]
            stop.args = (f"{what} To go on: {_command(f'{command} --resume --out', folder)}",)
        raise


def write_report(result: Result, folder: Folder, display: Display) -> None:
    try:
        result.report().save(folder.report)
    except Exception as error:  # the run is saved, and must not be lost for its report
        again = f"To try again: {_command('report', folder)}"
        display.tell(f"The run is saved, but its report failed ({error!r}). {again}")


def _command(words: str, folder: Folder) -> str:
    return f"jaxmaxq {words} {shlex.quote(str(folder.path))}"
