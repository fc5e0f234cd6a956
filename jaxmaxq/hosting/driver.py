"""A compiled loop of ticks, which calls out to Python for the environment's answers.

Calling into a compiled tick from Python would cost several times as much, as XLA sets up each of
its constants anew for every call.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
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
        result = jax.ShapeDtypeStruct((1 + shapes[0].size,), np.int32)
        self._exchanged = buffer_callback(self._exchange, result, has_side_effect=True)
        self._note, arguments = np.zeros(note.shape, note.dtype), (request, shapes[1], shapes[2:])
        self._request_size = request.size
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
        # If any were still being copied, XLA would run the loop on a thread that Python must set up
        # for every call, and that the environment was not made on.
        arguments = jax.block_until_ready(jax.device_put((request, fixed, carried)))
        carried = jax.device_get(self._program.run(*arguments))
        if self._error:
            raise self._error
        return carried, self._notes[1:]

    def _loop(self, request: Array, fixed: Array, carried: list[Array]) -> list[Array]:
        def tick(state: Tree) -> Tree:
            request, note, carried = self._tick.call(state[0][1:], fixed, state[1])
            return self._exchanged(jnp.append(request, note)), carried

        start = self._exchanged(jnp.append(request, self._note)), carried
        return lax.while_loop(lambda state: state[0][0] != 0, tick, start)[1]

    def _exchange(self, _: Any, result: Any, given: Any) -> None:
        """It fills in whether to go on, and the answer. Every further array would cost time."""
        result, given = result.__array__(), given.__array__()
        if self._most_notes:
            self._notes.append(given[self._request_size :].copy())
        goes_on = given.item(0) != Kind.DONE and len(self._notes) <= self._most_notes
        try:
            if goes_on:
                result[1:] = self._answer(given[: self._request_size])
        except Exception as error:  # XLA would turn it into text
            self._error, goes_on = error, False
        result[0] = goes_on
