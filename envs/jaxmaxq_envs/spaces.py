"""Gymnasium's and gymnax's spaces as inputs and actions. They are told by their attributes."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import product
from typing import Any

import jax.numpy as jnp
import numpy as np

from jaxmaxq import Continuous, Discrete, Input, UserError

Getter = Callable[[Any], Any]

LARGEST_BOUND = 1e6  # a huge number often stands for no bound
MOST_LEVELS, MOST_DISCRETE = 64, 64  # of a Box of whole numbers that counts as discrete
LEAST_PIXELS, LONGEST_SIDE = 25, 40  # of an image; a larger one is scaled down
MOST_ACTIONS = 255


def children(space: Any) -> dict[Any, Any] | None:
    """The parts of a Dict or a Tuple that hold numbers; None for any other space."""
    if not hasattr(space, "spaces") or type(space).__name__ == "OneOf":
        return None
    parts = space.spaces.items() if isinstance(space.spaces, Mapping) else enumerate(space.spaces)
    return {key: part for key, part in parts if is_numeric(part)}


def is_numeric(space: Any) -> bool:
    """Whether it holds arrays of a fixed shape. Text, sequences and graphs do not."""
    return bool(children(space)) or any(hasattr(space, name) for name in ("n", "nvec", "low"))


def inputs_of(
    space: Any, get: Getter = lambda o: o, name: str = "observation", whole: bool = True
) -> list[Input]:
    """All that an observation holds. With `whole`, a Box of a few whole numbers is discrete."""
    if (parts := children(space)) is not None:
        return [
            x
            for key, part in parts.items()
            for x in inputs_of(part, _part(get, key), _name(name, key), whole)
        ]
    if hasattr(space, "low"):
        return list(_box(space, get, name, whole))
    return list(_discrete(*_levels(space), get, name))


def actions_of(space: Any) -> list[Any]:
    """Every action of a discrete space, as the environment takes it."""
    parts = list(space.spaces) if type(space).__name__ == "Tuple" else [space]
    if not all(hasattr(x, "n") or hasattr(x, "nvec") for x in parts):
        kind = "continuous actions" if hasattr(space, "low") else f"the actions {space}"
        raise UserError(f"This environment has {kind}, and MAXQ needs discrete ones.")
    firsts, counts = (np.hstack(x) for x in zip(*map(_levels, parts), strict=True))
    if firsts.ndim > 1 or (count := math.prod(counts.tolist())) > MOST_ACTIONS:
        count = math.prod(counts.ravel().tolist())
        fault = f"has {count:,} actions of the shape {list(firsts.shape)}"
        raise UserError(f"This environment {fault}. The limit is {MOST_ACTIONS}, along one axis.")
    actions = [firsts + own for own in product(*map(range, counts))]
    return [int(x[0]) for x in actions] if getattr(space, "shape", None) == () else actions


def _part(get: Getter, key: Any) -> Getter:
    return lambda o: get(o)[key]


def _name(outer: str, key: Any) -> str:
    """One word, as inputs that evolve need."""
    word = re.sub(r"\W", "_", str(key))
    return word if outer == "observation" and word.isidentifier() else f"{outer}_{word}"


def _levels(space: Any) -> tuple[np.ndarray, np.ndarray]:
    """The first value of each of its numbers, and how many it can take."""
    is_binary = type(space).__name__ == "MultiBinary"
    counts = np.full(space.shape, 2) if is_binary else getattr(space, "nvec", None)
    counts = np.asarray(space.n if counts is None else counts, int)
    return np.broadcast_to(getattr(space, "start", 0), counts.shape).astype(int), counts


def _discrete(firsts: np.ndarray, counts: np.ndarray, get: Getter, name: str) -> Iterator[Input]:
    if counts.size > MOST_DISCRETE:
        yield from _numbers(firsts, firsts + counts - 1, get, name)
    elif counts.shape == () and firsts == 0:
        yield Discrete(name, lambda o: get(o).reshape(()), int(counts))
    else:
        for k, (first, count) in enumerate(zip(firsts.flat, counts.flat, strict=True)):
            own = name if counts.size == 1 else f"{name}_{k}"
            yield Discrete(own, _counted(get, k, int(first)), int(count))


def _counted(get: Getter, k: int, first: int) -> Getter:
    return lambda o: get(o).ravel()[k].astype(jnp.int32) - first


def _box(space: Any, get: Getter, name: str, whole: bool) -> Iterator[Input]:
    low, high = (np.broadcast_to(x, space.shape).astype(float) for x in (space.low, space.high))
    is_whole = whole and np.dtype(space.dtype).kind in "biu" and not _is_image(low.shape)
    if is_whole and (high - low < MOST_LEVELS).all():
        return _discrete(low.astype(int), (high - low + 1).astype(int), get, name)
    return _numbers(low, high, get, name)


def _is_image(shape: tuple[int, ...]) -> bool:
    return len(shape) >= 2 and math.prod(sorted(shape)[-2:]) >= LEAST_PIXELS


def _numbers(low: np.ndarray, high: np.ndarray, get: Getter, name: str) -> Iterator[Continuous]:
    """One input for all the numbers that share their bounds."""
    bounds = np.stack([low.ravel(), high.ravel()], 1).astype(float)
    bounds[(np.abs(bounds).max(1) > LARGEST_BOUND) | (low >= high).ravel()] = -np.inf, np.inf
    distinct = list(dict.fromkeys(map(tuple, bounds.tolist())))
    if _is_image(low.shape) and (len(distinct) == 1 or low.size > LONGEST_SIDE**2):
        yield _image(low.shape, bounds.min(), bounds.max(), get, f"{name}_0")
        return
    for pair in distinct:
        own = np.flatnonzero((bounds == pair).all(1))
        label, reader = f"{name}_{own[0]}", _picked(get, own)
        yield Continuous(label, reader, pair[0], pair[1], len(own), loose=True)


def _picked(get: Getter, places: np.ndarray) -> Getter:
    return lambda o: get(o).ravel()[places]


def _image(shape: tuple[int, ...], low: float, high: float, get: Getter, name: str) -> Continuous:
    """Its rows and columns are the two neighbouring axes that hold the most."""
    axis = max(range(len(shape) - 1), key=lambda k: min(shape[k : k + 2]))
    height, width, factor = *shape[axis : axis + 2], -(-max(shape[axis : axis + 2]) // LONGEST_SIDE)
    tall, wide = min(factor, height), min(factor, width)
    small = height // tall, width // wide, math.prod(shape) // (height * width)

    def scaled_down(observation: Any) -> Any:
        pixels = jnp.moveaxis(get(observation).reshape(shape), (axis, axis + 1), (0, 1))
        blocks = pixels[: small[0] * tall, : small[1] * wide].astype(jnp.float32)
        return blocks.reshape(small[0], tall, small[1], wide, -1).mean((1, 3)).ravel()

    size = math.prod(small)
    reader = scaled_down if factor > 1 or axis else _picked(get, np.arange(size))
    return Continuous(name, reader, float(low), float(high), size, shape=small)
