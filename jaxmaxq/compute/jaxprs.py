"""Rewriting traced programs. A rewrite takes and gives the equations of one level of a jaxpr."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jax.extend import core
from jax.interpreters import mlir

from jaxmaxq.base.arrays import Tree

type Equation = Any
type Atom = Any  # a variable or a literal
type Rewrite = Callable[[list[Equation], list[Atom]], list[Equation]]
"""From the equations, and the results that they must give."""

CONTROL = {"while", "cond", "scan"}


@dataclass(eq=False, frozen=True)
class _Value:
    array: Any


_constant = core.Primitive("constant")
_constant.def_abstract_eval(lambda value, aval: aval)
mlir.register_lowering(_constant, lambda _, value, aval: [mlir.ir_constant(value.array)])

_program = core.Primitive("program")
_program.multiple_results = True
_program.def_effectful_abstract_eval(lambda *_, jaxpr: (jaxpr.out_avals, jaxpr.effects))
mlir.register_lowering(_program, mlir.lower_fun(lambda *x, jaxpr: core.jaxpr_as_fun(jaxpr)(*x)))


def equation(
    primitive: core.Primitive, inputs: list[Atom], outputs: list[Atom], **params: Any
) -> Equation:
    return core.new_jaxpr_eqn(inputs, outputs, primitive, params, core.no_effects)


def replacing(inputs: list[Atom], outputs: list[Atom], function: Callable[..., Tree]) -> Equation:
    """An equation that gives its outputs by a function of its inputs."""
    closed = jax.make_jaxpr(function)(*(x.aval for x in inputs))
    return equation(_program, inputs, outputs, jaxpr=closed)


def evaluated(
    equations: list[Equation], inputs: list[Atom], outputs: list[Atom], *arguments: Tree
) -> list[Tree]:
    values = dict(zip(inputs, arguments, strict=True))
    for eqn in equations:
        own = (values[x] if isinstance(x, core.Var) else x.val for x in eqn.invars)
        results = eqn.primitive.bind(*own, **eqn.primitive.get_bind_params(eqn.params))
        results = results if eqn.primitive.multiple_results else [results]
        values.update(zip(eqn.outvars, results, strict=True))
    return [values[x] for x in outputs]


def variables(atoms: list[Atom]) -> Iterator[Atom]:
    return (x for x in atoms if isinstance(x, core.Var))


def rewritten(
    function: Callable[..., Tree], inner: Rewrite, outermost: Rewrite
) -> Callable[..., Tree]:
    """The function, rewritten from the inside of its loops and branches out. It needs a `jit`."""

    def run(*arguments: Tree) -> Tree:
        # `lojax` expands operations such as `searchsorted`, which would hide their loops.
        traced = jax.jit(jax.jit(function)).trace(*arguments).lojax
        program = core.jaxpr_as_fun(_rewritten(traced.jaxpr, inner, outermost))
        return jax.tree.unflatten(traced.out_tree, program(*jax.tree.leaves(arguments)))

    return run


def _rewritten(closed: Any, inner: Rewrite, own: Rewrite) -> Any:
    """Calls are inlined first, and equal equations merged, so that a rewrite sees all the work."""

    def inside(param: Any) -> Any:
        if type(param) is tuple:
            return tuple(map(inside, param))
        return _rewritten(param, inner, inner) if isinstance(param, core.ClosedJaxpr) else param

    flat: dict[Hashable, Any] = {}
    jaxpr, equations = closed.jaxpr, []
    results = _inline(jaxpr, {x: x for x in (*jaxpr.constvars, *jaxpr.invars)}, flat)
    for eqn in _live(list(flat.values()), results):
        if eqn.primitive.name in CONTROL:
            eqn = eqn.replace(params={name: inside(x) for name, x in eqn.params.items()})
        equations.append(eqn)
    new = jaxpr.replace(eqns=own(equations, results), outvars=results)
    return new if closed is jaxpr else closed.replace(jaxpr=new)


def _inline(jaxpr: Any, names: dict[Atom, Atom], flat: dict[Hashable, Any]) -> list[Atom]:
    """Add its equations to `flat`, with the `names` for its variables. Returns its results."""

    def named(atoms: list[Atom]) -> list[Atom]:
        return [names[x] if isinstance(x, core.Var) else x for x in atoms]

    for eqn in jaxpr.eqns:
        inputs = named(eqn.invars)
        if eqn.primitive.name == "jit" and not eqn.effects:
            called = eqn.params["jaxpr"]
            own = dict(zip(called.jaxpr.invars, inputs, strict=True))
            for x, array in zip(called.jaxpr.constvars, called.consts, strict=True):
                new = equation(_constant, [], [core.Var(x.aval)], value=_Value(array), aval=x.aval)
                flat.setdefault(id(array), new)
                (own[x],) = flat[id(array)].outvars
            outputs = _inline(called.jaxpr, own, flat)
        else:
            new = eqn.replace(invars=inputs, outvars=[core.Var(x.aval) for x in eqn.outvars])
            flat.setdefault(meaning := _meaning(new), new)
            outputs = flat[meaning].outvars
        names.update(zip(eqn.outvars, outputs, strict=True))
    return named(jaxpr.outvars)


def _meaning(eqn: Equation) -> Hashable:
    def of(x: Atom) -> Hashable:
        return x if isinstance(x, core.Var) else (x.aval, np.asarray(x.val).tobytes())

    return object() if eqn.effects else (eqn.primitive, *map(of, eqn.invars), *eqn.params.items())


def _live(equations: list[Equation], results: list[Atom]) -> list[Equation]:
    needed, kept = set(variables(results)), []
    for eqn in reversed(equations):
        if eqn.effects or not needed.isdisjoint(eqn.outvars):
            needed.update(variables(eqn.invars))
            kept.append(eqn)
    return kept[::-1]
