"""A tree of small arrays as one vector: each array that crosses a branch or loop has a cost."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute.streams import with_keys, without_keys


class Packing:
    """Converts trees shaped like `example` to a vector of 32-bit words and back, exactly."""

    def __init__(self, example: Tree) -> None:
        self.example = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype), example)
        self._leaves = jax.tree.leaves(jax.eval_shape(without_keys, self.example))
        self._structure: Any = jax.tree.structure(example)
        self.unpack: Callable[[Array], Tree] = jax.jit(self._unpack)

    def zeros(self) -> Array:
        return jnp.zeros(jax.eval_shape(self.pack, self.example).shape, jnp.int32)

    def pack(self, tree: Tree) -> Array:
        leaves = zip(self._structure.flatten_up_to(without_keys(tree)), self._leaves, strict=True)
        wide = (jnp.asarray(x).astype(widened(like.dtype)) for x, like in leaves)
        return jnp.concatenate([lax.bitcast_convert_type(x, jnp.int32).ravel() for x in wide])

    def _unpack(self, words: Array) -> Tree:
        leaves, start = [], 0
        for like in self._leaves:
            dtype = widened(like.dtype)
            shape = like.shape if dtype.itemsize == 4 else (*like.shape, 2)
            own = words[start : start + math.prod(shape)].reshape(shape)
            leaves.append(lax.bitcast_convert_type(own, dtype).astype(like.dtype))
            start += own.size
        return with_keys(self._structure.unflatten(leaves), self.example)


def widened(dtype: np.dtype) -> np.dtype:
    if dtype.itemsize >= 4:
        return dtype
    return np.dtype(np.float32 if jnp.issubdtype(dtype, jnp.floating) else np.int32)
