"""From layers of settings to a checked task and the settings of each run."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import cloudpickle

from jaxmaxq.errors import UserError
from jaxmaxq.files import expanded
from jaxmaxq.maxq.model import Model
from jaxmaxq.runs import registry, trust
from jaxmaxq.runs.hierarchies import as_hierarchy
from jaxmaxq.runs.layers import Layer, from_mapping, merge, source_of, to_config
from jaxmaxq.runs.pinning import pin_paths
from jaxmaxq.runs.settings import (
    ALONE_DEFAULTS,
    MAX_RUNS,
    METHOD_DEFAULTS,
    ONLY_FOR,
    RULE_DEFAULTS,
    Config,
    EvolutionSettings,
    LearningSettings,
)
from jaxmaxq.schema import validate
from jaxmaxq.task.digests import Digests, digests_of
from jaxmaxq.task.graph import Mask
from jaxmaxq.task.task import Task

TASKS_DEFAULTS = "The task's defaults"

LONGEST_TRIAL = 2**22
"""Steps after which any trial is stopped, whatever the step limit."""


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
        variant = learning.algorithm == "maxq-q", learning.all_states, learning.rule == "robust"
        return _model(self.task, self.digests.exact, *variant)

    @cached_property
    def digests(self) -> Digests:
        """Of what the task's functions computed when this call began."""
        name = self.config.task.name  # installed tasks are not edited
        is_own = registry.is_users(name) or name == registry.FROM_PYTHON
        return digests_of(self.task) if is_own else Digests({}, {}, "")

    @property
    def greedy(self) -> bool | None:
        """Whether champions stop exploring; None if trials are to tell."""
        chosen = self.config.evaluation.greedy
        return self.task.greedy if chosen is None else chosen

    @property
    def initial_masks(self) -> list[Mask]:
        fixed = self.config.hierarchy
        hierarchies = [fixed] if fixed else self.config.evolution.initial
        return [self.task.graph.mask(hierarchy) for hierarchy in hierarchies]

    def __reduce__(self) -> tuple[Any, ...]:
        """A task that has a name is made anew. An object mostly holds lambdas, as pickle cannot."""
        task = None if self.factory else replace(self.task)  # without its cached graph
        return _unpickled, (self.config.to_dict(), cloudpickle.dumps(task))


def _unpickled(config: dict[str, Any], task: bytes) -> Setup:
    named = Layer({"task.name": config["task"]["name"]})
    return resolve([named], cloudpickle.loads(task), from_mapping(config))


@lru_cache(maxsize=8)
def _model(task: Task, digest: str, *variant: Any) -> Model:
    """The same model, and so the same compiled programs, while a task computes the same."""
    return Model(task, *variant)


def split_task(
    task: Task | str | Mapping[str, Any] | None, settings: Mapping[str, Any]
) -> tuple[Task | None, Layer]:
    """A Python call's `task=` is either the task itself or one more setting."""
    if isinstance(task, Task):
        return task, from_mapping(settings)
    if not isinstance(task, str | Mapping | None):
        raise UserError(f"task: expected a Task, a name or a mapping, not {type(task).__name__}.")
    return None, from_mapping({"task": task, **settings})


def resolve(given: Sequence[Layer], task: Task | None = None, stored: Layer | None = None) -> Setup:
    """Settings given now win over a run's `stored` ones, and those over the task's defaults."""
    name = _task_name(given, task, stored)
    layers = [*([_for_task(stored, name)] if stored else []), *given, Layer({"task.name": name})]
    options, factory = to_config(layers).task.model_extra or {}, None
    moved_paths = pin_paths(layers)
    if task is None:
        factory = registry.find(name)
        options = to_config([*layers, moved_paths()]).task.model_extra or {}
        task, options = registry.make(factory, options, partial(source_of, layers))
        trust.remember(name, options)
        layers.append(moved_paths())
    elif options:
        raise UserError(f"task.{next(iter(options))} has no effect on a task passed as an object.")

    common = {key: value for key, value in task.defaults.items() if key not in METHOD_DEFAULTS}
    layers.insert(0, from_mapping(common, TASKS_DEFAULTS))
    if to_config(layers).hierarchy is not None:
        layers.append(_without_evolution(given))
    method = to_config(layers).method
    layers.insert(1, from_mapping(task.defaults.get(method, {}), TASKS_DEFAULTS))
    layers.insert(0, _defaults(layers))
    _check_method(to_config(layers), to_config(layers[:3]), given)
    layers.append(from_mapping({"task": options, **_self_contained(task, to_config(layers))}))
    config = to_config(layers)
    setup = Setup(config, task, factory, _expand(config, layers))
    _check_against_task(setup, is_new=stored is None)
    return setup


def _task_name(given: Sequence[Layer], task: Task | None, stored: Layer | None) -> str:
    if task is not None:
        return registry.FROM_PYTHON
    if stored is None or any("task.name" in layer.values for layer in given):
        name = registry.canonical(to_config(given).task.name)
    else:
        name = trust.stored_task(stored)
    if name == registry.FROM_PYTHON:
        raise UserError("This run's task was a Python object. Pass it again, as `task=`.")
    return name


def _for_task(stored: Layer, name: str) -> Layer:
    """A run's settings, without its task's options if the task is now another one."""
    if registry.is_same_function(str(stored.values.get("task.name")), name):
        return stored
    kept = {key: value for key, value in stored.values.items() if not key.startswith("task.")}
    return stored._replace(values=kept)


def _defaults(layers: Sequence[Layer]) -> Layer:
    """Those that depend on the method and the learning rule."""
    config = to_config(layers)
    evolution = METHOD_DEFAULTS[config.method].get("evolution", {})
    if config.hierarchy is not None and config.learning.rule == "robust":
        evolution = evolution | ALONE_DEFAULTS
    # A growth or a cap would have no effect on a β that starts at its highest.
    keys = {key.removeprefix("sweep.") for layer in layers for key in layer.values}
    cools = keys & {"learning.beta_growth", "learning.beta_max"}
    warm = {"beta_start": RULE_DEFAULTS["paper"]["beta_start"]} if cools else {}
    learning = RULE_DEFAULTS[config.learning.rule] | warm
    return from_mapping({"evolution": evolution, "learning": learning})


def _check_method(config: Config, defaults: Config, given: Sequence[Layer]) -> None:
    """A setting that would have no effect must not be passed over in silence."""
    method, usual = config.method, from_mapping(defaults.to_dict()).values
    for layer in given:
        for key, value in layer.values.items():
            own = ONLY_FOR.get(key.removeprefix("sweep."), method)
            if own == method or value == usual.get(key):
                continue
            if config.hierarchy is not None:
                raise UserError(f"{key} has no effect with `hierarchy`, which needs no search.")
            raise UserError(f"{key} has no effect with method={method}. Add method={own}.")


def _without_evolution(given: Sequence[Layer]) -> Layer:
    forced: dict[str, Any] = {
        "evolution.population": 1,
        "evolution.elites": 1,
        "evolution.initial": [],
        "evolution.stop_when_converged": False,
    }
    values = {key: value for layer in given for key, value in layer.values.items()}
    for key, value in forced.items():
        if values.get(key, value) != value:
            raise UserError(f"`hierarchy` trains one hierarchy alone, so {key} cannot be set.")
    return Layer(forced | {"method": "paper"})  # whose one elite lives on, trial after trial


def _self_contained(task: Task, config: Config) -> dict[str, Any]:
    """Hierarchies in place of their names and files, and full paths in place of relative ones."""
    initial = [as_hierarchy(task, one, "evolution.initial") for one in config.evolution.initial]
    values: dict[str, Any] = {"evolution.initial": initial}
    if config.hierarchy is not None:
        values["hierarchy"] = as_hierarchy(task, config.hierarchy, "hierarchy")
    for key in ("skills", "weights"):
        if folder := getattr(config.reuse, key):
            values[f"reuse.{key}"] = expanded(folder).resolve()
    return values


def _expand(config: Config, layers: Sequence[Layer]) -> list[Run]:
    """Every point of the sweep, with the same seeds at each."""
    if (count := config.runs * math.prod(map(len, config.sweep.values()))) > MAX_RUNS:
        raise UserError(f"The sweep makes {count:,} runs, and the limit is {MAX_RUNS:,}.")
    runs, base = [], from_mapping(config.to_dict() | {"sweep": {}})
    for values in itertools.product(*config.sweep.values()):
        point = dict(zip(config.sweep, values, strict=True))
        own = validate(Config, merge([base, Layer(point)]), partial(source_of, layers))
        for key in own.sweep:
            raise UserError(f"{key}: expected a list of single values, not of lists.")
        own.evolution.check()
        seeds = range(config.seed, config.seed + config.runs)
        runs += [Run(seed, point, own.evolution, own.learning) for seed in seeds]
    return runs


def _check_against_task(setup: Setup, is_new: bool) -> None:
    reuse = setup.config.reuse
    if reuse.frozen and not reuse.weights and is_new:
        raise UserError("reuse.frozen needs reuse.weights: there is nothing to freeze yet.")
    config = setup.config
    if setup.task.graph.genes.blanks and config.method == "paper" and config.hierarchy is None:
        raise UserError("method=paper cannot discover subtasks, as it has no mutation.")
    for subtask in reuse.frozen:
        setup.task.graph.slot(subtask)
    longest = min(max(setup.task.environment.step_limit, 1), LONGEST_TRIAL)
    most = (2**31 - 1) // longest  # steps count in 32 bits
    if max(run.evolution.trials for run in setup.runs) > most:
        raise UserError(f"evolution.trials: expected at most {most:,} at this task's step limit.")
