"""Small worlds whose rules are written in plain Python, and then looked up in tables."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxmaxq import TimeStep

NORTH, SOUTH, EAST, WEST = (-1, 0), (1, 0), (0, 1), (0, -1)


class Transition(NamedTuple):
    successors: Sequence[int]  # one for each way that chance can fall; the intended one first
    reward: float = -1.0
    terminated: Sequence[bool] | bool = False


def look_up(table: ArrayLike, *index: ArrayLike) -> Array:
    """`table[index]`, without the cost of allowing negative indices."""
    return jnp.asarray(table).at[index].get(mode="clip", wrap_negative_indices=False)


def tabulate(states: int, function: Callable[[int], int]) -> Callable[[Array], Array]:
    """A Python function of the state, for JAX. One read also costs less than one division.

    It is -1 for a number that is no state, so that an input that reads it is out of range.
    """
    table = np.array([-1, *map(function, range(states)), -1])
    return lambda state: look_up(table, state + 1)


def thresholds(*chances: float) -> np.ndarray:
    """The `params` of a world in which the successors have these chances."""
    return np.cumsum(chances[:-1], dtype=np.float32)


class World:
    """States and actions are whole numbers, and the observation is the state.

    `step` takes one uniform number, which picks the successor.
    """

    def __init__(
        self,
        states: int,
        actions: int,
        starts: Sequence[int],
        rule: Callable[[int, int], Transition],
    ) -> None:
        self._starts, self._actions = np.array(starts, np.int32), actions
        rows = [rule(state, action) for state in range(states) for action in range(actions)]
        self._successors = np.array([row.successors for row in rows], np.int32)
        self._rewards = np.array([row.reward for row in rows], np.float32)
        self._ends = np.array([np.broadcast_to(r.terminated, len(r.successors)) for r in rows])

    def start(self, uniform: Array) -> Array:
        return look_up(self._starts, (uniform * len(self._starts)).astype(jnp.int32))

    def reset(self, params: np.ndarray, key: Array) -> tuple[Array, Array]:
        state = self.start(jax.random.uniform(key))
        return state, state

    def step(self, params: np.ndarray, uniforms: Array, state: Array, action: Array) -> TimeStep:
        row = state * self._actions + action
        column = sum((uniforms[0] >= threshold).astype(jnp.int32) for threshold in params)
        state = look_up(self._successors, row, column)
        return TimeStep(state, state, look_up(self._rewards, row), look_up(self._ends, row, column))
