"""A compiled loop of ticks, which calls out to Python for the environment's answers.

Calling into a compiled tick from Python would cost several times as much, as XLA sets up each of
its constants anew for every call.
"""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax import Array, lax
from jax.experimental.buffer_callback import buffer_callback

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute.xla import compile_fastest, scalar_device
from jaxmaxq.hosting.messages import Kind


class Driver:
    """Of an exported tick: `(answer, fixed, carried) -> (request, note, carried)`."""

    def __init__(self, serialized: bytearray) -> None:
        self._tick = tick = jax.export.deserialize(serialized)
        shapes = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in tick.in_avals]
        request, note = (jax.ShapeDtypeStruct(x.shape, x.dtype) for x in tick.out_avals[:2])
        results = shapes[0], jax.ShapeDtypeStruct((), bool)
        self._exchanged = buffer_callback(self._exchange, results, has_side_effect=True)
        self._note, arguments = np.zeros(note.shape, note.dtype), (request, shapes[1], shapes[2:])
        self._program = compile_fastest(self._loop, arguments, scalar_device(), donated=[2])

    def run(
        self,
        answer: Callable[[np.ndarray], np.ndarray],
        request: np.ndarray,
        fixed: np.ndarray,
        carried: list[np.ndarray],
        most_notes: float,
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Answer its requests until it is done. Returns what it carries, and any notes."""
        self._answer, self._most_notes = answer, most_notes
        self._notes: list[np.ndarray] = []
        self._error: Exception | None = None
        carried = jax.device_get(self._program.run(request, fixed, carried))
        if self._error:
            raise self._error
        return carried, self._notes[1:]

    def _loop(self, request: Array, fixed: Array, carried: list[Array]) -> list[Array]:
        def tick(state: Tree) -> Tree:
            request, note, carried = self._tick.call(state[0][0], fixed, state[1])
            return self._exchanged(request, note), carried

        start = self._exchanged(request, self._note), carried
        return lax.while_loop(lambda state: state[0][1], tick, start)[1]

    def _exchange(self, _: Any, results: Any, request: Any, note: Any) -> None:
        """It fills in the answer, and whether to go on."""
        request = np.asarray(request)
        if self._most_notes:
            self._notes.append(np.array(note))
        goes_on = request.item(0) != Kind.DONE and len(self._notes) <= self._most_notes
        try:
            if goes_on:
                np.asarray(results[0])[:] = self._answer(request)
        except Exception as error:  # XLA would turn it into text
            self._error, goes_on = error, False
        np.asarray(results[1]).fill(goes_on)
