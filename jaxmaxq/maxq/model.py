"""What is static for a task, and what is data for each individual."""

from functools import cached_property
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxmaxq.approximators.abstraction import MaskedObservation, hideable, per_edge
from jaxmaxq.approximators.averaging import Averaged
from jaxmaxq.approximators.linear import RBF, Table
from jaxmaxq.base.arrays import Tree
from jaxmaxq.base.errors import UserError
from jaxmaxq.compute.packing import Packing
from jaxmaxq.compute.streams import as_key
from jaxmaxq.maxq.curiosity import Curiosity
from jaxmaxq.maxq.nodes import Nodes
from jaxmaxq.maxq.scales import Scales, first_scales
from jaxmaxq.task.graph import ROOT
from jaxmaxq.task.inputs import ValueFunction
from jaxmaxq.task.task import Task

OWN_GAMMA = -1.0


class Rates(NamedTuple):
    """Learning settings. They are data, so every individual may have its own."""

    alpha: Array  # [S] zero where a subtask is frozen
    gamma: Array  # OWN_GAMMA for that in its `Scales`
    beta_growth: Array  # [S]
    beta_max: Array
    leaf_beta: Array
    epsilon: Array
    epsilon_max: Array  # in practice, under the robust rule
    exploring_depth: Array  # subtasks that lie deeper in the graph do not explore
    curious: Array  # the root chooses by its `Curiosity`
    greedy: Array  # never explore
    polling: Array  # choose afresh from the root at every step
    falls_back: Array  # where the root has no child to run, take any leaf that can


class Weights(NamedTuple):
    """One subtask's."""

    shaped: Tree  # what it chooses by: a composite's C̃, a leaf's Q
    unshaped: Tree  # C; None where C̃ serves for both
    scales: Scales | None = None  # the root's, under the robust rule
    curiosity: Curiosity | None = None  # the root's, if its rate averages


class LearnerState(NamedTuple):
    """All that an individual has learned. It is inherited slot by slot."""

    weights: tuple[Weights, ...]  # [S]
    beta: Array  # [S] each composite's inverse temperature

    @property
    def scales(self) -> Scales:
        scales = self.weights[ROOT].scales
        assert scales is not None
        return scales

    def with_scales(self, scales: Scales) -> "LearnerState":
        root, *others = self.weights
        return self._replace(weights=(root._replace(scales=scales), *others))


class Model:
    """A task with a value function for each slot. Each model compiles once.

    Args:
        pseudo_rewards: False for MAXQ-0, which has one completion function.
        history: How many of the latest states share a child's update (all-states updating).
        robust: Add what `averaging`, `surplus`, `scales`, `practice` and `curiosity` hold
            to the paper's rule.
    """

    def __init__(
        self, task: Task, pseudo_rewards: bool = True, history: int = 0, robust: bool = False
    ) -> None:
        self.task, self.graph = task, task.graph
        self.pseudo_rewards, self.history, self.robust = pseudo_rewards, history, robust
        self.nodes = Nodes(task.graph)
        slots = range(len(task.graph.subtasks))
        self.functions = [self._function(slot, self.averages(slot)) for slot in slots]
        self.curiosity = self._function(ROOT, averages=False)
        _, observation = task.environment.shapes()
        self.packing = Packing(observation)
        self.newborns = jax.jit(jax.vmap(lambda key, beta: self.newborn(as_key(key), beta)))

    @cached_property
    def shapes(self) -> LearnerState:
        return jax.eval_shape(lambda: self.newborn(jax.random.key(0), 1.0))

    @property
    def bytes_each(self) -> int:
        """The size of one individual's weights."""
        return sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(self.shapes))

    def has_unshaped(self, slot: int) -> bool:
        """Whether the slot keeps C beside C̃. Only a parent reads C, so the root has none."""
        if slot == ROOT or slot in self.graph.leaves or not self.pseudo_rewards:
            return False
        return self.graph.composites[slot].pseudo_reward != 0

    def averages(self, slot: int) -> bool:
        """Whether the slot's learning rate falls with its visits."""
        approximator = self.graph.subtasks[slot].approximator
        return self.robust and isinstance(approximator, RBF | Table | None)

    def masked(self, slot: int, mask: Array, seen: Array) -> Tree:
        """What a slot's value function takes for a packed observation."""
        observation, hidden = self.packing.unpack(seen), self.graph.genes.hidden.get(slot)
        return observation if hidden is None else MaskedObservation(observation, mask[hidden])

    def newborn(self, key: Array, beta_start: Array | float) -> LearnerState:
        """A learner that has learned nothing."""
        slots = range(len(self.functions))
        initial = [self.functions[slot].init(jax.random.fold_in(key, slot)) for slot in slots]
        weights = [Weights(initial[k], initial[k] if self.has_unshaped(k) else None) for k in slots]
        if self.averages(ROOT):
            zeros = jax.tree.map(jnp.zeros_like, self.curiosity.init(key))
            weights[ROOT] = weights[ROOT]._replace(curiosity=Curiosity(zeros, zeros))
        learner = LearnerState(tuple(weights), jnp.full(len(slots), beta_start, jnp.float32))
        scales = first_scales(self.task.environment.step_limit)
        return learner.with_scales(scales) if self.robust else learner

    def _function(self, slot: int, averages: bool) -> ValueFunction:
        subtask = self.graph.subtasks[slot]
        plain = (subtask.approximator or RBF()).build
        build = (lambda inputs, outputs: Averaged(plain(inputs, outputs))) if averages else plain
        try:
            if slot in self.graph.leaves:
                return build(subtask.inputs, self.graph.leaves[slot].choices)
            children = [edge.name for edge in self.graph.calls[slot]]
            composite = self.graph.composites[slot]
            own = {
                x: hideable(x, place) if composite.evolves_inputs else x
                for place, x in enumerate(composite.all_inputs())
            }
            special = {k: [own[x] for x in inputs] for k, inputs in composite.edge_inputs.items()}
            return per_edge(build, children, [own[x] for x in subtask.inputs], special)
        except UserError as error:
            raise UserError(f"Subtask '{subtask.name}': {error}") from None
