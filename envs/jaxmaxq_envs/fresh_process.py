"""An object's methods, run in a new interpreter: JAX hangs in a process that was forked."""

import dataclasses
import io
import os
import signal
import subprocess
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
import jax
from jax import tree_util

_JAX_SETTINGS = "jax_enable_x64", "jax_default_prng_impl", "jax_threefry_partitionable"


class FreshProcess:
    """Holds a copy of `target`, on the CPU, until it is closed or its owner ends."""

    def __init__(self, target: object) -> None:
        self._connection, theirs = Pipe()
        settings = {name.upper(): str(jax.config.values[name]) for name in _JAX_SETTINGS}
        settings |= {"JAX_PLATFORMS": "cpu", "PYTHONPATH": os.pathsep.join(sys.path)}
        with theirs:  # `multiprocessing` lets no worker of Gymnasium's start a process
            process = subprocess.Popen(
                [sys.executable, "-m", __name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=os.environ | settings,
            )
        self.close = weakref.finalize(self, _end, process, self._connection)
        pickler = _NotingPickler(buffer := io.BytesIO())
        pickler.dump(target)
        self._connection.send_bytes(buffer.getvalue())
        _send(self._connection, [(kind, _registration(kind)) for kind in pickler.pytree_types])

    def call(self, method: str, *arguments: object) -> Any:
        _send(self._connection, (method, arguments))
        answer = self._connection.recv()
        if isinstance(answer, Exception):
            raise answer
        return answer


class _NotingPickler(cloudpickle.Pickler):
    """A script's own classes travel by value, so JAX must be told again which are pytrees."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.pytree_types: list[type] = []

    def reducer_override(self, value: object) -> Any:
        reduced = super().reducer_override(value)
        is_copied = reduced is not NotImplemented
        if is_copied and isinstance(value, type) and tree_util.is_tree_node(value):
            self.pytree_types.append(value)
        return reduced


def _registration(kind: type) -> Callable[[Any], object] | None:
    if hasattr(kind, "tree_flatten"):
        return tree_util.register_pytree_node_class
    if not dataclasses.is_dataclass(kind):
        return None
    names = [field.name for field in dataclasses.fields(kind) if field.init]
    probe: Any = object.__new__(kind)
    for name in names:
        object.__setattr__(probe, name, name)
    data = jax.tree.leaves(probe)
    static = [name for name in names if name not in data]
    return partial(tree_util.register_dataclass, data_fields=data, meta_fields=static)


def _end(process: subprocess.Popen[bytes], connection: Connection) -> None:
    connection.close()
    process.kill()
    process.wait()


def _send(connection: Connection, message: object) -> None:
    connection.send_bytes(cloudpickle.dumps(message))


def _serve(connection: Connection) -> None:
    target = connection.recv()
    for kind, register in connection.recv():
        if register and not tree_util.is_tree_node(kind):
            register(kind)
    while True:
        method, arguments = connection.recv()
        try:
            answer = getattr(target, method)(*arguments)
        except Exception as error:
            answer = error
        _send(connection, answer)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for its owner
    with suppress(EOFError, ConnectionError):
        _serve(Connection(int(sys.argv[1])))
