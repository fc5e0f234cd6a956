"""Where the nearest thing of each kind is, in a view of a grid."""

import jax.numpy as jnp
import numpy as np
from jax import Array


class Nearest:
    """By the steps from the agent's cell, `me`, which itself does not count.

    Attributes:
        none: In place of a cell, for a kind that is not in view.
    """

    def __init__(self, shape: tuple[int, int], me: tuple[int, int]) -> None:
        distance = np.abs(np.indices(shape).reshape(2, -1).T - me).sum(1)
        self.none = len(distance)
        self._ranks = (distance * 256 + np.arange(self.none)).astype(np.int32)
        self._nothing = 256 * sum(shape) + self.none
        self._ranks[distance == 0] = self._nothing

    def __call__(self, found: Array) -> Array:
        """[kinds] Cells, counted row by row, from whether each kind is in each: [kinds, *shape]."""
        return jnp.where(found.reshape(len(found), -1), self._ranks, self._nothing).min(1) & 255
