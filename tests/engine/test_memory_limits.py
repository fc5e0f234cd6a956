"""The memory that there is, under control groups laid out as SLURM and containers have them."""

from pathlib import Path

import psutil
import pytest

from jaxmaxq.engine import memory

V1, V2, LIMIT, UNLIMITED = "memory.limit_in_bytes", "memory.max", 2**26, 2**63 - 4096


@pytest.mark.parametrize(
    ("own", "root", "kind", "files"),
    [
        ("0::/", "/", "cgroup2", {V2: LIMIT}),
        ("0::/job/step", "/", "cgroup2", {f"job/{V2}": LIMIT, f"job/step/{V2}": "max"}),
        ("0::/job/step", "/", "cgroup2", {f"job/{V2}": 2 * LIMIT, f"job/step/{V2}": LIMIT}),
        ("0::/job", "/", "cgroup2", {f"job/{V2}": LIMIT, f"other/{V2}": 1}),
        ("4:memory:/job/step\n1:cpu:/", "/", "cgroup", {V1: UNLIMITED, f"job/{V1}": LIMIT}),
        ("4:cpu,memory:/pod/job\n0::/", "/pod", "cgroup", {f"job/{V1}": LIMIT}),
        ("4:memory:/a", "/a", "cgroup", {"memory.stat": f"hierarchical_memory_limit {LIMIT}"}),
    ],
)
def test_the_lowest_limit_on_the_way_up_counts(own, root, kind, files, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "PROCESS", tmp_path)
    assert memory.present_memory() == psutil.virtual_memory().total
    Path("cgroup").write_text(f"{own}\n")
    Path("mountinfo").write_text(f"40 36 0:36 {root} {tmp_path}/fs rw shared:9 - {kind} none rw\n")
    for name, content in files.items():
        Path("fs", name).parent.mkdir(parents=True, exist_ok=True)
        Path("fs", name).write_text(f"{content}\n")
    assert memory.present_memory() == LIMIT
