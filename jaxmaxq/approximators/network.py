"""A flax network as a value function, trained with optax."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute.arrays import get
from jaxmaxq.task.inputs import Discrete, Input

if TYPE_CHECKING:  # both take long to import, and most tasks need neither
    import optax
    from flax import linen


@dataclass(frozen=True)
class Network:
    """A neural network with an output for each child or action.

    Continuous inputs are scaled to [-1, 1], and discrete ones are one-hot.

    Attributes:
        hidden: The widths of the default network's tanh layers.
        module: `outputs -> flax.linen.Module`, in place of the default network.
        optimizer: By default Adam at 0.01. Its steps are scaled by the subtask's α.
    """

    hidden: Sequence[int] = (32,)
    module: "Callable[[int], linen.Module] | None" = None
    optimizer: "optax.GradientTransformation | None" = None

    def build(self, inputs: Sequence[Input], outputs: int) -> "Neural":
        import optax

        module = self.module(outputs) if self.module else _perceptron(self.hidden, outputs)
        return Neural(inputs, module, self.optimizer or optax.adam(0.01))


def _perceptron(hidden: Sequence[int], outputs: int) -> "linen.Module":
    from flax import linen

    layers: list[Callable[[Array], Array]] = []
    for width in hidden:
        layers += [linen.Dense(width), linen.tanh]
    return linen.Sequential([*layers, linen.Dense(outputs, kernel_init=linen.initializers.zeros)])


@dataclass(frozen=True)
class Neural:
    """Its weights are the parameters and the optimizer's state, so both are inherited."""

    inputs: Sequence[Input]
    module: "linen.Module"
    optimizer: "optax.GradientTransformation"

    def init(self, key: Array) -> Tree:
        size = sum(x.levels if isinstance(x, Discrete) else x.size for x in self.inputs)
        params = self.module.init(key, jnp.zeros(max(size, 1)))
        return params, self.optimizer.init(params)

    def value(self, weights: Tree, observation: Tree, argument: Array) -> Callable[[Array], Array]:
        outputs = self._outputs(weights[0], observation, argument)
        return lambda output: get(outputs, output)

    def update(
        self,
        weights: Tree,
        observation: Tree,
        argument: Array,
        output: Array,
        target: Array,
        rate: Array,
    ) -> Tree:
        import optax

        def loss(params: Tree) -> Array:
            return optax.l2_loss(get(self._outputs(params, observation, argument), output), target)

        params, state = weights
        steps, state = self.optimizer.update(jax.grad(loss)(params), state, params)
        params = optax.apply_updates(params, jax.tree.map(lambda step: rate * step, steps))
        return jax.tree.map(partial(jnp.where, rate > 0), (params, state), weights)

    def _outputs(self, params: Tree, observation: Tree, argument: Array) -> Array:
        features = [
            jax.nn.one_hot(x.level(observation, argument), x.levels)
            if isinstance(x, Discrete)
            else 2 * x.share(observation, argument, unknown=0.5) - 1
            for x in self.inputs
        ]
        with jax.default_matmul_precision("highest"):  # GPUs would otherwise round to TF32
            outputs = self.module.apply(params, jnp.concatenate(features or [jnp.ones(1)]))
        return jnp.asarray(outputs)
