"""What is static for a task, and what is data for each individual."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from jaxmaxq.approximators.encoding import Sight
from jaxmaxq.approximators.groups import SECOND, VISITS
from jaxmaxq.approximators.stacking import ValueFunctions
from jaxmaxq.base.arrays import pick
from jaxmaxq.base.errors import UserError
from jaxmaxq.compute.packing import Packing
from jaxmaxq.model.layout import Layout, Learner, LearnerState
from jaxmaxq.model.leaves import Leaves
from jaxmaxq.model.nodes import NOBODY, Nodes
from jaxmaxq.model.parts import find_parts
from jaxmaxq.model.readings import Readers, Reading
from jaxmaxq.model.scales import first_scales
from jaxmaxq.task.graph import ROOT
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
    advantage: Array  # the share of `rules.action_gap` that is taken off a target
    bonus: Array  # in stakes; see `maxq.bonus`
    curious: Array  # the root chooses by its curiosity
    greedy: Array  # never explore
    polling: Array  # choose afresh from the root at every step
    falls_back: Array  # where the root has no child to run, take any leaf that can


class Model:
    """A task as tables of indices, with a value function for each slot. Each model compiles once.

    Args:
        pseudo_rewards: False for MAXQ-0, which has one completion function.
        history: How many of the latest states share a child's update (all-states updating).
        robust: Add an averaging rate to the paper's rule, and what `surplus`, `scales`, `practice`
            and `curiosity` hold.

    Attributes:
        averages: [S] Whether the slot's learning rate falls with its visits.
        has_unshaped: [S] Whether it keeps C beside C̃.
        is_plain: [S] Whether it is a leaf that sees nothing and has no choice, under the robust
            rule. Its callers learn its rewards, which a mean over all states would blur.
        calls_plain: [C] Whether the choice calls such a leaf.
    """

    def __init__(
        self, task: Task, pseudo_rewards: bool = True, history: int = 0, robust: bool = False
    ) -> None:
        self.task, self.graph = task, task.graph
        self.pseudo_rewards, self.history, self.robust = pseudo_rewards, history, robust
        self.nodes = nodes = Nodes(task.graph)
        parts = find_parts(task.graph, nodes, pseudo_rewards, robust)
        planes = {part.slot: part.planes for part in parts}
        self.averages = np.array([VISITS in own for own in planes.values()])
        self.has_unshaped = np.array([SECOND in own and k != ROOT for k, own in planes.items()])
        self.is_plain = np.zeros(len(planes), bool)
        for slot, leaf in task.graph.leaves.items():
            self.is_plain[slot] = robust and not leaf.inputs and leaf.choices == 1
        self.calls_plain = self.is_plain[task.graph.child][nodes.edge] & (nodes.edge != NOBODY)
        self.packing = Packing(task.world.shapes()[1])
        self.readers, self.leaves = Readers(task.graph, nodes, robust), Leaves(task.graph, nodes)
        encoder, choices = self.readers.encoder, len(nodes.chooser)
        self.functions = ValueFunctions(parts, choices, encoder, self.packing)
        scales = first_scales(task.environment.step_limit) if robust else None
        self.layout = Layout(self.functions, parts, scales)
        self.read: Callable[[Array, Sight], Reading] = jax.jit(self._read)

    @cached_property
    def reading_shapes(self) -> Reading:
        sight = jax.eval_shape(self.sight, np.zeros(self.graph.width, bool))
        return jax.eval_shape(self.read, self.packing.zeros(), sight)

    @cached_property
    def observed(self) -> Packing:
        """Of the environment's own observations. `packing` is of any features that replace them."""
        return Packing(self.task.environment.shapes()[1]) if self.task.features else self.packing

    @property
    def bytes_each(self) -> int:
        """The size of one individual's weights."""
        return sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(self.layout.shapes))

    def newborn(self, key: Array, beta_start: float) -> LearnerState:
        """A learner that has learned nothing."""
        one = self.layout.newborns(np.array(jax.random.key_data(key))[None], np.array([beta_start]))
        return pick(self.layout.by_subtask(one), 0)

    def stacked(self, learner: LearnerState) -> Learner:
        return pick(self.layout.stacked(pick(learner, np.s_[None, ...])), 0)

    def sight(self, mask: Array) -> Sight:
        return self.readers.encoder.sight(self.graph.genes.in_effect(mask))

    def _read(self, seen: Array, sight: Sight) -> Reading:
        """A packed observation, as a hierarchy sees it."""
        return self.readers.read(self.packing.unpack(seen), seen, sight)

    def explain(self, fault: int, seen: Array) -> UserError:
        return self.readers.ranges.explain(fault, self.packing.unpack(seen))
