"""Lanes: copies of a computation that `vmap` advances together."""

from collections.abc import Callable

import jax
from jax import lax

from jaxmaxq.base.arrays import Tree

_AXIS = "lanes"


def in_lanes(function: Callable[..., Tree]) -> Callable[..., Tree]:
    """`vmap`, under which `control` masks work rather than skips it."""
    return jax.vmap(function, axis_name=_AXIS)


def vectorized() -> bool:
    """Whether this is being traced for lanes."""
    try:
        return lax.axis_size(_AXIS) > 1
    except NameError:
        return False
