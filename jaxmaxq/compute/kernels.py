"""As much of a program as can be, in single native functions for a CPU.

XLA otherwise dispatches each operation as a kernel, which costs more than the operation. A few
operations, such as a long sort, exist only as kernels. The stretches between those become one each.
"""

import math
import re
from collections.abc import Callable
from functools import partial
from itertools import groupby

import jax
from jax import lax
from jax.extend import core

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute.barriers import kept_as_call, with_barriers
from jaxmaxq.compute.jaxprs import (
    CONTROL,
    Atom,
    Equation,
    evaluated,
    replacing,
    rewritten,
    variables,
)
from jaxmaxq.compute.scattering import without_short_scatter
from jaxmaxq.compute.sorting import without_short_sort

MUCH = 2**17
"""Bytes. XLA breaks up a function if a loop or branch in it has independent kernels that each touch
twice as many, even if only to read one number. It does not look for them in a body that is itself
one function."""

_ONLY_AS_KERNELS = re.compile(r"stablehlo\.(custom_call|sort|fft)|chlo\.top_k")
_lowers_to_a_kernel: dict[core.Primitive, bool] = {}


def in_few_kernels(function: Callable[..., Tree]) -> Callable[..., Tree]:
    def rewrite(
        is_outermost: bool, equations: list[Equation], results: list[Atom]
    ) -> list[Equation]:
        equations = [without_short_scatter(without_short_sort(eqn)) for eqn in equations]
        equations = with_barriers(equations, results)
        if is_outermost or any(map(_stands_alone, equations)):
            return _joined(equations, results, _as_one_kernel)
        return _joined(equations, results, _in_sequence) if _reads_much(equations) else equations

    return rewritten(function, partial(rewrite, False), partial(rewrite, True))


def _joined(
    equations: list[Equation], results: list[Atom], join: Callable[..., Tree]
) -> list[Equation]:
    joined: list[Equation] = []
    needed = set(variables(results))
    for is_alone, backwards in groupby(reversed(equations), _stands_alone):
        stretch = list(backwards)[::-1]
        made = [x for eqn in stretch for x in eqn.outvars]
        read = dict.fromkeys(x for eqn in stretch for x in variables(eqn.invars))
        inputs, outputs = [*read.keys() - made], [x for x in made if x in needed]
        inputs.sort(key=list(read).index)
        needed.update(inputs)
        if not is_alone:
            whole = partial(evaluated, stretch, inputs, outputs)
            stretch = [replacing(inputs, outputs, partial(join, whole))]
        joined[:0] = stretch
    return joined


def _as_one_kernel(function: Callable[..., Tree], *inputs: Tree) -> Tree:
    # XLA aborts if such a kernel has an unused parameter. The inner call uses them all, and the
    # barrier keeps XLA from replacing any by a constant.
    return _in_sequence(partial(_in_sequence, function), *lax.optimization_barrier(inputs))


def _in_sequence(function: Callable[..., Tree], *inputs: Tree) -> Tree:
    return kept_as_call(jax.jit(function)(*inputs), xla_cpu_small_call="true")


def _reads_much(equations: list[Equation]) -> bool:
    read = {
        x for eqn in equations if eqn.primitive.name not in CONTROL for x in variables(eqn.invars)
    }
    return sum(x.aval.size * x.aval.dtype.itemsize for x in read) >= MUCH


def _stands_alone(eqn: Equation) -> bool:
    """Whether it is, or holds, an operation that exists only as a kernel."""
    inside = list(core.jaxprs_in_params(eqn.params))
    if eqn.primitive.name in CONTROL:
        return any(_stands_alone(x) for jaxpr in inside for x in jaxpr.eqns)
    if eqn.primitive.name.startswith("scatter"):  # XLA rewrites one with a single index
        return math.prod(eqn.invars[1].aval.shape[:-1]) > 1
    if eqn.effects or any(_stands_alone(x) for jaxpr in inside for x in jaxpr.eqns):
        return True
    if not inside and eqn.primitive not in _lowers_to_a_kernel:
        inputs = list(variables(eqn.invars))
        alone = jax.jit(partial(evaluated, [eqn], inputs, eqn.outvars))
        shapes = (jax.ShapeDtypeStruct(x.aval.shape, x.aval.dtype) for x in inputs)
        text = alone.trace(*shapes).lower(lowering_platforms=("cpu",)).as_text()
        _lowers_to_a_kernel[eqn.primitive] = bool(_ONLY_AS_KERNELS.search(text))
    return _lowers_to_a_kernel.get(eqn.primitive, False)
