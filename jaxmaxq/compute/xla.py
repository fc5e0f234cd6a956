"""Compiling, with XLA's internal settings. Each is given for one program, never globally."""

import hashlib
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import jax
from jax._src import compilation_cache
from jax.stages import Compiled

from jaxmaxq.base.arrays import Tree
from jaxmaxq.base.caches import MAX_BYTES, Cache, trim
from jaxmaxq.base.files import cache_folder
from jaxmaxq.compute.kernels import in_few_kernels
from jaxmaxq.compute.unrolling import unrolled

type Function = Callable[..., Tree]

CPU_OPTIONS: dict[str, object] = {
    # Level 3 unrolls 32-wide loops into scalar code before they can be vectorized.
    "xla_backend_optimization_level": 2,
    "xla_cpu_enable_fast_min_max": True,
    "xla_cpu_prefer_vector_width": 512,
    # Library calls cost more than our small sums do.
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_disable_hlo_passes": (
        "tree_reduction_rewriter,"  # splits small sums
        "while-loop-invariant-code-motion,"  # lifts work out of loops that mostly do not run
        "cpu-parallel-task-assigner"  # a kernel for several threads breaks up the one function
    ),
}
# Never add xla_cpu_copy_insertion_use_region_analysis: it lets in-place writes overtake reads.

UNOPTIMIZED: dict[str, object] = {"xla_backend_optimization_level": 0}  # for what runs briefly


class Program(NamedTuple):
    run: Compiled
    digest: str  # of all that it computes


def devices_of(platform: str) -> tuple[jax.Device, ...]:
    """Those of this process, if there are any."""
    with suppress(RuntimeError):
        return tuple(jax.local_devices(backend=platform))
    return ()


def scalar_device() -> jax.Device:
    """The best for a single lane: a CPU, unless JAX is kept from it."""
    return (devices_of("cpu") or jax.local_devices())[0]


def compile_fastest(
    function: Function,
    arguments: Tree,
    device: jax.Device,
    wrap: Callable[[Function], Function] = lambda function: function,
    donated: Sequence[int] = (),
) -> Program:
    """Compile `wrap(function)`. A later XLA may drop what we rest on, so slower ways follow."""

    def attempt(function: Function, options: dict[str, object]) -> Program:
        with jax.default_device(device):
            jitted = jax.jit(wrap(function), donate_argnums=donated, compiler_options=options)
            lowered = jitted.lower(*arguments)
        digest = hashlib.sha256(f"{jax.__version__} {options} {lowered.as_text()}".encode())
        return Program(lowered.compile(), digest.hexdigest())

    for fast in [in_few_kernels(function), function] * (device.platform == "cpu"):
        try:
            return attempt(fast, CPU_OPTIONS)
        except (NotImplementedError, jax.errors.JaxRuntimeError) as error:
            reason = str(error).partition("\n")[0]
            warnings.warn(f"Falling back to slower code: {reason}", stacklevel=2)
    return attempt(unrolled(function) if device.platform == "gpu" else function, {})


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
