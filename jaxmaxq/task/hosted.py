"""An environment in plain Python, as an `Environment`."""

from collections.abc import Callable
from typing import Any

import jax
from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute.packing import Packing
from jaxmaxq.hosting.host import Host
from jaxmaxq.hosting.messages import blank_answer, read_answer
from jaxmaxq.hosting.worker import Recipe
from jaxmaxq.task.environment import Environment, TimeStep


def hosted(
    make: Callable[[], Any],
    observation: Tree,
    step_limit: int,
    *,
    encode: Callable[[Any], Tree] | None = None,
    make_rendering: Callable[[], Any] | None = None,
    timeout: float = 60.0,
) -> Environment:
    """An environment in plain Python, which steps in processes of its own.

    Its `params` are the latest answer of the real one, which `reset` and `step` only unpack. So
    whatever traces a JAX environment traces this one too.

    Args:
        make: Returns an object with Gymnasium's `reset(seed=...)` and `step(action)`.
        observation: An example of what it observes, after `encode`.
        make_rendering: The same as `make`, for one whose `render()` gives RGB pixels.
        timeout: The seconds after which a call is taken to hang.
    """
    packing = Packing(jax.eval_shape(lambda x: x, observation))

    def reset(answer: Array, key: Array) -> tuple[Tree, Tree]:
        return (), read_answer(packing, answer)[0]

    def step(answer: Array, key: Array, state: Tree, action: Array) -> TimeStep:
        return TimeStep((), *read_answer(packing, answer))

    host = Host(Recipe(make, make_rendering, encode, packing.example), timeout)
    return Environment(reset, step, step_limit, blank_answer(packing), encode=encode, host=host)
