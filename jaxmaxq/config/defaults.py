"""The defaults that depend on the task, the method and the learning rule."""

from collections.abc import Sequence
from typing import Any

from jaxmaxq.base.errors import UserError
from jaxmaxq.config.layers import Layer, from_mapping, to_config
from jaxmaxq.config.settings import FIELDS, Config
from jaxmaxq.task.measuring import has_sparse_rewards
from jaxmaxq.task.task import Task

TASKS_DEFAULTS = "The task's defaults"
SPARSE = "sparse"

METHOD_DEFAULTS: dict[str, dict[str, Any]] = {
    "adaptive": {},
    "paper": {"evolution": {"generations": 40, "max_env_steps": None, "stop_when_converged": True}},
}
ALONE_DEFAULTS = {"generations": 1000, "trials": 256, "max_env_steps": 4_000_000}
"""For `hierarchy` under the robust rule, in place of the paper's few hundred trials."""

FIRST_STEPS, MOST_GENERATIONS = 1000, 1_000_000

RULE_DEFAULTS: dict[str, dict[str, Any]] = {
    "robust": {},
    "paper": {
        "alpha": 0.1,
        "leaf_alpha": 0.2,
        "gamma": 0.95,
        "beta_start": 1.0,
        "beta_max": 1e4,
        "leaf_beta": 50.0,
        "epsilon": 0.02,
    },
}
ONLY_FOR = {key: "adaptive" for key in FIELDS if key.startswith("search.")} | {
    f"evolution.{name}": "paper"
    for name in ("elites", "tournament", "may_shrink", "always_reset", "density")
}
"""Settings that one method alone reads."""


def with_defaults(task: Task, layers: list[Layer], given: Sequence[Layer]) -> list[Layer]:
    """The `layers` over their defaults. Those `given` in this call must all have an effect."""
    common = {key: x for key, x in task.defaults.items() if key not in (*METHOD_DEFAULTS, SPARSE)}
    defaults = [from_mapping(common, TASKS_DEFAULTS)]
    sparse = from_mapping(task.defaults.get(SPARSE, {}), TASKS_DEFAULTS)
    is_open = sparse.values.keys() - {key for layer in layers for key in layer.values}
    if is_open and has_sparse_rewards(task):  # a stored run has every setting, and does not play
        defaults.append(sparse)
    if to_config(defaults + layers).baseline:
        layers = [Layer({"hierarchy": "flat"}), *layers]
    if to_config(defaults + layers).hierarchy is not None:
        layers = [_own_budget(layers), *layers, _without_evolution(given)]
    method = to_config(defaults + layers).method
    defaults.append(from_mapping(task.defaults.get(method, {}), TASKS_DEFAULTS))
    defaults.insert(0, _defaults(defaults + layers))
    _check_method(to_config(defaults + layers), to_config(defaults), given)
    return defaults + layers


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
    if config.evolution.steps and config.hierarchy is None:
        raise UserError("evolution.steps is for `hierarchy`. The search has search.steps.")
    for layer in given:
        for key, value in layer.values.items():
            own = ONLY_FOR.get(key.removeprefix("sweep."), method)
            if own == method or value == usual.get(key):
                continue
            if config.hierarchy is not None:
                raise UserError(f"{key} has no effect with `hierarchy`, which needs no search.")
            raise UserError(f"{key} has no effect with method={method}. Add method={own}.")


def _own_budget(layers: Sequence[Layer]) -> Layer:
    """A budget that the user sets is spent, whatever cap on generations the task has."""
    values = {k.removeprefix("sweep."): x for layer in layers for k, x in layer.values.items()}
    if not values.get("evolution.max_env_steps") or "evolution.generations" in values:
        return Layer({})
    counts_trials = values.keys() & {"evolution.trials", "evolution.counted_trials"}
    steps = None if counts_trials else FIRST_STEPS
    return Layer({"evolution.generations": MOST_GENERATIONS, "evolution.steps": steps})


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
    return Layer(forced | {"method": "paper"})  # whose one elite goes on, trial after trial
