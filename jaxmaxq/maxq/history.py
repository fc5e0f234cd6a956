"""The latest observations, for all-states updating."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from jaxmaxq.compute.arrays import get, put


class History(NamedTuple):
    ring: Array  # [length, packed observation]
    newest: Array

    @staticmethod
    def start(length: int, seen: Array) -> "History":
        return History(jnp.tile(seen, (length, 1)), jnp.int32(0))

    def append(self, seen: Array) -> "History":
        newest = (self.newest + 1) % len(self.ring)
        return History(put(self.ring, newest, seen), newest)

    def before(self, steps: Array) -> Array:
        """What was seen 1 to `length` steps ago."""
        return get(self.ring, (self.newest + 1 - steps) % len(self.ring))
