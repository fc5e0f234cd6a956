"""From layers of settings to a checked task and the settings of each run."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from jaxmaxq.errors import UserError, suggest
from jaxmaxq.files import read_yaml
from jaxmaxq.maxq.model import Model
from jaxmaxq.runs import registry
from jaxmaxq.runs.layers import SWEEPABLE, Layer, from_mapping, merge, source_of, to_config
from jaxmaxq.runs.settings import MAX_RUNS, Config, EvolutionSettings, LearningSettings
from jaxmaxq.schema import validate
from jaxmaxq.task.graph import Mask
from jaxmaxq.task.hierarchy import Hierarchy
from jaxmaxq.task.task import Task


class Run(NamedTuple):
    """The settings of one evolution."""

    seed: int
    swept: dict[str, Any]  # its point of the sweep
    evolution: EvolutionSettings
    learning: LearningSettings


@dataclass(frozen=True, eq=False)
class Setup:
    config: Config  # resolved: enough to repeat the runs
    task: Task
    factory: Callable[..., Task] | None  # what made the task, unless it was passed as an object
    runs: list[Run]

    @property
    def individuals(self) -> int:
        return len(self.runs) * max(run.evolution.population for run in self.runs)

    @cached_property
    def model(self) -> Model:
        learning = self.config.learning
        return Model.of(self.task, learning.algorithm == "maxq-q", learning.all_states)

    @property
    def initial_masks(self) -> list[Mask]:
        fixed = self.config.hierarchy
        return [
            self.task.graph.mask(h) for h in ([fixed] if fixed else self.config.evolution.initial)
        ]


def split_task(
    task: Task | str | Mapping[str, Any] | None, settings: Mapping[str, Any]
) -> tuple[Task | None, Layer]:
    """A Python call's `task=` is either the task itself or one more setting."""
    if isinstance(task, Task):
        return task, from_mapping(settings)
    return None, from_mapping({"task": task, **settings})


def resolve(given: Sequence[Layer], task: Task | None = None, stored: Layer | None = None) -> Setup:
    """Settings given now win over a run's `stored` ones, and those over the task's defaults."""
    name = _task_name(given, task, stored)
    layers = [*given, Layer({"task.name": name})]
    if stored is not None:
        same_task = _code_of(stored.values.get("task.name", "")) == _code_of(name)
        kept = {k: v for k, v in stored.values.items() if same_task or not k.startswith("task.")}
        layers.insert(0, stored._replace(values=kept))
    config = to_config(layers)
    options, factory = config.task.model_extra or {}, None
    if task is None:
        factory = registry.find(name)
        task, options = registry.make(factory, options, partial(source_of, layers))
        registry.trust(name)
    elif options:
        raise UserError(f"task.{next(iter(options))} has no effect on a task passed as an object.")

    layers.insert(0, from_mapping(task.defaults, "The task's defaults"))
    if (fixed := config.hierarchy) is not None:
        layers.append(_without_evolution(given))
        fixed = as_hierarchy(task, fixed, "hierarchy").to_dict()
    initial = [
        as_hierarchy(task, h, "evolution.initial") for h in to_config(layers).evolution.initial
    ]
    resolved = {"task": options, "hierarchy": fixed, "evolution.initial": initial}
    config = to_config([*layers, from_mapping(resolved)])
    if config.reuse.frozen and not config.reuse.weights and stored is None:
        raise UserError("reuse.frozen needs reuse.weights: there is nothing to freeze yet.")
    for subtask in config.reuse.frozen:
        task.graph.slot(subtask)
    runs = expand(config, layers)
    if max(run.evolution.trials for run in runs) * task.environment.step_limit >= 2**31:
        raise UserError("evolution.trials times the task's step limit must stay under 2^31.")
    return Setup(config, task, factory, runs)


def as_hierarchy(task: Task, given: Any, key: str) -> Hierarchy:
    """One of the task's named hierarchies, a YAML or JSON file, or a mapping."""
    if isinstance(given, str):
        named = {"flat": task.graph.flat(), **task.hierarchies}
        if name := next((name for name in named if name.lower() == given.lower()), None):
            given = named[name]
        elif Path(given).suffix or Path(given).exists():
            key, given = given, read_yaml(Path(given))
        else:
            raise UserError(f"{key}: there is no hierarchy '{given}'. {suggest(given, named)}")
    try:
        return task.graph.hierarchy(task.graph.mask(given))
    except UserError as error:
        raise UserError(f"{key}: {error}") from None


def expand(config: Config, layers: Sequence[Layer] = ()) -> list[Run]:
    """Every point of the sweep, with the same seeds at each."""
    for key in config.sweep:
        if key not in SWEEPABLE:
            raise UserError(f"{key} cannot be swept. {suggest(key, sorted(SWEEPABLE))}")
    if (count := config.runs * math.prod(map(len, config.sweep.values()))) > MAX_RUNS:
        raise UserError(f"The sweep makes {count:,} runs, and the limit is {MAX_RUNS:,}.")
    runs, base = [], from_mapping(config.changed(sweep={}).to_dict())
    for values in itertools.product(*config.sweep.values()):
        point = dict(zip(config.sweep, values, strict=True))
        own = validate(Config, merge([base, Layer(point)]), partial(source_of, layers))
        if own.sweep:
            raise UserError(
                f"sweep: expected single values for {next(iter(own.sweep))}, not lists."
            )
        own.evolution.check()
        runs += [
            Run(config.seed + k, point, own.evolution, own.learning) for k in range(config.runs)
        ]
    return runs


def _code_of(name: str) -> str:
    """A task's name without its file's folder, which may have moved."""
    return Path(name).name


def _task_name(given: Sequence[Layer], task: Task | None, stored: Layer | None) -> str:
    if task is not None:
        return registry.FROM_PYTHON
    named = [layer.values["task.name"] for layer in given if "task.name" in layer.values]
    if named or stored is None:
        name = registry.canonical(to_config(given).task.name)
    elif not registry.is_trusted(name := to_config([stored]).task.name):
        raise UserError(
            f"This run's task is the code {name}, which you have not named on this machine. "
            "If you trust it, add task.name=FILE.py:FUNCTION."
        )
    if name == registry.FROM_PYTHON:
        raise UserError("This run's task was a Python object. Pass it again as `task=`.")
    return name


def _without_evolution(given: Sequence[Layer]) -> Layer:
    forced: Mapping[str, Any] = {
        "evolution.population": 1,
        "evolution.elites": 1,
        "evolution.initial": [],
        "evolution.stop_when_converged": False,
    }
    values = {key: value for layer in given for key, value in layer.values.items()}
    for key, value in forced.items():
        if values.get(key, value) != value:
            raise UserError(f"`hierarchy` trains one hierarchy alone, so {key} cannot be set.")
    return Layer(dict(forced))
