"""What passes between a learner and a hosted environment at each step, as 32-bit words.

A *request* is its `Kind`, and then a seed or an action. An *answer* is the reward, whether the
trial has terminated, whether it is truncated, and then the observation.
"""

import pickle
import struct
from enum import IntEnum
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute.packing import Packing

OUTCOME = struct.Struct("=fii")
"""The words of an answer that come before its observation."""


class Kind(IntEnum):
    DONE, RESET = 0, 1
    WHOLE_ACTION, REAL_ACTION, WHOLE_ACTIONS, REAL_ACTIONS = range(2, 6)  # a number, or a vector


def send(stream: Any, message: object) -> None:
    """To or from a process. This protocol copies arrays the least."""
    pickle.dump(message, stream, protocol=5)
    stream.flush()


def step_request(action: Array) -> Array:
    is_real = bool(jnp.issubdtype(action.dtype, jnp.floating))
    words = action.astype(jnp.float32).view(jnp.int32) if is_real else action.astype(jnp.int32)
    return jnp.append(jnp.int32(Kind.WHOLE_ACTION + is_real + 2 * (action.ndim > 0)), words)


def reset_request(seed: Array, like: Array | np.ndarray) -> Array:
    """`seed` is any 32 bits, of which the last is dropped."""
    return jnp.zeros_like(like).at[:2].set(jnp.array([Kind.RESET, seed >> 1], jnp.int32))


def action_in(request: np.ndarray, kind: int) -> Any:
    if kind == Kind.WHOLE_ACTION:
        return request.item(1)
    numbers = request[1:].astype(int) if kind == Kind.WHOLE_ACTIONS else request[1:].view("f4")
    return numbers.item() if kind == Kind.REAL_ACTION else numbers.copy()


def read_answer(packing: Packing, answer: Array) -> tuple[Tree, Array, Array, Array]:
    """The observation, the reward, `terminated` and `truncated`."""
    reward = lax.bitcast_convert_type(answer[0], jnp.float32)
    return packing.unpack(answer[3:]), reward, answer[1] != 0, answer[2] != 0


def blank_answer(packing: Packing) -> np.ndarray:
    return np.zeros(3 + len(packing.zeros()), np.int32)
