"""Where lifetimes run. An accelerator takes many at once, but each step far slower than a core."""

from typing import NamedTuple

import jax
import psutil

from jaxmaxq.base.errors import UserError
from jaxmaxq.compute.xla import devices_of, scalar_device
from jaxmaxq.config.settings import ComputeSettings

LIFETIMES_PER_CORE = 1024
"""In a generation. From so many for each core, an accelerator is taken to be the faster. This is an
estimate: a tick is some 100 launches of 2 µs, and lanes wait for the longest life for 80% of it."""


class Placement(NamedTuple):
    devices: tuple[jax.Device, ...]  # this process's, all of one kind
    threads: int  # blocks that run at once
    line: str  # what was chosen, and why


def place(settings: ComputeSettings, lifetimes: int, is_hosted: bool = False) -> Placement:
    """For generations of so many `lifetimes`."""
    default, cores = tuple(jax.local_devices()), settings.threads or usable_cores()
    if is_hosted:
        if settings.device not in ("auto", "cpu") or (settings.lanes or 1) > 1:
            fault = "A hosted environment trains on the CPU, in one lane for each process"
            raise UserError(f"{fault}. Remove compute.device and compute.lanes.")
        line = f"Training on the CPU, with the environment in {cores} process{'es' * (cores > 1)}."
        return Placement((scalar_device(),), cores, line)
    wanted, least = settings.device, cores * LIFETIMES_PER_CORE
    if wanted == "auto":
        devices = default if lifetimes >= least else devices_of("cpu") or default
    elif not (devices := devices_of(wanted)):
        found = f"JAX finds no {wanted.upper()}, only {_counted(default)}"
        raise UserError(f"compute.device: {found}. Install its plugin, or set compute.device=auto.")
    is_host = devices[0].platform == "cpu" and len(devices) == 1
    host = f"the CPU, with {cores} thread{'s' * (cores > 1)}"
    line = f"Training on {host if is_host else _counted(devices)}."
    if wanted == "auto" and devices != default:
        line += (
            f" The {default[0].device_kind} is for jobs from {least:,} lifetimes a generation, and"
            f" this has {lifetimes:,}: compute.device={default[0].platform} uses it anyway."
        )
    return Placement(devices, cores if is_host else 1, line)


def _counted(devices: tuple[jax.Device, ...]) -> str:
    return f"{len(devices)} × {devices[0].device_kind}"


def usable_cores() -> int:
    process = psutil.Process()
    return len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()
