"""The limits that Linux control groups put on this process's memory, as SLURM or Docker do."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

PROCESS = Path("/proc/self")


def memory_limits() -> list[int]:
    """In bytes, of its own groups and all above them, in both versions of cgroups."""
    limits = []
    for group in _groups():
        limits += _lines(group / "memory.max") + _lines(group / "memory.limit_in_bytes")
        # Version 1 also tells of groups above the mount, which a container cannot see.
        stats = _lines(group / "memory.stat")
        limits += [line.removeprefix("hierarchical_memory_limit ") for line in stats]
    return [int(limit) for limit in limits if limit.isdecimal()]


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
