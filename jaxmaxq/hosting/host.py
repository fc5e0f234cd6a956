"""The processes in which one environment steps. Each caller that is busy has one to itself."""

import os
import pickle
import re
import socket
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import cloudpickle
import jax
import numpy as np

from jaxmaxq.base.arrays import Tree
from jaxmaxq.base.errors import UserError
from jaxmaxq.hosting.messages import send
from jaxmaxq.hosting.worker import Recipe

FRAMES_SHOWN = 3  # of the stack at which it hung or crashed

QUIET = {"OMP_NUM_THREADS": "1", "SDL_AUDIODRIVER": "dummy", "SDL_VIDEODRIVER": "dummy"}
"""Unless the user has set them: a process takes one core, and opens no window."""


class Host:
    """An environment in plain Python. Processes start when they are needed.

    Attributes:
        renders: Whether it has `pictures`.
    """

    def __init__(self, recipe: Recipe, timeout: float) -> None:
        try:
            self._pickled = cloudpickle.dumps(recipe)
        except Exception as error:
            fault = f"The function that makes the environment cannot be pickled ({error})"
            raise UserError(f"{fault}. Let it build all that it needs itself.") from None
        self.renders, self._timeout = recipe.make_rendering is not None, timeout
        self._folder, self._path = Path.cwd(), list(map(str, sys.path))
        self._idle: list[_Process] = []
        self._busy: set[_Process] = set()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": [], "_busy": set()}

    def start(self, count: int) -> None:
        """So many processes, without waiting for them."""
        self._idle += [self._new() for _ in range(count - len(self._idle))]

    def close(self) -> None:
        """End all processes, even busy ones. A later call starts new ones."""
        idle, self._idle = self._idle, []
        for process in [*idle, *self._busy]:
            process.end()

    def load(self, digest: str, tick: bytearray) -> None:
        """Have the processes that are waiting compile it now, all at once."""
        with ExitStack() as held, ThreadPoolExecutor() as pool:
            processes = [held.enter_context(self._process()) for _ in range(len(self._idle))]
            list(pool.map(lambda process: process.load(digest, tick), processes))

    def drive(self, digest: str, tick: bytearray, *arguments: Any) -> tuple[Tree, list[Tree]]:
        """A lifetime of a serialized tick, which each process compiles once. See `Driver.run`."""
        with self._process() as process:
            process.load(digest, tick)
            return process.call("drive", digest, *arguments)

    def play(self, requests: np.ndarray) -> np.ndarray:
        """[trials, steps, words] The answers to requests that were chosen beforehand."""
        with self._process() as process:
            return np.stack([process.call("play", trial) for trial in requests])

    def pictures(self, requests: np.ndarray) -> Iterator[np.ndarray]:
        """What `render` gives after each of a trial's requests."""
        with self._process() as process, suppress(GeneratorExit):
            yield from (process.call("picture", request) for request in requests)

    @contextmanager
    def _process(self) -> Iterator["_Process"]:
        try:
            process = self._idle.pop()
        except IndexError:
            process = self._new()
        self._busy.add(process)
        try:
            yield process
            self._idle += [process] * process.end.alive
        except BaseException:
            process.end()
            raise
        finally:
            self._busy.discard(process)

    def _new(self) -> "_Process":
        return _Process(self._pickled, self._timeout, self._folder, self._path)


class _Process:
    """A new interpreter: JAX hangs in a forked one, and a spawned one runs the user's script."""

    def __init__(self, pickled: bytes, timeout: float, folder: Path, path: list[str]) -> None:
        ours, theirs = socket.socketpair()
        self._stream = ours.makefile("rwb")
        self._faults: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        self._unsent, self._timeout, self._loaded = [pickled], timeout, set[str]()
        files = theirs.fileno(), self._faults.fileno()
        settings = {
            "JAX_PLATFORMS": "cpu",
            "JAX_NUM_CPU_DEVICES": "1",
            "PJRT_NPROC": "1",  # or XLA may pass each tick to another thread
            "JAX_ENABLE_X64": str(jax.config.values["jax_enable_x64"]),
            "PYTHONPATH": os.pathsep.join(entry or os.curdir for entry in path),
            "PYTHONHASHSEED": "0",  # or the order of a set would differ between them
        }
        with ours, theirs:
            self._child = subprocess.Popen(
                [sys.executable, "-Pm", "jaxmaxq.hosting.worker", *map(str, (*files, timeout))],
                stdin=subprocess.DEVNULL,
                stdout=sys.__stderr__,
                pass_fds=files,
                cwd=folder,
                env=QUIET | os.environ | settings,
            )
        self.end = weakref.finalize(self, _kill, self._child)

    def load(self, digest: str, tick: bytearray) -> None:
        if digest not in self._loaded:
            self.call("load", digest, tick)
            self._loaded.add(digest)

    def call(self, method: str, *arguments: Any) -> Any:
        try:
            while self._unsent:
                send(self._stream, self._unsent.pop())
            send(self._stream, (method, arguments))
            result = pickle.load(self._stream)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise UserError(self._cause_of_death()) from None
        if isinstance(result, UserError):
            raise result
        return result

    def _cause_of_death(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(1)
        self.end()
        self._faults.seek(0)
        written = self._faults.read().decode(errors="replace")
        frames = re.findall(r'File "(.*)", line (\d+) in (.*)', written.rpartition("Thread ")[2])
        own = [x for x in frames if "jaxmaxq/hosting" not in x[0] and not x[0].startswith("<")]
        place = "".join("\n  {}, line {}, in {}".format(*x) for x in own[:FRAMES_SHOWN])
        if written.startswith("Timeout"):
            fault = f"The environment hangs: one call took more than {self._timeout:g} s"
            return f"{fault}. If it is only slow, raise its `timeout`.{place}"
        cause = written.partition("\n")[0] or f"status {self._child.returncode}"
        return f"The environment's process has ended ({cause}).{place}"


def _kill(child: subprocess.Popen[bytes]) -> None:
    child.kill()
    child.wait()
