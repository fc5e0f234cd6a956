"""Short reductions, written out. A GPU would launch a kernel for each."""

from functools import partial, reduce
from typing import Any

from jax import Array, lax

from jaxmaxq.compute.jaxprs import Atom, Equation, replacing

SHORT = 16

_PAIRWISE = {"reduce_sum": lax.add, "reduce_max": lax.max, "reduce_min": lax.min}
_PAIRWISE |= {"reduce_or": lax.bitwise_or, "reduce_and": lax.bitwise_and}


def unrolled(equations: list[Equation], results: list[Atom]) -> list[Equation]:
    return [_unrolled(eqn) for eqn in equations]


def _unrolled(eqn: Equation) -> Equation:
    name, axes = eqn.primitive.name, eqn.params.get("axes", ())
    if name in _PAIRWISE and len(axes) == 1 and 0 < eqn.invars[0].aval.shape[axes[0]] <= SHORT:
        return replacing(eqn.invars, eqn.outvars, partial(_folded, _PAIRWISE[name], axes[0]))
    return eqn


def _folded(combine: Any, axis: int, x: Array) -> list[Array]:
    return [reduce(combine, (lax.index_in_dim(x, k, axis, False) for k in range(x.shape[axis])))]
