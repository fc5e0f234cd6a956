"""Folders of results that could be computed again: bounded in size, and checked when read."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from jaxmaxq.base.files import write_file

MAX_BYTES = 2**30
_DIGEST_BYTES = hashlib.sha256().digest_size


class Cache:
    """Bytes by key. A damaged entry counts as missing, so the next `put` replaces it.

    Processes may share it without a lock, and one that cannot be written only costs time.
    """

    def __init__(self, folder: Path, max_bytes: int = MAX_BYTES) -> None:
        self._path, self._max_bytes = folder, max_bytes  # JAX reads `_path`

    def get(self, key: str) -> bytes | None:
        try:
            stored = self._file(key).read_bytes()
        except OSError:
            return None
        value = stored[:-_DIGEST_BYTES]
        if hashlib.sha256(value).digest() != stored[-_DIGEST_BYTES:]:
            return None
        with suppress(OSError):
            os.utime(self._file(key))
        return value

    def put(self, key: str, value: bytes) -> None:
        self.update({key: value})

    def update(self, values: Mapping[str, bytes]) -> None:
        with suppress(OSError):
            for key, value in values.items():
                write_file(self._file(key), value + hashlib.sha256(value).digest())
        trim(self._path, self._max_bytes)

    def _file(self, key: str) -> Path:
        return self._path / f"{key}-cache"


def trim(folder: Path, max_bytes: int) -> None:
    """Delete the files that were modified longest ago, until the rest fit."""
    files = []
    for path in folder.glob("*"):
        with suppress(OSError):  # another process may be trimming too
            status = path.stat()
            files.append((status.st_mtime_ns, status.st_size, path))
    for _, size, path in sorted(files, reverse=True):
        max_bytes -= size
        if max_bytes < 0:
            with suppress(OSError):
                path.unlink()
