"""Random keys among a task's arrays. NumPy has no type for them, so they travel as their data."""

from typing import Any

import jax


def is_key(array: Any) -> bool:
    return jax.dtypes.issubdtype(getattr(array, "dtype", float), jax.dtypes.prng_key)


def without_keys(tree: Any) -> Any:
    return jax.tree.map(lambda x: jax.random.key_data(x) if is_key(x) else x, tree)


def with_keys(tree: Any, like: Any) -> Any:
    """The reverse, for a tree that has keys where `like` has."""

    def restored(array: Any, example: Any) -> Any:
        return jax.random.wrap_key_data(array, dtype=example.dtype) if is_key(example) else array

    return jax.tree.map(restored, tree, like)
