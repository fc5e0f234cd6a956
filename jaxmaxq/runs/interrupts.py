"""Ctrl-C and SIGTERM: they break off a generation at once, but never a save."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Self


class Stopped(KeyboardInterrupt):
    def __init__(self, number: int, message: str = "Stopped.") -> None:
        super().__init__(message)
        self.number = number


class Interrupts:
    """Inside it, a signal is only noted, unless it comes within `allowed()`."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._allowed = False
        on_main = threading.current_thread() is threading.main_thread()
        self._numbers = (signal.SIGINT, signal.SIGTERM) if on_main else ()

    def __enter__(self) -> Self:
        self._former = [signal.signal(number, self._handle) for number in self._numbers]
        return self

    def __exit__(self, *error: object) -> None:
        for number, handler in zip(self._numbers, self._former, strict=True):
            signal.signal(number, handler)

    @contextmanager
    def allowed(self) -> Iterator[None]:
        """A block that a signal ends early."""
        try:
            self._allowed = True
            yield
            self._allowed = False
        except Stopped:
            pass
        finally:
            self._allowed = False

    def _handle(self, number: int, frame: FrameType | None) -> None:
        self.received = number
        if self._allowed:
            self._allowed = False
            raise Stopped(number)
