"""From layers of settings to a checked task and the settings of each run."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import cloudpickle

from jaxmaxq.base.arrays import Mask
from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import expanded
from jaxmaxq.base.schema import validate
from jaxmaxq.config.defaults import with_defaults
from jaxmaxq.config.fingerprint import Fingerprint, fingerprint
from jaxmaxq.config.hierarchies import as_hierarchy
from jaxmaxq.config.layers import Layer, from_mapping, merge, source_of, to_config
from jaxmaxq.config.preparing import prepared
from jaxmaxq.config.request import Request, find_task
from jaxmaxq.config.settings import MAX_RUNS, Config, EvolutionSettings, LearningSettings
from jaxmaxq.lifetime.job import UNLIMITED, longest_trial
from jaxmaxq.model.model import Model
from jaxmaxq.task.checks.description import check_description
from jaxmaxq.task.checks.probing import probe
from jaxmaxq.task.measuring import measure
from jaxmaxq.task.task import Task


class Run(NamedTuple):
    """The settings of one evolution."""

    seed: int
    swept: dict[str, Any]  # its point of the sweep
    evolution: EvolutionSettings
    learning: LearningSettings


@dataclass(frozen=True, eq=False)
class Setup:
    """A checked task, and what to do with it."""

    config: Config  # resolved: enough to repeat the runs
    task: Task  # as it is trained
    described: Task  # as it was given
    factory: Callable[..., Task] | None  # what made the task, unless it was passed as an object
    fingerprint: Fingerprint
    runs: list[Run]

    @property
    def population(self) -> int:
        """The largest of any run. Smaller ones are padded to it."""
        return max(run.evolution.population for run in self.runs)

    @cached_property
    def model(self) -> Model:
        learning = self.config.learning
        variant = learning.algorithm == "maxq-q", learning.all_states, learning.rule == "robust"
        return _model(self.task, self.fingerprint.exact, *variant)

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
        task = None if self.factory else replace(self.described)  # without its cached graph
        return _unpickled, (self.config.to_dict(), cloudpickle.dumps(task))


def resolve(request: Request, stored: Layer | None = None) -> Setup:
    """The one way in. What is asked for now wins over a run's `stored` settings."""
    described, factory, layers = find_task(request, stored)
    if not described.checked:
        check_description(described)
    layers = with_defaults(described, layers, request.layers)
    if to_config(layers).ranges != "declared":
        known = to_config([stored]).ranges if stored else {}
        ranges = measure(described, {} if known == "declared" else known)
        layers.append(from_mapping({"ranges": ranges}))
    task = prepared(described, to_config(layers))
    layers.append(from_mapping(_self_contained(task, to_config(layers))))
    config = to_config(layers)
    digests = fingerprint(task, config.task.name, factory)
    setup = Setup(config, task, described, factory, digests, _expand(config, layers))
    _check_against_task(setup, is_new=stored is None)
    return setup


def check_task(task: Task) -> None:
    """Raise a `UserError` that explains the task's first fault, if it has one.

    It finds wrong shapes and types, impure functions, indices out of range, cycles, unreachable
    subtasks, and grids too large to fit. Training makes the same checks first.
    """
    check_description(task)
    task = prepared(task, Config(ranges=measure(task, {})))
    Model(task)
    probe(task)


def _unpickled(config: dict[str, Any], task: bytes) -> Setup:
    named = Layer({"task.name": config["task"]["name"]})
    return resolve(Request([named], cloudpickle.loads(task)), from_mapping(config))


@lru_cache(maxsize=8)
def _model(task: Task, digest: str, *variant: Any) -> Model:
    """The same model, and so the same compiled programs, while a task computes the same."""
    return Model(task, *variant)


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
    if key := next((key for key in config.sweep if key.startswith("task.")), None):
        raise UserError(
            f"sweep.{key}: only `train`, `evolve` and `compare` sweep a task's options."
        )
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
    config, reuse = setup.config, setup.config.reuse
    if config.baseline and config.hierarchy != setup.task.graph.flat():
        raise UserError("`baseline` trains a flat learner, so `hierarchy` cannot be set.")
    if reuse.frozen and not reuse.weights and is_new:
        raise UserError("reuse.frozen needs reuse.weights: there is nothing to freeze yet.")
    if setup.task.graph.genes.discovered and config.method == "paper" and config.hierarchy is None:
        raise UserError("method=paper cannot discover subtasks, as it has no mutation.")
    for subtask in reuse.frozen:
        setup.task.graph.slot(subtask)
    most = UNLIMITED // longest_trial(setup.task.environment)
    if max(run.evolution.trials for run in setup.runs) > most:
        raise UserError(f"evolution.trials: expected at most {most:,} at this task's step limit.")
