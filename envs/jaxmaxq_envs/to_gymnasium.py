"""Our environments, and any task's, as Gymnasium environments.

Importing this module registers `jaxmaxq/Taxi-v0` and the others in `BUILT_IN`.
"""

from typing import Any

import gymnasium
import jax
import numpy as np
from gymnasium import spaces

from jaxmaxq import Action, Controller, Skill, Task, TimeStep, UserError
from jaxmaxq_envs import cyber_rodent, key_door, taxi
from jaxmaxq_envs.rooms import four_rooms, two_rooms

BUILT_IN: dict[str, tuple[Any, int | None]] = {
    "CyberRodent": (cyber_rodent.make_task, None),
    "FourRooms": (four_rooms.make_four_rooms, four_rooms.STATES),
    "KeyDoor": (key_door.make_task, key_door.STATES),
    "Taxi": (taxi.make_task, taxi.world.STATES),
    "TwoRooms": (two_rooms.make_two_rooms, two_rooms.STATES),
}
"""What makes each task, and how many states it has if its observation is a state's number."""


class GymnasiumEnv(gymnasium.Env):
    """One copy of a task's environment. Its observations are what the task's policies take.

    Args:
        observation_space: By default, unbounded spaces nested like the observation.
        action_space: By default, the smallest that holds the actions of all leaves.
    """

    def __init__(
        self,
        task: Task,
        observation_space: spaces.Space | None = None,
        action_space: spaces.Space | None = None,
    ) -> None:
        self._environment = environment = task.environment
        self._params = jax.device_put(environment.params)
        self._reset, self._step = jax.jit(environment.reset), jax.jit(environment.step)
        _, observation = environment.shapes()
        if observation_space is None:
            observation_space = _space_of(observation)
        self.observation_space = observation_space
        self.action_space = _action_space(task) if action_space is None else action_space
        self._state: Any = None
        self._steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._state, observation = self._reset(self._params, self._key())
        self._steps = 0
        return self._to_host(observation), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        action = np.asarray(action, self.action_space.dtype)
        if isinstance(self.action_space, spaces.Discrete) and action not in self.action_space:
            raise gymnasium.error.InvalidAction(f"{action} is not in {self.action_space}.")
        uniforms = self._environment.uniforms
        noise = self.np_random.random(uniforms, np.float32) if uniforms else self._key()
        result = TimeStep(*self._step(self._params, noise, self._state, action))
        self._state, self._steps = result.state, self._steps + 1
        truncated = bool(result.truncated) or self._steps >= self._environment.step_limit
        reward = float(np.asarray(result.reward))
        return self._to_host(result.observation), reward, bool(result.terminated), truncated, {}

    def _key(self) -> jax.Array:
        return jax.random.key(self.np_random.integers(2**31))

    def _to_host(self, observation: Any) -> Any:
        if isinstance(self.observation_space, spaces.Discrete):
            return int(observation)
        return jax.tree.map(np.array, observation)


def _space_of(example: Any) -> spaces.Space:
    if isinstance(example, dict):
        return spaces.Dict({name: _space_of(part) for name, part in example.items()})
    if isinstance(example, tuple | list):
        return spaces.Tuple(map(_space_of, example))
    if not isinstance(example, jax.ShapeDtypeStruct):
        raise UserError(f"Gymnasium has no space for an observation of {type(example).__name__}.")
    if example.dtype == bool:
        return spaces.Box(0, 1, example.shape, example.dtype)
    limits = (np.finfo if example.dtype.kind == "f" else np.iinfo)(example.dtype)
    return spaces.Box(limits.min, limits.max, example.shape, example.dtype)


def _action_space(task: Task) -> spaces.Space:
    known: list[Any] = []
    for subtask in task.subtasks:
        if isinstance(subtask, Controller):
            raise UserError(f"Give an action_space: the actions of '{subtask.name}' are unknown.")
        if isinstance(subtask, Action | Skill):
            known += [subtask.action] if isinstance(subtask, Action) else list(subtask.actions)
    actions = np.array(known)
    if actions.ndim == 1 and actions.dtype.kind in "biu":
        first = min(int(actions.min()), 0)
        return spaces.Discrete(int(actions.max()) + 1 - first, start=first)
    reach = np.abs(actions).max(0).astype(np.float32)
    return spaces.Box(-reach, reach)


def _make(name: str, **options: Any) -> GymnasiumEnv:
    make_task, states = BUILT_IN[name]
    return GymnasiumEnv(make_task(**options), None if states is None else spaces.Discrete(states))


for _name in BUILT_IN:
    gymnasium.register(f"jaxmaxq/{_name}-v0", f"{__name__}:_make", kwargs={"name": _name})
