"""Observations from outside: in the caller's own classes, or in plain dicts with the same names."""

from operator import itemgetter
from textwrap import shorten
from typing import Any

import jax
import numpy as np
from jax.tree_util import keystr

from jaxmaxq.base.arrays import Tree, type_and_shape
from jaxmaxq.base.errors import UserError
from jaxmaxq.compute.packing import widened
from jaxmaxq.compute.streams import is_key, without_keys


def plain(tree: Tree) -> Tree:
    """The same tree of tuples, lists and dicts alone. A class becomes a dict of its fields."""
    if tree is None or jax.tree_util.all_leaves([tree]):
        return tree
    if type(tree) in (tuple, list):
        return type(tree)(map(plain, tree))
    fields = jax.tree.leaves_with_path(tree, is_leaf=lambda node: node is not tree)
    return {keystr(path, simple=True): plain(field) for path, field in fields}


def leaves_of_plain(example: Tree, given: Tree) -> list[Tree]:
    """What a plain tree holds in the place of each of the example's leaves, in their order."""
    layout: Any
    places, layout = jax.tree.flatten(plain(_numbered(jax.tree.structure(example))))
    by_place = dict(zip(places, layout.flatten_up_to(given), strict=True))
    return [by_place[place] for place in sorted(places)]


def described(example: Tree) -> Tree:
    """Its plain form, with each array's type and shape in words."""
    return plain(jax.tree.map(type_and_shape, example))


class HostPacking:
    """`Packing.pack` in NumPy, since each array that is handed to JAX costs microseconds.

    Fields are matched by name: a task's file runs anew when it is loaded, so the caller's classes
    are only namesakes of the example's.
    """

    def __init__(self, example: Tree, offset: int = 0) -> None:
        self._example = jax.eval_shape(without_keys, example)
        self._has_keys = any(map(is_key, jax.tree.leaves(example)))
        self._layout: Any = None  # of the last observation, to which the fields belong
        self._fields: list[tuple[itemgetter, np.dtype, tuple[int, ...], np.ndarray]] = []
        sizes = [x.size * widened(x.dtype).itemsize // 4 for x in jax.tree.leaves(self._example)]
        self._words = np.zeros(offset + sum(sizes), np.int32)
        self._parts = np.split(self._words, np.cumsum([offset, *sizes]))[1:-1]

    def pack(self, observation: Tree) -> np.ndarray:
        """Its words, after `offset` that are left to the caller. The next call overwrites them."""
        arrays = without_keys(observation) if self._has_keys else observation
        leaves, layout = jax.tree_util.default_registry.flatten(arrays)
        try:
            if self._layout is None or layout != self._layout:
                self._fields, self._layout = self._find_fields(layout), layout
            for own, dtype, shape, words in self._fields:
                value = np.asarray(own(leaves), dtype)
                words[...] = value if value.shape == shape else value.reshape(shape)
        except (TypeError, ValueError, OverflowError):
            like, got = described(self._example), shorten(repr(observation), 300)
            raise UserError(f"Expected an observation like {like}, not {got}.") from None
        return self._words

    def _find_fields(self, layout: Any) -> list[Any]:
        """An array that is given as a list has several places among the leaves."""
        places = leaves_of_plain(self._example, plain(_numbered(layout)))
        getters = (itemgetter(*np.ravel(own).tolist() or [slice(0)]) for own in places)
        return [
            (own, like.dtype, like.shape, part.view(widened(like.dtype)).reshape(like.shape))
            for own, like, part in zip(
                getters, jax.tree.leaves(self._example), self._parts, strict=True
            )
        ]


def _numbered(layout: Any) -> Tree:
    return layout.unflatten(range(layout.num_leaves))
