"""An environment is a pair of pure functions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import jax
from jax.typing import ArrayLike

from jaxmaxq.base.arrays import Tree
from jaxmaxq.hosting.host import Host
from jaxmaxq.task.shapes import Shape


class TimeStep(NamedTuple):
    """What `step` returns. A plain tuple in this order will do."""

    state: Tree
    observation: Tree
    reward: ArrayLike
    terminated: ArrayLike
    truncated: ArrayLike = False


@dataclass(frozen=True)
class Environment:
    """One copy of a world, written without a batch axis.

    Attributes:
        reset: `(params, key) -> (state, observation)`.
        step: `(params, key, state, action) -> TimeStep`.
        step_limit: A trial is truncated after this many steps.
        params: Arrays that describe the world. They are data: changing them does not recompile.
        restart: `(params, key, state) -> (state, observation)`. If given, it replaces `reset`
            after a trial that terminated, so that the next can go on from where that one ended.
        uniforms: Above 0, `step` receives this many uniform numbers from [0, 1) in place of its
            key. They are drawn for many steps at once, which is several times faster.
        draw: `(params, state) -> shapes`, from back to front, for replays and previews. It is plain
            Python, and gets NumPy values.
        heldout_params: In place of `params` for held-out scores and replays, such as to choose
            layouts that training never meets.
        encode: From an observation of the package that the world comes from, to this one's arrays.
            It is plain Python, and a loaded policy applies it to what it is given.
        host: Set by `hosted`.
    """

    reset: Callable[..., tuple[Tree, Tree]]
    step: Callable[..., tuple[Tree, ...]]
    step_limit: int
    params: Tree = None
    restart: Callable[..., tuple[Tree, Tree]] | None = None
    uniforms: int = 0
    draw: Callable[..., Iterable[Shape]] | None = None
    heldout_params: Tree = None
    encode: Callable[[Any], Tree] | None = None
    host: Host | None = None

    def held_out(self) -> "Environment":
        return self if self.heldout_params is None else replace(self, params=self.heldout_params)

    def shapes(self) -> tuple[Tree, Tree]:
        """The shapes and types of a state and of an observation."""
        fresh = partial(self.reset)  # or JAX would answer as it did before a global changed
        return jax.eval_shape(fresh, self.params, jax.random.key(0))
