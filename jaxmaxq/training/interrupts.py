"""Ctrl-C and SIGTERM: they break off a generation at once, but never a save."""

import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from types import FrameType
from typing import Any

PATIENCE_SECONDS = 1.0
"""Launchers may deliver one signal twice. A Ctrl-C that comes later than this is a second one."""


class Stopped(KeyboardInterrupt):
    """A signal has ended training."""

    def __init__(self, number: int, message: str = "Stopped.") -> None:
        super().__init__(message)
        self.number = number


@contextmanager
def handling(numbers: Sequence[int], handler: Any) -> Iterator[None]:
    """Only the main thread gets signals, so on another this does nothing."""
    on_main = threading.current_thread() is threading.main_thread()
    former = {number: signal.signal(number, handler) for number in numbers if on_main}
    try:
        yield
    finally:
        for number, old in former.items():
            signal.signal(number, old or signal.SIG_DFL)  # None: it was set outside Python


def reclaim_sigterm() -> None:
    """`jax.distributed.initialize` replaces Python's handler from C, with one that does nothing."""
    with handling([signal.SIGTERM], signal.getsignal(signal.SIGTERM) or signal.SIG_DFL):
        pass


@contextmanager
def postponing_signals() -> Iterator[None]:
    """A signal that comes within the block takes effect after it."""
    interrupts = Interrupts()
    try:
        with interrupts.deferred():
            yield
    finally:
        if interrupts.received:
            signal.raise_signal(interrupts.received)


class Interrupts:
    """While they are `deferred`, a signal is only noted, unless it comes within `allowed`."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._since, self._allowed = 0.0, False

    def deferred(self) -> AbstractContextManager[None]:
        return handling([signal.SIGINT, signal.SIGTERM], self._handle)

    @contextmanager
    def allowed(self) -> Iterator[None]:
        """A block that the first signal ends early."""
        with suppress(Stopped):
            try:
                self._allowed = True
                yield
            finally:
                self._allowed = False

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if self.received is None:
            self.received, self._since = number, time.monotonic()
            if self._allowed:
                raise Stopped(number)
        elif number == signal.SIGINT and time.monotonic() - self._since > PATIENCE_SECONDS:
            raise Stopped(number, "Stopped without waiting for the checkpoint.")
