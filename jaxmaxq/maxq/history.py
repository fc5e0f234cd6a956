"""The latest states, for all-states updating."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmaxq.approximators.groups import Encoded
from jaxmaxq.compute.arrays import get, put
from jaxmaxq.model.readings import Reading


class History(NamedTuple):
    """[length] A ring of readings."""

    encoded: Encoded
    passed: Array
    newest: Array

    @staticmethod
    def start(length: int, reading: Reading) -> "History":
        """`reading` need only have the shapes of one."""
        own = reading.encoded, reading.passed
        encoded, passed = jax.tree.map(lambda x: jnp.zeros((length, *x.shape), x.dtype), own)
        return History(encoded, passed, jnp.int32(0))

    def append(self, reading: Reading) -> "History":
        newest = (self.newest + 1) % len(self.passed)
        encoded, passed = put(self[:2], newest, (reading.encoded, reading.passed))
        return History(encoded, passed, newest)

    def before(self, steps: Array) -> tuple[Encoded, Array]:
        """What was read 1 to `length` steps ago."""
        return get(self[:2], (self.newest + 1 - steps) % len(self.passed))
