"""Named arrays in a folder, through orbax. No other module knows it, and it is slow to import."""

import errno
import logging
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp


def read(path: Path) -> dict[str, Any]:
    with _checkpointer() as checkpointer:
        return checkpointer.restore(path.resolve(), args=ocp.args.PyTreeRestore())


def write(path: Path, arrays: Mapping[str, Any]) -> None:
    contiguous = {name: np.ascontiguousarray(x) for name, x in arrays.items()}
    try:
        with _checkpointer() as checkpointer:
            checkpointer.save(path, args=ocp.args.PyTreeSave(contiguous))
    except ValueError as error:  # how its storage layer reports a full disk
        if not (code := re.search(r"os_error_code='(\w+)'", str(error))):
            raise
        number = int(code[1]) if code[1].isdecimal() else getattr(errno, code[1], errno.EIO)
        raise OSError(number, os.strerror(number)) from error
    for mark in path.glob("commit_success.txt"):  # it names the folder, and runs are passed on
        mark.write_text("")


class _WaitingHandler(ocp.type_handlers.NumpyHandler):
    """Lets every write end before one's failure is raised.

    Orbax abandons the rest of a batch, and each of them prints a traceback whenever it ends.
    """

    async def serialize(
        self, values: Sequence[np.ndarray], infos: Sequence[Any], args: Any = None
    ) -> list[Any]:
        writes: list[Any] = []
        for value, info, own in zip(values, infos, args, strict=True):
            writes += await super().serialize([value], [info], [own])
        for one in writes:
            with suppress(Exception):
                one.result()
        for one in writes:
            one.result()
        return writes


@contextmanager
def _checkpointer() -> Iterator[Any]:
    """A synchronous one that logs nothing, and waits for no other process."""
    logger, process = logging.getLogger("absl"), jax.process_index()
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        alone = ocp.options.MultiprocessingOptions(primary_host=process, active_processes={process})
        types = ocp.type_handlers.create_type_handler_registry((np.ndarray, _WaitingHandler()))
        handler = ocp.PyTreeCheckpointHandler(
            multiprocessing_options=alone, type_handler_registry=types
        )
        with ocp.Checkpointer(handler, multiprocessing_options=alone) as checkpointer:
            yield checkpointer
    finally:
        logger.setLevel(level)
