"""An estimate of the memory that runs need, so that too many are refused before they start."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import jax
import psutil

from jaxmaxq.base.errors import UserError
from jaxmaxq.config.setup import Setup
from jaxmaxq.lifetime.usage import no_usage

HOST_COPIES = 3
"""Of all weights: this generation's, the next's, and a checkpoint's. As many of a lifetime's usage
exist while blocks are put in order."""

PAGED_COPIES = 2
"""More, of large tables: the spare ones, and the one array that a checkpoint is made from."""

LIFETIME_BYTES = 1000
"""What one lifetime takes beside its weights and usage: its job, scores, plan and record."""

PROCESS = Path("/proc/self")


def check_memory(setup: Setup) -> None:
    runs = len(setup.runs)
    rows = runs * (setup.population + 1)  # a newborn for each run
    weights = (
        (HOST_COPIES + PAGED_COPIES * bool(setup.model.layout.paged))
        * rows
        * setup.model.bytes_each
    )
    lifetimes = runs * max(setup.population, setup.config.evaluation.repeats)
    usage = sum(x.size * x.dtype.itemsize for x in jax.eval_shape(lambda: no_usage(setup.model)))
    needed = weights + lifetimes * (LIFETIME_BYTES + HOST_COPIES * usage)
    if needed > (present := present_memory()):
        raise UserError(
            f"These settings need about {needed / 2**30:,.1f} GiB of memory, and there are "
            f"{present / 2**30:.1f}. Lower `runs`, evolution.population or evaluation.repeats."
        )


def present_memory() -> int:
    """In bytes: the machine's, or the lowest limit of a control group, as SLURM or Docker set."""
    limits = []
    for group in _groups():
        limits += _lines(group / "memory.max") + _lines(group / "memory.limit_in_bytes")
        # Version 1 also tells of groups above the mount, which a container cannot see.
        stats = _lines(group / "memory.stat")
        limits += [line.removeprefix("hierarchical_memory_limit ") for line in stats]
    return min([psutil.virtual_memory().total, *(int(x) for x in limits if x.isdecimal())])


def _groups() -> Iterator[Path]:
    own = {}  # by the type of the file system
    for line in _lines(PROCESS / "cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = Path(path)
    for line in _lines(PROCESS / "mountinfo"):
        root, mount = line.split()[3:5]
        kind = line.partition(" - ")[2].split()[0]
        if kind in own and own[kind].is_relative_to(root):
            below = own[kind].relative_to(root)
            yield from (mount / group for group in (below, *below.parents))


def _lines(file: Path) -> list[str]:
    with suppress(OSError):
        return file.read_text(errors="surrogateescape").splitlines()
    return []
