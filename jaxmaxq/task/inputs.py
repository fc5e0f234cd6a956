"""What a subtask sees of an observation, and the interface of whatever learns from it."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxmaxq.base.arrays import Tree

type Reader = Callable[..., ArrayLike]
"""A function of `(observation)`, or of `(observation, argument)` in a parameterized subtask."""


class Unset(float):
    """A default that tells that nobody chose it. `learning.rule=paper` takes it as it is."""


def takes_argument(reader: Reader) -> bool:
    parameters = inspect.signature(reader).parameters.values()
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) > 1


def read(reader: Reader, observation: Tree, argument: ArrayLike) -> Array:
    """Call a reader, with the subtask's argument if it takes one."""
    given = (observation, argument) if takes_argument(reader) else (observation,)
    return jnp.asarray(reader(*given))


@dataclass(frozen=True)
class Discrete:
    """A whole number from 0 to `levels - 1`, or a truth value if `levels` is 2."""

    name: str
    reader: Reader
    levels: int

    def level(self, observation: Tree, argument: ArrayLike) -> Array:
        return read(self.reader, observation, argument).astype(jnp.int32)


@dataclass(frozen=True)
class Continuous:
    """`size` real numbers, mostly between `low` and `high`.

    Passing a bound that was left out is an error. Where `known` is false, as for the angle to
    something out of sight, the numbers are ignored.

    With an infinite bound, their range is measured in random play before training. With `loose`,
    so is that of any number which passes its bounds there, or keeps to a sliver of them. If they
    are the pixels of an image, `shape` is its height, width and channels.
    """

    name: str
    reader: Reader
    low: float = Unset(-1)
    high: float = Unset(1)
    size: int = 1
    known: Reader | None = None
    loose: bool = False
    shape: tuple[int, int, int] | None = None

    def share(self, observation: Tree, argument: ArrayLike, unknown: float) -> Array:
        """[size]: 0 at `low` and 1 at `high`."""
        value = read(self.reader, observation, argument).astype(jnp.float32).reshape(self.size)
        share = (value - self.low) / (self.high - self.low)
        if self.known is None:
            return share
        return jnp.where(read(self.known, observation, argument), share, unknown)


Input = Discrete | Continuous


class ValueFunction(Protocol):
    """Learned values of one subtask: an output for each of its children or actions."""

    def init(self, key: Array) -> Tree:
        """Weights that have learned nothing."""

    def value(self, weights: Tree, observation: Tree, argument: Array) -> Callable[[Array], Array]:
        """A function from an output's index to its value, so that unused outputs cost nothing."""

    def update(
        self,
        weights: Tree,
        observation: Tree,
        argument: Array,
        output: Array,
        target: Array,
        rate: Array,
    ) -> Tree:
        """Move one output toward `target`. A rate of zero must change nothing."""


class Approximator(Protocol):
    """A kind of value function, such as `RBF`, `Table` or `Network`."""

    def build(self, inputs: Sequence[Input], outputs: int) -> ValueFunction: ...
