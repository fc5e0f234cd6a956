"""Short scatters as one write after another. XLA makes a kernel of one with several indices."""

from functools import partial

from jax import Array, lax

from jaxmaxq.compute.jaxprs import Equation, replacing

SHORT = 16


def without_short_scatter(eqn: Equation) -> Equation:
    if not eqn.primitive.name.startswith("scatter"):
        return eqn
    shape, numbers = eqn.invars[1].aval.shape, eqn.params["dimension_numbers"]
    if len(shape) != 2 or not 1 < shape[0] <= SHORT or numbers.operand_batching_dims:
        return eqn
    return replacing(eqn.invars, eqn.outvars, partial(_in_turn, eqn))


def _in_turn(eqn: Equation, array: Array, indices: Array, updates: Array) -> list[Array]:
    (axis,) = set(range(updates.ndim)) - set(eqn.params["dimension_numbers"].update_window_dims)
    for k in range(len(indices)):
        own = lax.index_in_dim(indices, k), lax.index_in_dim(updates, k, axis)
        array = eqn.primitive.bind(array, *own, **eqn.params)
    return [array]
