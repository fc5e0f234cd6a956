"""GPU kernels in a tick, counted by XLA's own GPU compiler. It needs no GPU, and gives no timings.

Install the CUDA plugin at jaxlib's version V into a folder of its own, and name that:

pip install --no-deps --target gpu jax-cuda12-plugin==V jax-cuda12-pjrt==V nvidia-cuda-nvcc-cu12 \\
    nvidia-cuda-runtime-cu12
python benchmarks/kernels.py gpu
"""

import argparse
import os
import re
import sys
from functools import partial
from pathlib import Path

from measure import header, row

A100 = """gpu_device_info { threads_per_block_limit: 1024 threads_per_warp: 32
shared_memory_per_block: 49152 shared_memory_per_core: 167936 threads_per_core_limit: 2048
core_count: 108 fpus_per_core: 64 block_dim_limit_x: 2147483647 block_dim_limit_y: 65535
block_dim_limit_z: 65535 memory_bandwidth: 2039000000000 l2_cache_size: 41943040
clock_rate_ghz: 1.1105 device_memory_size: 79050250240 shared_memory_per_block_optin: 166912
cuda_compute_capability { major: 8 } registers_per_core_limit: 65536
registers_per_block_limit: 65536 thread_dim_limit_x: 1024 thread_dim_limit_y: 1024
thread_dim_limit_z: 64 }
platform_name: "CUDA" dnn_version_info { major: 9 minor: 8 patch: 0 } device_description_str: "A100"
"""


def compiled_text(task, lanes):
    import jax
    from jax.experimental import topologies

    from jaxmaxq.compute.xla import compile_fastest
    from jaxmaxq.engine.jobs import example_job
    from jaxmaxq.lifetime import block
    from jaxmaxq.model.model import Model

    model = Model(task)
    (card,) = topologies.get_topology_desc(
        "a100", "cuda", target_config=A100, topology="1x1x1"
    ).devices
    shaped = partial(jax.ShapeDtypeStruct, sharding=jax.sharding.SingleDeviceSharding(card))
    one = example_job(model), model.layout.shapes
    arguments = (
        *jax.tree.map(lambda x: shaped((lanes, *x.shape), x.dtype), one),
        shaped((), "int32"),
    )
    return compile_fastest(partial(block.run, model, lanes), arguments, card).run.as_text()


def launches(text):
    """In one tick, and in one round of the loop that takes a burst of ticks and starts trials."""
    from jaxmaxq.lifetime.trials import BURST

    bodies = dict(re.findall(r"^%?([\w.\-]+) \([^\n]*\{\n(.*?)^\}", text, re.M | re.S))

    def loops(body):
        """Each one's body, and its rounds if they are known."""
        for line in re.findall(r" while\(.*", body):
            rounds = re.search(r'"known_trip_count":\{"n":"(\d+)"', line)
            yield bodies[re.search(r"body=%?([\w.\-]+)", line)[1]], int(rounds[1]) if rounds else 1

    def count(body):
        own = len(re.findall(r" (?:fusion|custom-call|copy|sort|scatter)\(", body))
        return own + sum(rounds * count(inner) for inner, rounds in loops(body))

    bursts = [(x, body) for body in bodies.values() for x, rounds in loops(body) if rounds == BURST]
    return max((count(tick), count(burst) / BURST) for tick, burst in bursts)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("plugin", type=Path, help="the folder with the CUDA plugin")
    parser.add_argument("--lanes", type=int, default=1024)
    args = parser.parse_args()
    sys.path.insert(0, str(args.plugin))
    os.environ["JAX_PLATFORMS"] = "cpu"
    os.environ["XLA_FLAGS"] = f"--xla_gpu_cuda_data_dir={args.plugin / 'nvidia/cuda_nvcc'}"
    from larger_tasks import more_subtasks

    header("task", "subtasks", "kernels in a tick", "with the starts of trials")
    for base, copies in [("taxi", 11), ("foraging", 10)]:
        for task in (more_subtasks(times, base) for times in (1, copies)):
            tick, shared = launches(compiled_text(task, args.lanes))
            row(base, len(task.subtasks), tick, f"{shared:.0f}")


if __name__ == "__main__":
    main()
