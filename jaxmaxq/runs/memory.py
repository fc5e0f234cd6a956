"""An estimate of the memory that runs need, so that too many are refused before they start."""

import jax
import psutil

from jaxmaxq.errors import UserError
from jaxmaxq.maxq.usage import no_usage
from jaxmaxq.runs.cgroups import memory_limits
from jaxmaxq.runs.setup import Setup

HOST_COPIES = 3
"""Of all weights: this generation's, the next's, and a checkpoint's. As many of a lifetime's usage
exist while blocks are put in order."""

LIFETIME_BYTES = 1000
"""What one lifetime takes beside its weights and usage: its job, scores, plan and record."""


def check_memory(setup: Setup) -> None:
    runs = len(setup.runs)
    rows = setup.individuals + runs  # a newborn for each run
    weights = HOST_COPIES * rows * setup.model.bytes_each
    lifetimes = max(setup.individuals, runs * setup.config.evaluation.repeats)
    usage = sum(x.size * x.dtype.itemsize for x in jax.eval_shape(lambda: no_usage(setup.model)))
    needed, present = weights + lifetimes * (LIFETIME_BYTES + HOST_COPIES * usage), _present()
    if needed > present:
        raise UserError(
            f"These settings need about {needed / 2**30:,.1f} GiB of memory, and there are "
            f"{present / 2**30:.1f}. Lower `runs`, evolution.population or evaluation.repeats."
        )


def _present() -> int:
    return min([psutil.virtual_memory().total, *memory_limits()])
