"""Any Gymnasium environment with discrete actions as a task."""

import sys
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from jaxmaxq import Network, Task, UserError, hosted
from jaxmaxq_envs.adapter import Adapter, required
from jaxmaxq_envs.spaces import children, inputs_of, is_numeric

__all__ = ["Gymnasium", "make_task"]

USUAL_STEP_LIMIT = 1000
PACKAGES = {"MiniGrid-": "minigrid", "BabyAI-": "minigrid"}
"""By the start of an id: the package, and our extra, that registers it."""

Seconds = Annotated[float, Field(gt=0, le=10**6)]


def make_task(
    id: str,
    kwargs: dict[str, Any] | None = None,
    step_limit: Annotated[int, Field(ge=1)] | None = None,
    timeout: Seconds = 60.0,
    approximator: Literal["sum", "network"] = "sum",
) -> Task:
    """A root alone, which sees the whole observation. Add subtasks or events with `Gymnasium`."""
    adapter = Gymnasium(id, kwargs, step_limit=step_limit, timeout=timeout)
    return adapter.task(approximator=Network() if approximator == "network" else None)


class Gymnasium(Adapter):
    """The parts from which to build a task on a Gymnasium environment.

    Args:
        make: An id, as for `gymnasium.make`, or a function that makes the environment.
        kwargs: For either.
        step_limit: In place of its own; 1,000 if it has none.
        timeout: The seconds after which a call of the environment is taken to hang.
    """

    def __init__(
        self,
        make: str | Callable[..., Any],
        kwargs: Mapping[str, Any] | None = None,
        *,
        step_limit: int | None = None,
        timeout: float = 60.0,
    ) -> None:
        if not isinstance(make, str) and not callable(make):
            raise UserError("Expected an id, or a function such as `lambda: gymnasium.make(...)`.")
        make = maker(make, step_limit) if isinstance(make, str) else make
        make = partial(make, **kwargs or {})
        with closing(make()) as env:
            space, self._action_space = env.observation_space, env.action_space
            own_limit = getattr(env.spec, "max_episode_steps", None)
            rendering = renderer(make, env)
        if not is_numeric(space):
            raise UserError(f"The observations hold no arrays of a fixed shape: {space}.")
        self.inputs = inputs_of(space)
        self.environment = hosted(
            make,
            _example(space),
            step_limit or own_limit or USUAL_STEP_LIMIT,
            encode=_encoder(space),
            make_rendering=rendering,
            timeout=timeout,
        )


def maker(id: str, step_limit: int | None = None) -> Callable[..., Any]:
    """A function that makes it in any process, even if a script has only just registered it."""
    gymnasium = required("gymnasium", "gymnasium")
    from gymnasium.envs.registration import load_env_creator

    module, _, name = id.rpartition(":")
    if module:
        sys.path += {str(Path.cwd())} - set(sys.path)
        __import__(module)
    for package in (x for start, x in PACKAGES.items() if name.startswith(start)):
        required(package, package)
    try:
        spec = gymnasium.spec(name)
    except gymnasium.error.Error as error:
        raise UserError(f"Gymnasium has no '{name}'. {error}") from None
    if isinstance(spec.entry_point, str):
        spec = replace(spec, entry_point=load_env_creator(spec.entry_point))
    spec = replace(spec, max_episode_steps=step_limit or spec.max_episode_steps)
    return partial(gymnasium.make, spec, disable_env_checker=True)


def renderer(make: Callable[[], Any], env: Any) -> Callable[[], Any] | None:
    """What makes an environment like `env` that renders to pixels, if it can."""

    def make_rendering() -> Any:
        own = make()
        own.unwrapped.render_mode = "rgb_array"
        return own

    return make_rendering if "rgb_array" in env.metadata.get("render_modes", ()) else None


def _example(space: Any) -> Any:
    if (parts := children(space)) is None:
        return np.zeros(space.shape, space.dtype)
    own = {key: _example(part) for key, part in parts.items()}
    if isinstance(space.spaces, Mapping):
        return own
    return tuple(map(own.get, range(len(space.spaces))))


def _encoder(space: Any) -> Callable[[Any], Any] | None:
    """It leaves out what holds no numbers, such as a mission's text. Parts keep their places."""
    if (parts := children(space)) is None:
        return None
    own = {key: _encoder(part) or (lambda x: x) for key, part in parts.items()}
    if isinstance(space.spaces, Mapping):
        return lambda observation: {key: encode(observation[key]) for key, encode in own.items()}
    places = range(len(space.spaces))
    return lambda observation: tuple(own[k](observation[k]) if k in own else None for k in places)
