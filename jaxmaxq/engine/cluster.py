"""Processes joined by `jax.distributed`. Each evolves its own share of the runs."""

import os

import jax
import numpy as np

from jaxmaxq.base.arrays import Tree
from jaxmaxq.base.errors import UserError


def join() -> None:
    """Join the processes that the environment names, if it names a coordinator."""
    if address := os.environ.get("JAX_COORDINATOR_ADDRESS"):
        count, own = (os.environ.get(name) for name in ("JAX_NUM_PROCESSES", "JAX_PROCESS_ID"))
        jax.config.update("jax_enable_preemption_service", False)  # it would swallow SIGTERM
        jax.distributed.initialize(
            address,
            int(count) if count else None,
            int(own) if own else None,
            cluster_detection_method="deactivate" if count and own else None,
        )


def is_leader() -> bool:
    """Whether this process writes the folder and shows progress."""
    return jax.process_index() == 0


def own_share(runs: int) -> slice:
    processes = jax.process_count()
    if runs < processes:
        raise UserError(f"{processes} processes need at least {processes} runs, not {runs}.")
    return slice(*_bounds(runs)[jax.process_index() :][:2])


def gather(tree: Tree, runs: int) -> Tree:
    """Each process gives arrays over its own runs, and gets them over all runs."""
    if jax.process_count() == 1:
        return tree
    from jax.experimental.multihost_utils import process_allgather

    sizes = np.diff(_bounds(runs))

    def whole(own: np.ndarray) -> np.ndarray:
        # As bytes, since JAX would narrow 64-bit numbers.
        rows = np.ascontiguousarray(own).reshape(len(own), -1).view(np.uint8)
        parts = process_allgather(np.pad(rows, ((0, int(sizes.max()) - len(own)), (0, 0))))
        joined = np.concatenate([part[:size] for part, size in zip(parts, sizes, strict=True)])
        return joined.view(own.dtype).reshape(runs, *own.shape[1:])

    return jax.tree.map(whole, tree)


def anywhere(flag: bool) -> bool:
    """Whether it is set in any process. All must call this together."""
    return bool(gather(np.array([flag]), jax.process_count()).any())


def _bounds(runs: int) -> list[int]:
    return [runs * k // jax.process_count() for k in range(jax.process_count() + 1)]
