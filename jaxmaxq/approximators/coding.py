"""Discrete inputs that stand for others: tiles of numbers, patches of images, and hashes."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.task.inputs import Continuous, Discrete

CELLS = 8  # of a tiling, along each number
HASH_BITS, QUARTER_BITS = 14, 12
SHADES, COARSE_SHADES = 255, 4
SCATTER = np.uint32(2654435761)  # Knuth's multiplicative hash


def tile(
    numbers: Sequence[Continuous], discrete: Sequence[Discrete], k: int, tilings: int
) -> Discrete:
    """The cell of the k-th tiling, for each combination of the `discrete` inputs.

    Each number's tilings are offset in another order, or they would all lie along a diagonal.
    """
    count = sum(x.size for x in numbers)
    offsets = ((k * (2 * np.arange(count) + 1) + 0.5) / tilings % 1).astype(np.float32)
    has_unknown = any(x.known for x in numbers)
    sizes = [CELLS + 1 + has_unknown] * count + [x.levels for x in discrete]
    is_exact = math.prod(sizes) <= 2**HASH_BITS

    def reader(observation: Tree, argument: Array) -> Array:
        shares = jnp.concatenate([x.share(observation, argument, jnp.inf) for x in numbers])
        cells = (jnp.clip(shares, 0, 1) * CELLS + offsets).astype(jnp.int32)
        cells = jnp.where(shares == jnp.inf, sizes[0] - 1, cells) if has_unknown else cells
        levels = jnp.hstack([cells, *(x.level(observation, argument) for x in discrete)])
        return _index(levels, sizes) if is_exact else _hash(levels, HASH_BITS)

    return Discrete(f"tile_{k}", reader, min(math.prod(sizes), 2**HASH_BITS))


def hashed(inputs: Sequence[Discrete]) -> Discrete:
    def reader(observation: Tree, argument: Array) -> Array:
        return _hash(jnp.array([x.level(observation, argument) for x in inputs]), HASH_BITS)

    return Discrete("all", reader, 2**HASH_BITS)


def patches(image: Continuous) -> Iterator[Discrete]:
    """The exact pixels of the whole and of each quarter, and each quarter's rough look, which noise
    leaves as it is. Numbers without a `shape` count as one row."""
    shape = image.shape or (1, image.size, 1)

    def pixels(part: Tree, observation: Tree, argument: Array) -> Array:
        return jnp.clip(image.share(observation, argument, 0.0), 0, 1).reshape(shape)[part]

    def exact(part: Tree, bits: int, observation: Tree, argument: Array) -> Array:
        return _hash(jnp.round(SHADES * pixels(part, observation, argument)).ravel(), bits)

    def rough(part: Tree, observation: Tree, argument: Array) -> Array:
        own = pixels(part, observation, argument)
        means = jnp.array([own[x].mean() for x in _quarters(own.shape)])
        return _index(jnp.round(means * (COARSE_SHADES - 1)), [COARSE_SHADES] * len(means))

    yield Discrete(image.name, partial(exact, ..., HASH_BITS), 2**HASH_BITS)
    for part in _quarters(shape):
        yield Discrete(image.name, partial(exact, part, QUARTER_BITS), 2**QUARTER_BITS)
        yield Discrete(image.name, partial(rough, part), COARSE_SHADES**4)


def _quarters(shape: Sequence[int]) -> list[tuple[slice, slice]]:
    rows, columns = ([slice(n // 2), slice(n // 2, n)] if n > 1 else [slice(n)] for n in shape[:2])
    return [(row, column) for row in rows for column in columns]


def _index(levels: Array, sizes: Sequence[int]) -> Array:
    return (levels.astype(jnp.int32) * np.cumprod([1, *sizes[:-1]], dtype=np.int32)).sum()


def _hash(levels: Array, bits: int) -> Array:
    mixers = SCATTER ** np.arange(1, len(levels) + 1, dtype=np.uint32)
    mixed = (levels.astype(jnp.int32).view(jnp.uint32) * mixers).sum(dtype=jnp.uint32)
    return ((mixed ^ mixed >> 15) * SCATTER >> 32 - bits).view(jnp.int32)
