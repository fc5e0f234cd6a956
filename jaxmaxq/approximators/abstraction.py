"""State abstraction per edge: children that see different inputs get separate value functions."""

from collections.abc import Callable, Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.compute.arrays import get
from jaxmaxq.errors import UserError, suggest
from jaxmaxq.task.environment import Tree
from jaxmaxq.task.inputs import Approximator, Input, ValueFunction


def per_edge(
    approximator: Approximator,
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
        return approximator.build(seen[0], len(children))
    return Split(approximator, seen)


class Split:
    """One part for each distinct set of inputs."""

    def __init__(self, approximator: Approximator, seen: Sequence[tuple[Input, ...]]) -> None:
        distinct = list(dict.fromkeys(seen))
        self._parts = [approximator.build(inputs, seen.count(inputs)) for inputs in distinct]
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
