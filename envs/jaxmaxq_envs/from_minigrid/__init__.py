"""Farama's MiniGrid, with one set of events and inputs for all of its environments."""

from contextlib import closing
from functools import partial
from typing import Any

from jaxmaxq import Action, Environment, Task, UserError, discover, hosted
from jaxmaxq_envs.adapter import required
from jaxmaxq_envs.from_gymnasium import Seconds, maker, renderer
from jaxmaxq_envs.from_minigrid import view, world
from jaxmaxq_envs.from_minigrid.codes import ACTIONS, DONE, EXAMPLE, VIEW, encode

SAMPLED_LIMITS = 32  # BabyAI sets its step limit anew for each mission


def make_task(
    id: str = "MiniGrid-DoorKey-8x8-v0",
    kwargs: dict[str, Any] | None = None,
    timeout: Seconds = 60.0,
) -> Task:
    """Evolution builds its subtasks from events.

    Args:
        id: As for `gymnasium.make`.
        kwargs: For the same.
        timeout: As for `Gymnasium`, where the package itself steps.
    """
    required("minigrid", "minigrid")
    from minigrid.minigrid_env import MiniGridEnv

    make = partial(maker(id), **kwargs or {})
    with closing(make()) as env:
        inner = env.unwrapped
        if not isinstance(inner, MiniGridEnv) or inner.agent_view_size != VIEW:
            fault = f"{id} is no MiniGrid environment with a view of {VIEW} by {VIEW}"
            raise UserError(f"{fault}. Use task.name=gymnasium.")
        if world.has_rules_of(inner):
            environment, actions = world.like(inner), DONE  # which does nothing there
        else:
            environment, actions = _hosted(make, env, timeout), env.action_space.n
    leaves = [Action(name, k) for k, name in enumerate(ACTIONS[:actions])]
    subtasks = discover(leaves, view.EVENTS, view.INPUTS, approximator=view.APPROXIMATOR)
    defaults = {"learning": {"gamma": 0.97}}
    return Task(environment, subtasks, features=view.features, defaults=defaults)


def _hosted(make: Any, env: Any, timeout: float) -> Environment:
    limits = []
    for seed in range(SAMPLED_LIMITS):
        env.reset(seed=seed)
        limits.append(env.unwrapped.max_steps)
    rendering = renderer(make, env)
    return hosted(
        make, EXAMPLE, max(limits), encode=encode, make_rendering=rendering, timeout=timeout
    )
