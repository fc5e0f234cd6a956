"""The compiled lifetime, and how jobs are dealt to it over cores and devices."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from enum import IntEnum
from functools import lru_cache, partial
from typing import NamedTuple, Self

import jax
import numpy as np
import psutil
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxmaxq.base.arrays import Floats, Indices, Mask, Tree, concatenate, pick
from jaxmaxq.compute.xla import Program, compile_fastest
from jaxmaxq.config.settings import ComputeSettings
from jaxmaxq.config.setup import Setup
from jaxmaxq.engine.devices import place
from jaxmaxq.engine.hosting import HostedLifetimes
from jaxmaxq.engine.jobs import example_job
from jaxmaxq.engine.paging import PagedStore
from jaxmaxq.engine.store import DeviceStore, HostStore, Store
from jaxmaxq.lifetime import block
from jaxmaxq.lifetime.job import Job
from jaxmaxq.model.layout import LearnerState
from jaxmaxq.model.model import Model

MIN_LANES, MAX_LANES = 32, 16_384  # on an accelerator
LEAST_BLOCK_STEPS = 10_000  # a call costs as much as two thousand
CPU_BLOCK_BYTES = 2**20  # a CPU block's weights should stay in the core's cache
COPIES = 6  # of an individual's weights that an accelerator may hold at once


class Status(IntEnum):
    ABSENT = 0  # padding: a generation not yet run, or a place in a smaller population
    OK = 1
    NON_FUNCTIONAL = 2  # its root had no child to run
    DIVERGED = 3  # its values stopped being finite


class Scores(NamedTuple):
    """[jobs]"""

    tally: Tree  # a `Tally` of NumPy arrays
    usage: Tree  # a `Usage` of them
    finite: Mask


def assess(scores: Scores) -> tuple[Indices, Floats, Floats]:
    """Each lifetime's status, mean steps and mean return."""
    tally = scores.tally
    status = np.where(tally.functional, Status.OK, Status.NON_FUNCTIONAL)
    status = np.where(scores.finite, status, Status.DIVERGED)
    trials = np.where(status == Status.OK, tally.counted_trials, np.nan)
    steps = tally.counted_steps + tally.forfeited_steps.astype(float)
    return status, steps / trials, tally.counted_return / trials


class Engine:
    """Runs any number of lifetimes through one compiled program.

    Args:
        jobs: The most that one call is likely to bring. It decides the device, and sizes an
            accelerator's blocks.

    Attributes:
        line: Where it runs, in words.
    """

    def __init__(self, model: Model, settings: ComputeSettings, jobs: int) -> None:
        self._host = model.task.environment.host
        devices, self._threads, self.line = place(settings, jobs, is_hosted=bool(self._host))
        self._model, self.device, self._paged = model, devices[0], False
        self._sharding = NamedSharding(Mesh(devices, ("runs",)), PartitionSpec("runs"))
        on_cpu = self.device.platform == "cpu"
        if self._host:  # a thread hands each job to a process
            self._resident, self.lanes, self._capacity = False, 1, 1
            self._host.start(min(self._threads, jobs))
        elif on_cpu and len(devices) == 1:  # many small blocks, on a thread for each core
            self._resident, self.lanes = False, settings.lanes or 1
            self._capacity = self.lanes * int(np.clip(CPU_BLOCK_BYTES // model.bytes_each, 2, 32))
            if self.lanes == 1 and model.layout.paged:
                self._paged, self._capacity = True, 1
        else:  # one large block on each device, or as few as fit
            share, fitting = -(-jobs // len(devices)), individuals_that_fit(self.device, model)
            self._resident = share <= fitting
            self._capacity = min(max(2 ** math.ceil(math.log2(share)), MIN_LANES), fitting)
            self.lanes = settings.lanes or (1 if on_cpu else min(self._capacity, MAX_LANES))
        start = time.perf_counter()
        self.program = _compile(model, self.lanes, self._capacity, self._sharding)
        if isinstance(self.program, HostedLifetimes):
            self.program.load()
        self.compile_seconds = time.perf_counter() - start

    @classmethod
    def of(cls, setup: Setup, share: int | None = None) -> Self:
        """Sized for training a `share` of the runs, or all, so that one program serves a call."""
        runs = len(setup.runs) if share is None else share
        return cls(setup.model, setup.config.compute, runs * setup.population)

    def store(self, learners: LearnerState, rows_per_run: int) -> Store:
        """A home for a copy of rows of weights."""
        layout = self._model.layout
        if self._resident:
            return DeviceStore.spread(
                layout, layout.stacked(learners), rows_per_run, self._sharding
            )
        return (PagedStore.of if self._paged else HostStore)(layout, layout.stacked(learners))

    def run(
        self,
        store: Store,
        rows: Indices,
        jobs: Job,
        keep: bool = True,
        lengths: np.ndarray | None = None,
    ) -> Scores:
        """Each job starts from its row, and with `keep` leaves there what it has learned.

        Jobs start in the order given, so the longest should come first. Their expected
        `lengths`, in steps, help to share them out evenly. A reading that leaves its range in any
        of them raises a `UserError`.
        """

        def run_block(chosen: Indices) -> tuple[Indices, Scores]:
            used = chosen >= 0
            own_rows = np.where(used, rows[chosen], -1)
            counts = used.sum(1, dtype=np.int32)
            outcome = self.program.run(pick(jobs, chosen), store.read(own_rows, keep), counts)
            for own in map(tuple, np.argwhere(used & (np.asarray(outcome.fault) > 0))):
                fault, seen = pick(jax.device_get((outcome.fault, outcome.last_seen)), own)
                raise self._model.explain(int(fault), seen)
            if keep:
                store.write(own_rows, outcome.learners)
            scores = Scores(outcome.tally, outcome.usage, np.asarray(outcome.finite))
            return chosen[used], jax.tree.map(lambda x: np.asarray(x)[used], scores)

        pool, blocks = ThreadPoolExecutor(self._threads), self._blocks(store, rows, lengths)
        try:
            chosen, scores = concatenate(list(pool.map(run_block, blocks)))
        except BaseException:
            if self._host:  # or the other threads would wait for their lifetimes
                pool.shutdown(wait=False, cancel_futures=True)
                self._host.close()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        return pick(scores, np.argsort(chosen))

    def _blocks(self, store: Store, rows: Indices, lengths: np.ndarray | None) -> Iterator[Indices]:
        """[shards, capacity] indices of jobs, padded with -1."""
        shards = self._sharding.num_devices
        in_turn = np.arange(len(rows)) % shards
        home = store.shard_of(rows) if isinstance(store, DeviceStore) else in_turn
        queues = [np.flatnonzero(home == shard) for shard in range(shards)]
        lengths = np.full(len(rows), LEAST_BLOCK_STEPS) if lengths is None else lengths
        ends = np.concatenate([[0], np.cumsum(lengths)])
        while fair := max(map(len, queues)):
            if self._threads > 1:  # blocks shrink toward the end, so that all finish together
                done = len(rows) - fair
                steps = max((ends[-1] - ends[done]) / (3 * self._threads), LEAST_BLOCK_STEPS)
                fair = int(np.searchsorted(ends, ends[done] + steps, side="right")) - 1 - done
            size = min(max(fair, self.lanes), self._capacity)
            chosen = np.full((shards, self._capacity), -1)
            for shard, queue in enumerate(queues):
                chosen[shard, : len(queue[:size])], queues[shard] = queue[:size], queue[size:]
            yield chosen


def individuals_that_fit(device: jax.Device, model: Model) -> int:
    room = (device.memory_stats() or {}).get("bytes_limit", psutil.virtual_memory().total)
    return max(1, room // (COPIES * model.bytes_each))


@lru_cache(maxsize=8)
def _compile(
    model: Model, lanes: int, capacity: int, sharding: NamedSharding
) -> Program | HostedLifetimes:
    if model.task.environment.host:
        return HostedLifetimes(model)
    shards = sharding.num_devices

    def per_shard(run: Callable[..., Tree]) -> Callable[..., Tree]:
        def on_one(*arguments: Tree) -> Tree:
            return jax.tree.map(lambda x: x[None], run(*pick(arguments, 0)))

        specs: Tree = {"mesh": sharding.mesh, "in_specs": sharding.spec, "out_specs": sharding.spec}
        return on_one if shards == 1 else jax.shard_map(on_one, check_vma=False, **specs)

    def shaped(tree: Tree, *leading: int) -> Tree:
        struct = partial(jax.ShapeDtypeStruct, sharding=sharding if shards > 1 else None)
        return jax.tree.map(lambda x: struct((*leading, *x.shape), x.dtype), tree)

    blocks = shaped((example_job(model), model.layout.shapes), shards, capacity)
    arguments = *blocks, shaped(np.int32(0), shards)
    run, device = partial(block.run, model, lanes), sharding.mesh.devices.flat[0]
    return compile_fastest(run, arguments, device, per_shard, [1])
