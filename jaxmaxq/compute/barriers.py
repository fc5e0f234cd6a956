"""Barriers against fusion, placed by looking at a traced program.

XLA copies a cheap operation into each of its consumers. On a CPU that repeats whole chains of logic
many times over, keeps loops from being vectorized, and turns writes in place into copies.
"""

import math
from collections import Counter, defaultdict
from typing import Any

import jax
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend import core
from jax.interpreters import mlir

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute.jaxprs import CONTROL, Atom, Equation, equation, variables

CHEAP = 8
"""So many operations are sooner repeated than stored."""

_FREE = {"reshape", "squeeze", "slice", "broadcast_in_dim", "transpose", "split", "unstack"}
_FREE |= {"convert_element_type", "bitcast_convert_type", "iota", "constant"}
_SIMPLE = {"add", "sub", "mul", "neg", "and", "or", "xor", "not", "max", "min", "select_n", "clz"}
_SIMPLE |= {
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "shift_left",
    "shift_right_logical",
    "dynamic_slice",
}
_WRITES = {"dynamic_update_slice", "scatter", "scatter-add"}
_JOINS = {"concatenate", "stack"}


def kept_as_call(result: Tree, **marks: str) -> Tree:
    """Mark what a `jit` function has just returned, so that XLA does not inline that call."""
    return set_xla_metadata(result, inlineable="false", **marks)


_identity = jax.jit(lambda x: lax.optimization_barrier(x))
_barrier = core.Primitive("barrier")
_barrier.multiple_results = True
_barrier.def_impl(lambda *values: values)
_barrier.def_abstract_eval(lambda *values: values)
mlir.register_lowering(_barrier, mlir.lower_fun(lambda *values: kept_as_call(_identity(values))))


def together(values: list[Any]) -> list[Any]:
    """The same arrays, all of which are computed before any is used."""
    return _barrier.bind(*values)


def with_barriers(equations: list[Equation], results: list[Atom]) -> list[Equation]:
    """A value that would be computed more than once is stored, unless that costs little."""
    repeated, costs, rewritten = _repeated(equations, results), dict[Atom, Counter[int]](), []
    for place, eqn in enumerate(equations):
        name = eqn.primitive.name
        cost = Counter({place: 0 if name in _FREE else 1 if name in _SIMPLE else CHEAP + 1})
        for x in variables(eqn.invars):
            cost |= costs.get(x, {})
        if name in CONTROL | _WRITES or eqn.primitive is _barrier:
            cost.clear()
        stored = {
            x: core.Var(x.aval) for x in eqn.outvars if x in repeated and cost.total() > CHEAP
        }
        costs.update({x: cost for x in eqn.outvars if x not in stored})
        rewritten.append(eqn.replace(outvars=[stored.get(x, x) for x in eqn.outvars]))
        rewritten += [equation(_barrier, [raw], [x]) for x, raw in stored.items()]
    return rewritten


def _repeated(equations: list[Equation], results: list[Atom]) -> set[Atom]:
    """The values that more than one loop would read, or one loop more than once."""
    loops: dict[Atom, set[object]] = defaultdict(set, {x: {None} for x in variables(results)})
    repeated = set()
    for eqn in reversed(equations):
        name, size = eqn.primitive.name, max(map(_size, eqn.outvars), default=0)
        readers = set().union(*(loops[x] for x in eqn.outvars))
        if name not in _FREE and len(readers) > 1:
            repeated.update(eqn.outvars)
            readers = {object()}
        elif name in CONTROL or eqn.primitive is _barrier:
            readers = {None}
        elif readers == {None}:
            readers = {object()}
        for x in variables(eqn.invars):
            if name in _WRITES or (name not in CONTROL | _JOINS and _size(x) < size):
                loops[x] |= {None, object()}
            elif name not in CONTROL and _size(x) > size:
                loops[x] |= {(reader, y) for reader in readers for y in eqn.outvars}
            else:
                loops[x] |= readers
    return repeated


def _size(atom: Atom) -> int:
    return math.prod(getattr(atom.aval, "shape", ()))
