"""An environment as subtasks see it, where a task makes features of its observations."""

from collections.abc import Callable
from dataclasses import replace

from jax import Array

from jaxmaxq.base.arrays import Tree
from jaxmaxq.task.environment import Environment, TimeStep

Features = Callable[[Tree, Tree], Tree]
"""`(observation, the last features or None) -> features`"""


def with_features(inner: Environment, features: Features) -> Environment:
    """It observes the features, and its state is the inner one's with them."""

    def opening(state: Tree, observation: Tree) -> tuple[Tree, Tree]:
        first = features(observation, None)
        return (state, first), first

    def reset(params: Tree, key: Array) -> tuple[Tree, Tree]:
        return opening(*inner.reset(params, key))

    def restart(params: Tree, key: Array, state: Tree) -> tuple[Tree, Tree]:
        assert inner.restart is not None
        return opening(*inner.restart(params, key, state[0]))

    def step(params: Tree, noise: Array, state: Tree, action: Array) -> TimeStep:
        result = TimeStep(*inner.step(params, noise, state[0], action))
        latest = features(result.observation, state[1])
        return result._replace(state=(result.state, latest), observation=latest)

    def draw(params: Tree, state: Tree) -> Tree:
        assert inner.draw is not None
        return inner.draw(params, state[0])

    own = replace(inner, reset=reset, step=step)
    return replace(own, restart=inner.restart and restart, draw=inner.draw and draw)
