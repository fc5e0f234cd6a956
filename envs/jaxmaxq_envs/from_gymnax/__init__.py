"""Any gymnax environment with discrete actions as a task."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from jaxmaxq import RBF, Composite, Continuous, Network, Task
from jaxmaxq_envs.from_gymnax import mountain_car
from jaxmaxq_envs.from_gymnax.adapter import Gymnax

__all__ = ["Gymnax", "make_task"]

MAX_RBF_INPUTS, CENTERS = 4, 9


def make_task(
    id: str = "MountainCar-v0",
    approximator: Literal["rbf", "network"] | None = None,
    centers: Annotated[int, Field(ge=2)] | None = None,
    params: dict[str, Any] | None = None,
    kwargs: dict[str, Any] | None = None,
) -> Task:
    """MountainCar comes with subtasks. Any other has a root alone; add your own with `Gymnax`.

    Args:
        id: As for `gymnax.make`.
        approximator: One RBF grid or a network, under the paper's rule, in place of an `AutoSum`.
        centers: RBFs along each number. Given alone, it means a network for more than four.
        params: Changes to the environment's default parameters.
        kwargs: For its constructor.
    """
    adapter = Gymnax(id, params, kwargs)
    if approximator is None and centers is None and id != "MountainCar-v0":
        return adapter.task()
    small = sum(x.size for x in adapter.inputs if isinstance(x, Continuous)) <= MAX_RBF_INPUTS
    uses_rbf = small if approximator is None else approximator == "rbf"
    function = RBF(centers or CENTERS) if uses_rbf else Network()
    rate, epsilon = (0.5, 0.02) if uses_rbf else (0.1, 0.2)
    defaults: dict[str, dict[str, Any]] = {
        "learning": {
            "rule": "paper",
            "gamma": 0.99,
            "alpha": rate,
            "leaf_alpha": rate,
            "epsilon": epsilon,
        },
        "evolution": {"population": 8, "trials": 40},
        "paper": {"evolution": {"generations": 10}},
        "evaluation": {"greedy": True},
    }
    if id == "MountainCar-v0":
        subtasks = mountain_car.subtasks(adapter, function)
        defaults["paper"]["evolution"]["initial"] = ["swings"]
        hierarchies = {"swings": mountain_car.SWINGS}
        environment = replace(adapter.environment, draw=mountain_car.draw)
        return Task(environment, subtasks, hierarchies=hierarchies, defaults=defaults)
    seeing: dict[str, Any] = {"inputs": adapter.inputs, "approximator": function}
    subtasks = [Composite("root", **seeing), *adapter.actions(["root"], **seeing)]
    defaults["evolution"] |= {"population": 1, "initial": ["flat"], "stop_when_converged": False}
    return Task(adapter.environment, subtasks, defaults=defaults)
