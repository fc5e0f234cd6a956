"""The kinds of subtask: composites, which call others, and leaves, which act for one step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import chain

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxmaxq.base.arrays import Tree
from jaxmaxq.task.inputs import Approximator, Input, Reader, Unset, read

FAILURE = Unset(-1)
"""The default pseudo-reward. The learner scales it to the task's returns."""


@dataclass(frozen=True)
class Subtask:
    """What all subtasks have.

    Attributes:
        parents: The composites that may call it. The root alone has none.
        inputs: What its values depend on.
        approximator: How they are stored. The default is `RBF()`, which is a table if every
            input is discrete.
        arguments: Above 1, it takes an argument from 0 to `arguments - 1`, as Navigate(t) does.
        bindings: The ways to call it with an argument. With `{"source": reader}`, a hierarchy
            may hold the child `name(source)`. A reader's own second parameter, if it has one,
            is the caller's argument.
    """

    name: str
    _: KW_ONLY
    parents: Sequence[str] = ()
    inputs: Sequence[Input] = ()
    approximator: Approximator | None = None
    arguments: int = 1
    bindings: Mapping[str, Reader] = field(default_factory=dict)

    def is_active(self, observation: Tree, argument: Array) -> Array:
        """Whether this is one of its non-terminal states."""
        raise NotImplementedError

    def all_inputs(self) -> list[Input]:
        return list(self.inputs)


def _holds(condition: Reader | None, observation: Tree, argument: Array, default: bool) -> Array:
    value = default if condition is None else read(condition, observation, argument)
    return jnp.asarray(value, bool)


@dataclass(frozen=True, kw_only=True)
class Composite(Subtask):
    """Calls children until it ends: at its goal, on failure, or when no child can run.

    Attributes:
        goal: Its goal states. Without any, its goal is that the environment terminates.
        failure: Its non-goal terminal states. The goal wins where both hold.
        pseudo_reward: A number, given at every non-goal end, or a reader, asked at every end.
            By default it outweighs whatever a failure could save.
        edge_inputs: For the named children, what the completion function depends on in place
            of `inputs`.
        evolves_inputs: The adaptive search may hide any of its inputs from it.
    """

    goal: Reader | None = None
    failure: Reader | None = None
    pseudo_reward: float | Reader = FAILURE
    edge_inputs: Mapping[str, Sequence[Input]] = field(default_factory=dict)
    evolves_inputs: bool = False

    def is_active(self, observation: Tree, argument: Array) -> Array:
        at_goal = _holds(self.goal, observation, argument, False)
        return ~at_goal & ~_holds(self.failure, observation, argument, False)

    def all_inputs(self) -> list[Input]:
        return list(dict.fromkeys(chain(self.inputs, *self.edge_inputs.values())))

    def reward_for_ending(self, observation: Tree, argument: Array, terminated: Array) -> Array:
        """The pseudo-reward, given that the subtask ends here."""
        if callable(self.pseudo_reward):
            return read(self.pseudo_reward, observation, argument).astype(jnp.float32)
        at_goal = terminated if self.goal is None else read(self.goal, observation, argument)
        return jnp.where(at_goal, 0.0, jnp.float32(self.pseudo_reward))


@dataclass(frozen=True, kw_only=True)
class Leaf(Subtask):
    """A primitive subtask: it takes one of its actions and ends.

    Attributes:
        active: Where it can run; everywhere by default.
        reward: `(observation, next_observation) -> reward`, in place of the environment's.
        discount: Above 0, its values look ahead, scaled to stay in the range of the reward.
    """

    active: Reader | None = None
    reward: Callable[[Tree, Tree], ArrayLike] | None = None
    discount: float = 0.0

    @property
    def choices(self) -> int:
        """How many actions it chooses from."""
        return 1

    def act(self, observation: Tree, argument: Array, choice: Array) -> Array:
        """The environment's action for one of its choices."""
        raise NotImplementedError

    def is_active(self, observation: Tree, argument: Array) -> Array:
        return _holds(self.active, observation, argument, True)


@dataclass(frozen=True)
class Action(Leaf):
    """One of the environment's own actions."""

    action: ArrayLike | Sequence[float]

    def act(self, observation: Tree, argument: Array, choice: Array) -> Array:
        return jnp.asarray(np.asarray(self.action))


@dataclass(frozen=True)
class Controller(Leaf):
    """A hand-written rule from observation to action."""

    policy: Reader

    def act(self, observation: Tree, argument: Array, choice: Array) -> Array:
        return read(self.policy, observation, argument)


@dataclass(frozen=True)
class Skill(Leaf):
    """Learns which of `actions` to take. If the task pretrains, skills are frozen afterwards."""

    actions: Sequence[ArrayLike | Sequence[float]]

    @property
    def choices(self) -> int:
        return len(self.actions)

    def act(self, observation: Tree, argument: Array, choice: Array) -> Array:
        return jnp.asarray(np.asarray(self.actions))[choice]
