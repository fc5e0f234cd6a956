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
            input is discrete, or `AutoSum()` where that would be too large.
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

    def stops(self) -> list[tuple[Reader, bool]]:
        """Conditions, each with the answer at which the subtask is at a terminal state."""
        raise NotImplementedError

    def all_inputs(self) -> list[Input]:
        return list(self.inputs)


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
        most_inputs: It sees only so many of its inputs, and its table has room for no more. The
            adaptive search chooses them.
    """

    goal: Reader | None = None
    failure: Reader | None = None
    pseudo_reward: float | Reader = FAILURE
    edge_inputs: Mapping[str, Sequence[Input]] = field(default_factory=dict)
    evolves_inputs: bool = False
    most_inputs: int | None = None

    def stops(self) -> list[tuple[Reader, bool]]:
        return [(x, True) for x in (self.goal, self.failure) if x is not None]

    def all_inputs(self) -> list[Input]:
        return list(dict.fromkeys(chain(self.inputs, *self.edge_inputs.values())))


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

    def options(self) -> np.ndarray:
        """[choices, ...] The environment's action for each choice. A controller has none."""
        return np.zeros(0)

    def act(self, observation: Tree, argument: Array, choice: Array) -> Array:
        return jnp.asarray(self.options())[choice]

    def stops(self) -> list[tuple[Reader, bool]]:
        return [] if self.active is None else [(self.active, False)]


@dataclass(frozen=True)
class Action(Leaf):
    """One of the environment's own actions."""

    action: ArrayLike | Sequence[float]

    def options(self) -> np.ndarray:
        return np.asarray(self.action)[None]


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

    def options(self) -> np.ndarray:
        return np.asarray(self.actions)
