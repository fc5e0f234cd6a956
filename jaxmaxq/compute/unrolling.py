"""Short reductions and loops, written out. A GPU would launch a kernel for each."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from jax import Array, lax

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute.jaxprs import CONTROL, Atom, Equation, replacing, rewritten

SHORT, SMALL = 32, 100  # rounds, and equations in each

_PAIRWISE = {"reduce_sum": lax.add, "reduce_max": lax.max, "reduce_min": lax.min}
_PAIRWISE |= {"reduce_or": lax.bitwise_or, "reduce_and": lax.bitwise_and}


def unrolled(function: Callable[..., Tree]) -> Callable[..., Tree]:
    def rewrite(equations: list[Equation], results: list[Atom]) -> list[Equation]:
        return list(map(_unrolled, equations))

    return rewritten(function, rewrite, rewrite)


def _unrolled(eqn: Equation) -> Equation:
    name, axes = eqn.primitive.name, eqn.params.get("axes", ())
    if name in _PAIRWISE and len(axes) == 1 and 0 < eqn.invars[0].aval.shape[axes[0]] <= SHORT // 2:
        return replacing(eqn.invars, eqn.outvars, partial(_folded, _PAIRWISE[name], axes[0]))
    if name == "scan" and eqn.params["length"] <= SHORT and _is_small(eqn.params["jaxpr"]):
        return eqn.replace(params=eqn.params | {"unroll": max(eqn.params["length"], 1)})
    return eqn


def _is_small(body: Any) -> bool:
    return len(body.eqns) <= SMALL and not any(x.primitive.name in CONTROL for x in body.eqns)


def _folded(combine: Any, axis: int, x: Array) -> list[Array]:
    return [reduce(combine, (lax.index_in_dim(x, k, axis, False) for k in range(x.shape[axis])))]
