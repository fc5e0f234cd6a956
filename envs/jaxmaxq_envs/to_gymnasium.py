"""Our environments, and any task's, as Gymnasium environments.

Importing this module registers `jaxmaxq/Taxi-v0` and the others in `BUILT_IN`.
"""

import os
from functools import cached_property
from typing import Any

import gymnasium
import jax
import numpy as np
from gymnasium import spaces

from jaxmaxq import Action, Controller, Environment, Skill, Task, TimeStep, UserError
from jaxmaxq_envs import cyber_rodent, key_door, taxi
from jaxmaxq_envs.fresh_process import FreshProcess
from jaxmaxq_envs.rooms import four_rooms, two_rooms

BUILT_IN: dict[str, tuple[Any, int | None]] = {
    "CyberRodent": (cyber_rodent.make_task, None),
    "FourRooms": (four_rooms.make_four_rooms, four_rooms.STATES),
    "KeyDoor": (key_door.make_task, key_door.STATES),
    "Taxi": (taxi.make_task, taxi.world.STATES),
    "TwoRooms": (two_rooms.make_two_rooms, two_rooms.STATES),
}
"""What makes each task, and how many states it has if its observation is a state's number."""

_IMPORTING_PROCESS = os.getpid()
FRAME_INCHES, FRAME_DOTS_PER_INCH = 4, 100


class GymnasiumEnv(gymnasium.Env):
    """One copy of a task's environment. Its observations are what the task's policies take.

    Args:
        observation_space: By default, unbounded spaces nested like the observation.
        action_space: By default, the smallest that holds the actions of all leaves.
        render_mode: None, or `rgb_array` if the environment has a `draw` function.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(
        self,
        task: Task,
        observation_space: spaces.Space | None = None,
        action_space: spaces.Space | None = None,
        render_mode: str | None = None,
    ) -> None:
        if task.environment.host:
            raise UserError("This task's environment is plain Python already. Use it as it is.")
        self._environment = task.environment
        modes = [] if task.environment.draw is None else self.metadata["render_modes"]
        if render_mode not in (None, *modes):
            raise UserError(f"render_mode: expected one of {[None, *modes]}, not {render_mode!r}.")
        self.metadata, self.render_mode = self.metadata | {"render_modes": modes}, render_mode
        self._simulator, self._helper = _Simulator(task.environment), dict[int, FreshProcess]()
        self.action_space = _action_space(task) if action_space is None else action_space
        if observation_space is None:
            observation_space = self._call("observation_space")
        self.observation_space = observation_space
        self._steps: int | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        observation, self._steps = self._call("reset", self._seed()), 0
        return self._in_space(observation), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._steps is None:
            raise gymnasium.error.ResetNeeded("Call reset() before step().")
        action = np.asarray(action, self.action_space.dtype)
        if isinstance(self.action_space, spaces.Discrete) and action not in self.action_space:
            raise gymnasium.error.InvalidAction(f"{action} is not in {self.action_space}.")
        uniforms = self._environment.uniforms
        noise = self.np_random.random(uniforms, np.float32) if uniforms else self._seed()
        observation, reward, terminated, truncated = self._call("step", noise, action)
        self._steps += 1
        truncated = bool(truncated) or self._steps >= self._environment.step_limit
        return self._in_space(observation), float(reward), bool(terminated), truncated, {}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if self._steps is None:
            raise gymnasium.error.ResetNeeded("Call reset() before render().")
        return self._call("frame")

    def close(self) -> None:
        if helper := self._helper.pop(os.getpid(), None):
            helper.close()

    def _call(self, method: str, *arguments: object) -> Any:
        """Gymnasium forks the workers of an asynchronous vector, and JAX cannot run in those."""
        if (process := os.getpid()) == _IMPORTING_PROCESS:
            return getattr(self._simulator, method)(*arguments)
        if process not in self._helper:
            self._helper[process] = FreshProcess(self._simulator)
        return self._helper[process].call(method, *arguments)

    def _seed(self) -> np.integer:
        return self.np_random.integers(2**31)

    def _in_space(self, observation: Any) -> Any:
        is_number = isinstance(self.observation_space, spaces.Discrete)
        return int(observation) if is_number else observation


class _Simulator:
    """All that needs JAX. It takes and gives NumPy values."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._reset, self._step = jax.jit(environment.reset), jax.jit(environment.step)
        self._state: Any = None

    @cached_property
    def _params(self) -> Any:
        return jax.device_put(self._environment.params)

    def observation_space(self) -> spaces.Space:
        return _space_of(self._environment.shapes()[1])

    def reset(self, seed: int) -> Any:
        self._state, observation = self._reset(self._params, jax.random.key(seed))
        return jax.tree.map(np.array, observation)

    def step(self, noise: Any, action: np.ndarray) -> tuple[Any, ...]:
        """`noise` is the environment's uniform numbers, or else a key's seed."""
        noise = noise if self._environment.uniforms else jax.random.key(noise)
        result = TimeStep(*self._step(self._params, noise, self._state, action))
        self._state = result.state
        return jax.tree.map(np.array, result[1:])

    def frame(self) -> np.ndarray:
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

        from jaxmaxq.reports import paint

        assert self._environment.draw is not None
        canvas = FigureCanvasAgg(Figure((FRAME_INCHES, FRAME_INCHES), FRAME_DOTS_PER_INCH))
        axes = canvas.figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        paint(axes, self._environment.draw(*jax.device_get((self._params, self._state))))
        canvas.draw()
        return np.array(canvas.buffer_rgba())[..., :3]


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


class _BuiltIn(GymnasiumEnv):
    def __init__(self, name: str, render_mode: str | None = None, **options: Any) -> None:
        make_task, states = BUILT_IN[name]
        space: spaces.Space | None = None if states is None else spaces.Discrete(states)
        super().__init__(make_task(**options), space, render_mode=render_mode)


for _name in BUILT_IN:
    gymnasium.register(f"jaxmaxq/{_name}-v0", f"{__name__}:_BuiltIn", kwargs={"name": _name})
