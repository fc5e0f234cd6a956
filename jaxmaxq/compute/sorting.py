"""Short sorts as plain comparisons. XLA's own is a kernel, whose launch costs several steps."""

from functools import partial

import jax.numpy as jnp
from jax import Array, lax

from jaxmaxq.compute.jaxprs import Equation, replacing

SHORT = 64


def without_short_sort(eqn: Equation) -> Equation:
    if eqn.primitive is not lax.sort_p or any(x.aval.dtype.kind == "c" for x in eqn.invars):
        return eqn
    axis, keys = eqn.params["dimension"], eqn.params["num_keys"]
    if not 0 < eqn.invars[0].aval.shape[axis] <= SHORT:
        return eqn
    return replacing(eqn.invars, eqn.outvars, partial(_sorted, axis, keys))


def _sorted(axis: int, keys: int, *operands: Array) -> list[Array]:
    """Stable, by the first `keys` operands in turn, with NaN last."""
    rows = [jnp.moveaxis(x, axis, -1) for x in operands]
    places = jnp.arange(rows[0].shape[-1])
    is_before = places < places[:, None]  # [..., i, j]: whether j comes before i
    for key in reversed(rows[:keys]):
        own, other = key[..., None], key[..., None, :]
        is_less = (other < own) | jnp.isnan(own) & ~jnp.isnan(other)
        is_more = (other > own) | jnp.isnan(other) & ~jnp.isnan(own)
        is_before = is_less | is_before & ~is_more
    ranks = is_before.sum(-1)
    order = jnp.where(ranks[..., None, :] == places[:, None], places, 0).sum(-1)
    return [jnp.moveaxis(jnp.take_along_axis(x, order, -1, mode="clip"), -1, axis) for x in rows]
