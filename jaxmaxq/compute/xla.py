"""Everything that rests on XLA's internals. Each setting is given per program, never globally."""

import hashlib
import re
import warnings
from collections.abc import Callable
from typing import NamedTuple

import jax
from jax.experimental.xla_metadata import set_xla_metadata
from jax.stages import Compiled, Lowered

from jaxmaxq.files import cache_folder
from jaxmaxq.task.environment import Tree

CPU_OPTIONS = {
    # Level 3 unrolls 32-wide loops into scalar code before they can be vectorized.
    "xla_backend_optimization_level": 2,
    "xla_cpu_copy_insertion_use_region_analysis": True,
    "xla_cpu_enable_fast_min_max": True,
    # Library calls cost more than our small sums do.
    "xla_cpu_experimental_ynn_fusion_type": "",
    # The first splits small sums. The second lifts work out of loops that mostly do not run.
    "xla_disable_hlo_passes": "tree_reduction_rewriter,while-loop-invariant-code-motion",
}

_ONLY_AS_KERNELS = re.compile(r"stablehlo\.(custom_call|sort|fft)|chlo\.top_k")


class Program(NamedTuple):
    run: Compiled
    digest: str  # of all that it computes


def _as_one_kernel(function: Callable[..., Tree]) -> Callable[..., Tree]:
    """Have the CPU compiler emit one native function, with real branches and loops.

    It otherwise dispatches each operation as a kernel, which costs more than the operation.
    """
    return lambda *arguments: set_xla_metadata(
        function(*arguments), xla_cpu_small_call="true", inlineable="false"
    )


def compile_fastest(
    function: Callable[..., Tree],
    arguments: Tree,
    platform: str,
    scalar: bool,
    wrap: Callable[[Callable[..., Tree]], Callable[..., Tree]] = lambda function: function,
) -> Program:
    """Compile `wrap(function)`, making `function` one kernel if it is `scalar` code for a CPU.

    Some operations exist only as kernels of their own, and a later XLA may drop one of our
    settings, so slower ways follow the fastest.
    """
    traced = jax.jit(function)
    attempts = [(_as_one_kernel(traced), CPU_OPTIONS)] * scalar + [(traced, CPU_OPTIONS)]
    for candidate, options in attempts if platform == "cpu" else ():
        lowered = jax.jit(wrap(candidate), compiler_options=options).lower(*arguments)
        # A callback inside one kernel would abort the process rather than raise.
        if candidate is not traced and (found := _ONLY_AS_KERNELS.search(lowered.as_text())):
            reason = f"the task uses {found[0]}"
        else:
            try:
                return Program(lowered.compile(), _digest(lowered))
            except jax.errors.JaxRuntimeError as error:
                reason = str(error).splitlines()[0]
        warnings.warn(f"Falling back to slower code: {reason}", stacklevel=2)
    lowered = jax.jit(wrap(traced)).lower(*arguments)
    return Program(lowered.compile(), _digest(lowered))


def _digest(lowered: Lowered) -> str:
    return hashlib.sha256((jax.__version__ + lowered.as_text()).encode()).hexdigest()


def cache_compilations() -> None:
    """Keep compiled programs in the user's cache folder. This changes JAX's own settings.

    The commands call it. In a program of your own, call it before anything compiles.
    """
    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(cache_folder() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
