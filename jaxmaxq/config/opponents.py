"""The learners that evolution is compared with. They take all that they can from its setup."""

from collections.abc import Mapping
from typing import Any

from jaxmaxq.base.files import file_name
from jaxmaxq.config.defaults import FIRST_STEPS, MOST_GENERATIONS
from jaxmaxq.config.layers import Layer, from_mapping
from jaxmaxq.config.request import Request
from jaxmaxq.config.setup import Setup

EVOLVED = "evolved"
OF_THE_SEARCH = "method", "hierarchy", "baseline", "evolution.", "search."
OF_THE_TRIALS = "evolution.trials", "evolution.counted_trials"


def opponents(setup: Setup, budget: int, given: Mapping[str, Any]) -> dict[str, Request]:
    """By method: the flat learners, the task's named hierarchies, and those that are `given`."""
    choices: dict[str, dict[str, Any]] = {"flat": {"baseline": "flat"}}
    if setup.task.graph.genes.readers:
        choices["flat_bonus"] = {"baseline": "flat_bonus"}
    for name, hierarchy in [*setup.task.hierarchies.items(), *given.items()]:
        choices[free_name(name, [EVOLVED, *choices])] = {"hierarchy": hierarchy}
    shared = {
        key: value
        for key, value in from_mapping(setup.config.to_dict()).values.items()
        if key in OF_THE_TRIALS or not key.removeprefix("sweep.").startswith(OF_THE_SEARCH)
    }
    limits = {"max_env_steps": budget, "generations": MOST_GENERATIONS, "steps": FIRST_STEPS}
    layers = [Layer(shared), from_mapping({"evolution": limits})]
    common = Request(layers, None if setup.factory else setup.described)
    return {method: common.adding(choice) for method, choice in choices.items()}


def free_name(name: str, taken: list[str]) -> str:
    """For a method and its folder."""
    name = file_name(name)
    while name.casefold() in map(str.casefold, taken):
        name = file_name(f"named_{name}")
    return name
