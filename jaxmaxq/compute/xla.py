"""Everything that rests on XLA's internals. Each setting is given per program, never globally."""

import hashlib
import re
import warnings
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import jax
from jax._src import compilation_cache
from jax.experimental.xla_metadata import set_xla_metadata
from jax.stages import Compiled

from jaxmaxq.base.arrays import Tree
from jaxmaxq.base.caches import MAX_BYTES, Cache, trim
from jaxmaxq.base.files import cache_folder

Function: TypeAlias = Callable[..., Tree]

CPU_OPTIONS: dict[str, object] = {
    # Level 3 unrolls 32-wide loops into scalar code before they can be vectorized.
    "xla_backend_optimization_level": 2,
    "xla_cpu_enable_fast_min_max": True,
    # Library calls cost more than our small sums do.
    "xla_cpu_experimental_ynn_fusion_type": "",
    # The first splits small sums. The second lifts work out of loops that mostly do not run.
    "xla_disable_hlo_passes": "tree_reduction_rewriter,while-loop-invariant-code-motion",
}
# Never add xla_cpu_copy_insertion_use_region_analysis: it lets in-place writes overtake reads.

UNOPTIMIZED: dict[str, object] = {"xla_backend_optimization_level": 0}  # for what runs briefly

_ONLY_AS_KERNELS = re.compile(r"stablehlo\.(custom_call|sort|fft)|chlo\.top_k")


class Program(NamedTuple):
    run: Compiled
    digest: str  # of all that it computes


def as_call(function: Function, **marks: str) -> Function:
    """A function that XLA keeps as one call, so that nothing is fused across its boundary."""
    traced = jax.jit(function)
    return lambda *arguments: set_xla_metadata(traced(*arguments), inlineable="false", **marks)


def _as_one_kernel(function: Function) -> Function:
    """Have the CPU compiler emit one native function, with real branches and loops.

    It otherwise dispatches each operation as a kernel, which costs more than the operation.
    """
    # XLA aborts if such a kernel has an unused parameter. The inner call uses them all.
    return as_call(as_call(function), xla_cpu_small_call="true")


def compile_fastest(
    function: Function,
    arguments: Tree,
    platform: str,
    scalar: bool,
    wrap: Callable[[Function], Function] = lambda function: function,
) -> Program:
    """Compile `wrap(function)`, making `function` one kernel if it is `scalar` code for a CPU.

    Some operations exist only as kernels of their own, and a later XLA may drop one of our
    settings, so slower ways follow the fastest.
    """

    def attempt(one_kernel: bool, options: dict[str, object]) -> Program:
        whole = wrap(_as_one_kernel(function) if one_kernel else jax.jit(function))
        lowered = jax.jit(whole, compiler_options=options).lower(*arguments)
        text = lowered.as_text()
        if one_kernel and (found := _ONLY_AS_KERNELS.search(text)):
            raise NotImplementedError(f"the task uses {found[0]}")  # XLA might abort on it
        digest = hashlib.sha256(f"{jax.__version__} {options} {text}".encode())
        return Program(lowered.compile(), digest.hexdigest())

    for one_kernel in ([True] * scalar + [False]) * (platform == "cpu"):
        try:
            return attempt(one_kernel, CPU_OPTIONS)
        except (NotImplementedError, jax.errors.JaxRuntimeError) as error:
            reason = str(error).partition("\n")[0]
            warnings.warn(f"Falling back to slower code: {reason}", stacklevel=2)
    return attempt(False, {})


def cache_compilations() -> None:
    """Keep compiled programs in the user's cache folder. This changes JAX's own settings.

    The commands call it. In a program of your own, call it before anything compiles.
    """
    if jax.config.values["jax_compilation_cache_dir"]:
        return
    folder = cache_folder() / "compiled"
    chosen = jax.config.values["jax_compilation_cache_max_size"]
    max_bytes = MAX_BYTES if chosen < 0 else chosen
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_compilation_cache_max_size", max_bytes)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
    # JAX's own store writes in place, so a kill leaves half an entry, and it never replaces one.
    vars(compilation_cache).update(_cache=Cache(folder, max_bytes), _cache_initialized=True)
    trim(folder, max_bytes)
