"""A process that holds one environment, and a compiled learner beside it.

A lifetime is played here from start to end, so no step crosses a pipe. If the environment hangs or
crashes, Python's fault handler writes where, and ends the process.
"""

import faulthandler
import pickle
import random
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxmaxq.base.arrays import Tree
from jaxmaxq.base.errors import UserError, blaming, place_in_users_code
from jaxmaxq.hosting.driver import Driver
from jaxmaxq.hosting.messages import OUTCOME, Kind, action_in, send
from jaxmaxq.hosting.observations import HostPacking

REARMING_SECONDS = 0.25  # setting the alarm costs as much as a few steps


class Recipe(NamedTuple):
    """See `hosted`."""

    make: Callable[[], Any]
    make_rendering: Callable[[], Any] | None
    encode: Callable[[Any], Tree] | None
    observation: Tree


class Worker:
    """Its owner calls its public methods, through a pipe."""

    def __init__(self, pipe: socket.socket, fault_file: int, timeout: float) -> None:
        self._pipe, self._fault_file, self._timeout = pipe, fault_file, timeout
        self._stream, self._next_rearming = pipe.makefile("rwb"), 0.0
        self._pickled: bytes = pickle.load(self._stream)
        self._drivers: dict[str, Driver] = {}

    def serve(self) -> None:
        while True:
            method, arguments = pickle.load(self._stream)
            try:
                result = getattr(self, method)(*arguments)
            except UserError as error:
                result = UserError(f"{error}{place_in_users_code(error)}")
            faulthandler.cancel_dump_traceback_later()
            self._next_rearming = 0.0
            send(self._stream, result)

    def load(self, digest: str, tick: bytearray) -> None:
        self._drivers[digest] = Driver(tick)
        _ = self._environment  # it may be slow to make, or fail

    def drive(self, digest: str, *arguments: Any) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """See `Driver.run`."""
        return self._drivers[digest].run(partial(self._answer, self._environment), *arguments)

    def play(self, requests: np.ndarray) -> np.ndarray:
        """The answers in one trial. From its end on, the last is repeated."""
        answers: list[np.ndarray] = []
        for request in requests:
            is_over = bool(answers) and answers[-1][1:3].any()
            answer = answers[-1] if is_over else self._answer(self._environment, request)
            answers.append(answer.copy())
        return np.stack(answers)

    def picture(self, request: np.ndarray) -> np.ndarray:
        self._answer(self._rendering, request)
        with blaming("The environment's render"):
            return np.asarray(self._rendering.render())

    @cached_property
    def _recipe(self) -> Recipe:
        with blaming("Sending the environment to its process"):
            return pickle.loads(self._pickled)

    @cached_property
    def _packing(self) -> HostPacking:
        return HostPacking(self._recipe.observation, OUTCOME.size // 4)

    @cached_property
    def _environment(self) -> Any:
        return self._made(self._recipe.make)

    @cached_property
    def _rendering(self) -> Any:
        assert self._recipe.make_rendering is not None
        return self._made(self._recipe.make_rendering)

    def _made(self, make: Callable[[], Any]) -> Any:
        self._rearm()
        _seed_globals(0)  # so that every process has the same one
        with blaming("Making the environment"):
            return make()

    def _answer(self, environment: Any, request: np.ndarray) -> np.ndarray:
        if time.monotonic() > self._next_rearming:
            self._rearm()
            if select.select([self._pipe], [], [], 0)[0]:  # during a call, only its owner's end
                raise EOFError
        kind, encode = request.item(0), self._recipe.encode
        try:
            if kind == Kind.RESET:
                _seed_globals(seed := request.item(1))
                (observation, _), outcome = environment.reset(seed=seed), (0, False, False)
            else:
                action = action_in(request, kind)
                observation, reward, terminated, truncated, _ = environment.step(action)
                outcome = reward, bool(terminated), bool(truncated)
            answer = self._packing.pack(encode(observation) if encode else observation)
            OUTCOME.pack_into(answer.data, 0, *outcome)
            return answer
        except Exception:
            with blaming(f"The environment's {'reset' if kind == Kind.RESET else 'step'}"):
                raise

    def _rearm(self) -> None:
        seconds = self._timeout + REARMING_SECONDS
        faulthandler.dump_traceback_later(seconds, file=self._fault_file, exit=True)
        self._next_rearming = time.monotonic() + REARMING_SECONDS


def _seed_globals(seed: int) -> None:
    """Many environments draw from these, and not from the generator that `reset` seeds."""
    random.seed(seed)
    np.random.seed(seed)


if __name__ == "__main__":
    for number in signal.SIGINT, signal.SIGTERM:  # they are for its owner, who saves first
        signal.signal(number, lambda *_: None)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    pipe, fault_file, timeout = sys.argv[1:]
    faulthandler.enable(int(fault_file), all_threads=False)
    with suppress(EOFError, ConnectionError):
        Worker(socket.socket(fileno=int(pipe)), int(fault_file), float(timeout)).serve()
