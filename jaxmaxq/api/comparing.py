"""Evolution and its opponents, one after another, on the same seeds and at equal steps."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import jax

from jaxmaxq.analysis.curves import Curve
from jaxmaxq.api.comparison import FILES, Comparison
from jaxmaxq.api.evolution import Evolution, requested, resumable
from jaxmaxq.api.evolving import tasks_of, train_each
from jaxmaxq.api.progress import Display
from jaxmaxq.api.results import Result
from jaxmaxq.api.tuning import best_discount, discounts_tried
from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import file_name
from jaxmaxq.config.hierarchies import as_hierarchy
from jaxmaxq.config.layers import Layer, to_config
from jaxmaxq.config.opponents import EVOLVED, opponents
from jaxmaxq.config.request import Request, TaskLike, find_task
from jaxmaxq.config.setup import Setup
from jaxmaxq.config.task_sweeps import SweptTask
from jaxmaxq.storage.folder import Folder
from jaxmaxq.storage.groups import Group
from jaxmaxq.training.curves import Curves

DEFAULTS = {"runs": 8, "evolution.overdraft": 0.0}
REFUSED = {
    "baseline": "it trains the flat learners by itself",
    "reuse.weights": "every method starts afresh",
    "sweep.evolution.max_env_steps": "its curves show every smaller budget",
}


def compare_methods(
    task: TaskLike = None,
    *layers: Layer,
    config: str | Path | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Comparison:
    """Compare evolution with flat learners, and with each named hierarchy, at equal steps.

    The arguments are those of `evolve`. There are 8 runs by default, and a `hierarchy` is one more
    method.
    """
    request, folder = (
        requested(task, config, *layers, **settings),
        None if out is None else Folder(out),
    )
    _check(request)
    with folder.locked() if folder else nullcontext(), resumable("compare", folder):
        comparing = _Comparing(request, folder, resume, progress)
        try:
            comparison = comparing.run()
        finally:
            if folder and not Folder(folder.path / EVOLVED).holds_run() and comparing.is_new:
                folder.index.unlink(missing_ok=True)
        if folder:
            with folder.writing():
                comparison.save(folder.path)
    return comparison


class _Comparing:
    """Evolution goes first, since its setup tells who its opponents are."""

    def __init__(self, request: Request, folder: Folder | None, resume: bool, progress: bool):
        self._path, self._progress = folder.path if folder else None, progress
        self._group = folder and Group(folder, "compare")
        stored = self._group.read() if self._group and resume else None
        self.is_new = stored is None
        self._has_begun = bool(self._path and Folder(self._path / EVOLVED).holds_run())
        if self.is_new and folder:
            _check_vacant(folder)
        if resume and not self._has_begun:
            _check_can_begin(request, folder)
        self._index = stored or {EVOLVED: {}}
        self._request = request
        self._opponents: dict[str, list[SweptTask]] = {}
        self._discounts: dict[str, list[float]] = {}  # by swept task
        self._curves: list[Curve] = []

    def run(self) -> Comparison:
        evolved = Folder(self._path / EVOLVED) if self._path else None
        defaults = [] if self._has_begun else [Layer(DEFAULTS)]
        layers = [*defaults, *self._request.layers, Layer({"hierarchy": None})]
        tasks = tasks_of(Request(layers, self._request.task), evolved, not self.is_new)
        if (given := to_config(self._request.layers).hierarchy) is not None:
            self._index |= _entry_for(given, tasks[0], evolved)
        results = {EVOLVED: self._train_method(EVOLVED, tasks)}
        for method, own in self._opponents.items():
            results[method] = self._train_method(method, [self._tuned(method, x) for x in own])
        return Comparison(results, self._curves, self._path)

    def _train_method(self, method: str, tasks: list[SweptTask]) -> Result:
        self._index.setdefault(method, {})
        if self._group:
            self._group.write(self._index)
        Display(self._progress).note(f"Training {method}")
        out = self._path and self._path / method
        return train_each(tasks, partial(self._train, method), out, out is not None, self._progress)

    def _train(self, method: str, own: SweptTask, out: Path | None, resume: bool) -> Result:
        options: dict[str, Any] = {"out": out, "resume": resume, "progress": self._progress}
        options["on_generation"] = self._outdate
        evolution = _Examined(own.request.task, *own.request.layers, **options)
        with evolution:
            setup, curves, result = evolution.examined()
        longest = max(1, *(run.env_steps for run in result.runs))
        budget = setup.config.evolution.max_env_steps or longest
        if method == EVOLVED:
            result.check_functioning()
            self._discounts[own.folder] = discounts_tried(setup)
            given = {name: x["hierarchy"] for name, x in self._index.items() if "hierarchy" in x}
            for name, request in opponents(setup, budget, given).items():
                self._opponents.setdefault(name, []).append(own._replace(request=request))
        for numbers in result.points().values():
            runs = [result.runs[k] for k in numbers]
            points = [curves.of_run(k, result.runs[k], budget) for k in numbers]
            judged = result.fitness, setup.config.evaluation.target
            self._curves.append(Curve(method, own.point, runs, points, *judged))
        return result

    def _tuned(self, method: str, own: SweptTask) -> SweptTask:
        """An opponent gets the best of the discounts that evolution chooses among."""
        if not (choices := self._discounts[own.folder]):
            return own
        folder = Folder(self._path / method / own.folder) if self._path else None
        gamma = folder.written_settings().values.get("learning.gamma") if folder else None
        if gamma is None:
            Display(self._progress).note(f"Choosing a discount for {method}, on other seeds")
            gamma = best_discount(own.request, choices, self._progress)
        return own._replace(request=own.request.adding({"learning.gamma": gamma}))

    def _outdate(self, _: object) -> None:
        """Training goes on, so an earlier table no longer holds."""
        if self._path:
            for name in FILES:
                (self._path / name).unlink(missing_ok=True)


class _Examined(Evolution):
    def examined(self) -> tuple[Setup, Curves, Result]:
        """Run it, with held-out scores along the way."""
        curves = Curves(self._loop.populations, self._folder)
        self._loop.examiner = curves.examine
        return self._loop.setup, curves, self.run()


def _check(request: Request) -> None:
    if jax.process_count() > 1:
        raise UserError("A comparison works in one process.")
    config = to_config(request.layers)
    given = config.baseline, config.reuse.weights, config.sweep.get("evolution.max_env_steps")
    for (key, reason), value in zip(REFUSED.items(), given, strict=True):
        if value:
            raise UserError(f"A comparison takes no {key}, as {reason}.")


def _check_can_begin(request: Request, folder: Folder | None) -> None:
    if folder is None:
        raise UserError("To resume, name the comparison's folder with --out.")
    if request.task is None and not any(layer.values for layer in request.layers):
        raise UserError(f"{folder.path} holds no comparison to resume. Give settings to start one.")


def _check_vacant(folder: Folder) -> None:
    if folder.holds_run() and not folder.index.exists():
        raise UserError(f"{folder.path} holds a run, and no comparison. Choose another folder.")
    folder.check_vacant()
    inner = [x for x in folder.path.iterdir() if x.is_dir() and Folder(x).holds_run()]
    for path in filter(Path.exists, [*(folder.path / name for name in FILES), *inner]):
        raise UserError(f"A comparison might replace {path}. Choose another folder.")


def _entry_for(given: Any, first: SweptTask, evolved: Folder | None) -> dict[str, dict[str, Any]]:
    """The index keeps a hierarchy whose file may change. A named one is a method already."""
    stored = Folder(evolved.path / first.folder).written_settings() if evolved else Layer({})
    task = find_task(first.request, stored if stored.values else None)[0]
    entry = {"hierarchy": as_hierarchy(task, given, "hierarchy").to_dict()}
    if not isinstance(given, str):
        return {"given": entry}
    is_file = Path(given).suffix or Path(given).is_file()
    return {file_name(f"given_{Path(given).stem}"): entry} if is_file else {}
