"""Networks and users' own value functions. Subtasks that have the same one are stacked."""

from collections.abc import Sequence
from functools import cached_property, partial, reduce
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.approximators.abstraction import MaskedObservation
from jaxmaxq.approximators.encoding import Encoder
from jaxmaxq.approximators.groups import (
    ABSENT,
    Encoded,
    Group,
    Lookup,
    Part,
    Updates,
)
from jaxmaxq.base.arrays import Tree, pick
from jaxmaxq.compute.arrays import get, put, take, window
from jaxmaxq.compute.control import for_each, map_where
from jaxmaxq.compute.packing import Packing
from jaxmaxq.compute.streams import as_key
from jaxmaxq.task.inputs import ValueFunction


class CustomGroup(Group):
    """Weights are the function's own for each head, with a leading axis of parts.

    The parts have one function, and the same planes and number of arguments.
    """

    def __init__(
        self, parts: Sequence[Part], choices: int, encoder: Encoder, packing: Packing
    ) -> None:
        super().__init__(parts, choices)
        self._function, self._packing = cast(ValueFunction, parts[0].function), packing
        self._heads, (self._arguments, self._outputs) = parts[0].planes, parts[0].choices.shape
        self._genes = np.array([list(part.genes.values()) for part in parts], np.int32)
        encoder.keeps_seen = True
        encoder.keeps_mask |= self._genes.size > 0
        outputs = np.arange(len(parts) * parts[0].choices.size)
        self._output = self.by_term(list(outputs.reshape(-1, *parts[0].choices.shape)), ABSENT)

    def newborn(self, keys: np.ndarray) -> Tree:
        return tuple(jax.tree.map(np.array, self._init(keys)) for _ in self._heads)

    @cached_property
    def _init(self) -> Tree:
        def of_parts(key: Array) -> Tree:
            own = [reduce(jax.random.fold_in, part.seeds, as_key(key)) for part in self.parts]
            return jax.vmap(self._function.init)(jnp.stack(own))

        return jax.jit(jax.vmap(of_parts))

    def view(self, weights: Tree, part: int, plane: int) -> Tree:
        return pick(weights[plane], np.s_[:, part])

    def inherit(self, weights: Tree, sources: Tree) -> Tree:
        slots = np.array([part.slot for part in self.parts])
        return pick(weights, (sources[:, slots], np.arange(len(slots))))

    def values(self, weights: Tree, encoded: Encoded, nodes: Array, needed: Array) -> list[Lookup]:
        places = np.arange(len(self.parts) * self._arguments).reshape(len(self.parts), -1)
        is_used = (self.users(list(places), len(nodes)) & nodes).any(1)

        def outputs(head: int, place: Array) -> Array:
            part, argument = jnp.divmod(place, self._arguments)
            seen = self._observation(encoded, part)
            value = self._function.value(get(weights[head], part), seen, argument)
            return jnp.float32(jax.vmap(value)(jnp.arange(self._outputs)))

        def look_up(values: Array, start: Array, wanted: Array) -> Array:
            output = window(self._output, start, len(wanted))
            return jnp.where(output >= 0, take(values.ravel(), output), 0)

        values = [map_where(is_used, partial(outputs, head)) for head in self._heads]
        return [partial(look_up, x) for x in values]

    def update(self, weights: Tree, updates: Updates, sums: Array | None) -> Tree:
        outputs = take(self._output, updates.choices)
        wanted = updates.wanted & (outputs >= 0)

        def learn(k: Array, weights: Tree) -> Tree:
            place, output = jnp.divmod(jnp.maximum(get(outputs, k), 0), self._outputs)
            part, argument = jnp.divmod(place, self._arguments)
            at = self._observation(get(updates.encoded, k), part), argument, output
            targets, rates = updates.step(k, None)
            steps = jnp.where(get(wanted, k), jnp.array([targets, rates], jnp.float32), 0)
            return tuple(
                put(own, part, self._function.update(get(own, part), *at, *step))
                for own, step in zip(weights, steps.T, strict=False)
            )

        return for_each(wanted, learn, weights)

    def _observation(self, encoded: Encoded, part: Array) -> Tree:
        observation = self._packing.unpack(encoded.seen)
        if not self._genes.size:
            return observation
        return MaskedObservation(observation, take(encoded.mask, get(self._genes, part)))
