"""The value functions of all subtasks, grouped by shape, so that their number is only data."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.approximators.custom_group import CustomGroup
from jaxmaxq.approximators.encoding import Encoder
from jaxmaxq.approximators.grid_group import GridGroup
from jaxmaxq.approximators.groups import Encoded, Group, Part, Updates
from jaxmaxq.approximators.linear import Term
from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute.arrays import get
from jaxmaxq.compute.control import map_where
from jaxmaxq.compute.packing import Packing

MOST_STACKED = 2**14
"""Numbers in a custom function's weights. An update copies them if they lie among others."""

FEW = 16  # terms


class ValueFunctions:
    """An individual's weights are a tuple, with those of each group. See `groups` for the terms."""

    def __init__(
        self, parts: Sequence[Part], choices: int, encoder: Encoder, packing: Packing
    ) -> None:
        self._sharers = np.bincount(np.hstack([x.choices.ravel() for x in parts]), None, choices)
        alike: dict[Hashable, list[int]] = defaultdict(list)
        for k, part in enumerate(parts):
            alike[_shape_of(part, k)].append(k)
        self.groups: list[Group] = [
            GridGroup(own, self._sharers, encoder)
            if isinstance(own[0].function, Term)
            else CustomGroup(own, choices, encoder, packing)
            for own in ([parts[k] for k in members] for members in alike.values())
        ]
        self._homes = {k: (g, j) for g, own in enumerate(alike.values()) for j, k in enumerate(own)}

    def newborn(self, keys: np.ndarray) -> tuple[Tree, ...]:
        return tuple(group.newborn(keys) for group in self.groups)

    def view(self, weights: tuple[Tree, ...], part: int, plane: int) -> Tree:
        """[R] One plane of a part, as views into NumPy `weights` [R]."""
        group, place = self._homes[part]
        return self.groups[group].view(weights[group], place, plane)

    def inherit(self, weights: tuple[Tree, ...], sources: Tree) -> tuple[Tree, ...]:
        """A group whose weights are None is passed over."""
        pairs = zip(self.groups, weights, strict=True)
        return tuple(own and group.inherit(own, sources) for group, own in pairs)

    def are_finite(self, weights: tuple[Tree, ...]) -> Array:
        pairs = zip(self.groups, weights, strict=True)
        return jnp.array([group.is_finite(own) for group, own in pairs]).all()

    def are_cheap(self, span: range) -> bool:
        """Whether these choices' values are sooner all read than picked out."""
        groups = [x for x in self.groups if x.held[span].any()]
        are_tables = all(isinstance(x, GridGroup) and not x.grid.centers for x in groups)
        return are_tables and int(self._sharers[span].sum()) <= FEW

    def at(
        self, weights: tuple[Tree, ...], encoded: Encoded, nodes: Array, needed: Array
    ) -> Callable[[int, range, Array, Array], Array]:
        """The values of the `needed` choices, which belong to the set of `nodes`.

        They come as `(head, span, start, wanted [n]) -> [n]`, for n choices within the span.
        """
        lookups = [
            group.values(own, encoded, nodes, jnp.repeat(needed, group.width))
            for group, own in zip(self.groups, weights, strict=True)
        ]

        def values(head: int, span: range, start: Array, wanted: Array) -> Array:
            found = [
                own[head](start * x.width, jnp.repeat(wanted, x.width)).reshape(-1, x.width).sum(1)
                for x, own in zip(self.groups, lookups, strict=True)
                if any(head in part.planes and int(part.choices.min()) in span for part in x.parts)
            ]
            return sum(found[1:], found[0])

        return values

    def update(self, weights: tuple[Tree, ...], updates: Updates) -> tuple[Tree, ...]:
        span = slice(updates.span.start, updates.span.stop)
        has_sums = self._sharers[span].max() > 1
        sums = map_where(updates.wanted, partial(self._sum, weights, updates)) if has_sums else None
        return tuple(
            group.update(own, updates, sums) if group.held[span].any() else own
            for group, own in zip(self.groups, weights, strict=True)
        )

    def _sum(self, weights: tuple[Tree, ...], updates: Updates, k: Array) -> Array:
        """[2] The k-th choice's value in each head."""
        encoded, choice, total = get(updates.encoded, k), get(updates.choices, k), jnp.zeros(2)
        for group, own in zip(self.groups, weights, strict=True):
            if isinstance(group, GridGroup):
                terms = choice * group.width + jnp.arange(group.width)
                total += jax.vmap(partial(group.value, own, encoded))(terms).sum(0)
        return jnp.float32(total)


def _shape_of(part: Part, number: int) -> Hashable:
    if isinstance(part.function, Term):
        return part.function.grid.centers
    shapes = jax.tree.leaves(jax.eval_shape(part.function.init, jax.random.key(0)))
    is_small = sum(x.size for x in shapes) <= MOST_STACKED
    return (
        ("custom", id(part.function), tuple(part.planes), len(part.nodes)) if is_small else number
    )
