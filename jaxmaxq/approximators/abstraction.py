"""State abstraction: inputs of their own for some edges, and inputs that a mask can hide."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.base.errors import UserError, suggest
from jaxmaxq.compute.arrays import get
from jaxmaxq.task.inputs import Discrete, Input, ValueFunction, read

Builder = Callable[[Sequence[Input], int], ValueFunction]


def per_edge(
    build: Builder,
    children: Sequence[str],
    inputs: Sequence[Input],
    edge_inputs: Mapping[str, Sequence[Input]],
) -> ValueFunction:
    """A composite's completion function, with an output for each of its candidate children."""
    for name in edge_inputs:
        if name not in children:
            raise UserError(f"`edge_inputs` names '{name}', not a child. {suggest(name, children)}")
    seen = [tuple(edge_inputs.get(child, inputs)) for child in children]
    if len(set(seen)) == 1:
        return build(seen[0], len(children))
    return Split(build, seen)


class Split:
    """One part for each distinct set of inputs."""

    def __init__(self, build: Builder, seen: Sequence[tuple[Input, ...]]) -> None:
        distinct = list(dict.fromkeys(seen))
        self._parts = [build(inputs, seen.count(inputs)) for inputs in distinct]
        self._part_of = np.array([distinct.index(inputs) for inputs in seen], np.int32)
        self._place = np.array([seen[:k].count(inputs) for k, inputs in enumerate(seen)], np.int32)

    def init(self, key: Array) -> Tree:
        return tuple(part.init(jax.random.fold_in(key, k)) for k, part in enumerate(self._parts))

    def value(self, weights: Tree, observation: Tree, argument: Array) -> Callable[[Array], Array]:
        parts = zip(self._parts, weights, strict=True)
        values = [part.value(own, observation, argument) for part, own in parts]

        def of_output(output: Array) -> Array:
            owner, place = self._locate(output)
            return get(jnp.stack([value(place) for value in values]), owner)

        return of_output

    def update(
        self,
        weights: Tree,
        observation: Tree,
        argument: Array,
        output: Array,
        target: Array,
        rate: Array,
    ) -> Tree:
        owner, place = self._locate(output)
        return tuple(
            part.update(weights[k], observation, argument, place, target, rate * (owner == k))
            for k, part in enumerate(self._parts)
        )

    def _locate(self, output: Array) -> tuple[Array, Array]:
        """Which part holds an output, and its index there."""
        return get(self._part_of, output), get(self._place, output)


class MaskedObservation(NamedTuple):
    """What stands in for the observation where inputs evolve."""

    observation: Tree
    hidden: Array  # [inputs]


def hideable(x: Input, place: int) -> Input:
    """The input, read from a `MaskedObservation`. Hidden, it is 0 if discrete, or else unknown."""

    def reader(masked: MaskedObservation, argument: Array) -> Array:
        return read(x.reader, masked.observation, argument)

    if isinstance(x, Discrete):
        return replace(x, reader=lambda masked, k: reader(masked, k) * ~masked.hidden[place])

    def known(masked: MaskedObservation, argument: Array) -> Array:
        own = True if x.known is None else read(x.known, masked.observation, argument)
        return jnp.logical_and(own, ~masked.hidden[place])

    return replace(x, reader=reader, known=known)
