"""All that the learner takes from an observation. Users' conditions and inputs run only here."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.approximators.encoding import Encoder, Sight
from jaxmaxq.approximators.groups import Encoded
from jaxmaxq.base.arrays import Tree
from jaxmaxq.compute import bitsets
from jaxmaxq.compute.arrays import take
from jaxmaxq.model.faults import Ranges
from jaxmaxq.model.nodes import Nodes
from jaxmaxq.task.columns import ZERO, Vectors, no_columns
from jaxmaxq.task.discovery import evaluate_conditions
from jaxmaxq.task.graph import Graph


class Reading(NamedTuple):
    encoded: Encoded
    active: Array  # the set of nodes that are not at a terminal state
    at_goal: Array  # a set of nodes
    passed: Array  # 0, then the argument that each pair in `Nodes.bound` would pass
    numbers: Array  # among them, the pseudo-rewards that are functions
    faulty: Array  # the set of nodes that would read something out of range
    situation: Array  # all that decides who can run, whatever the hierarchy; see `Usage`


class Readers:
    """A task's functions of the observation, and which columns each node reads of them.

    Args:
        bounds: Whether it is a fault to pass a bound that was left out.

    Attributes:
        pseudo_reward: [N] Its column among the numbers, or ZERO if it is not a function.
    """

    def __init__(self, graph: Graph, nodes: Nodes, bounds: bool) -> None:
        self._graph, self._nodes, self._columns = graph, nodes, no_columns()
        flags, levels, numbers = self._columns
        self.encoder, self.ranges = (
            Encoder(self._columns),
            Ranges(graph, nodes, self._columns, bounds),
        )
        self._stops = [bitsets.Conditional(nodes.words) for _ in (False, True)]
        self._goals = bitsets.Conditional(nodes.words)
        self.pseudo_reward = np.full(nodes.count, ZERO, np.int32)
        for slot, subtask in enumerate(graph.subtasks):
            for reader, answer in subtask.stops():
                self._stops[answer].add(nodes.of(slot), flags.of(reader, subtask.arguments))
        for slot, composite in enumerate(graph.composites):
            own, arguments = nodes.of(slot), composite.arguments
            if composite.goal is not None:
                self._goals.add(own, flags.of(composite.goal, arguments))
            if callable(composite.pseudo_reward):
                self.pseudo_reward[own] = numbers.of(composite.pseudo_reward, arguments)
        self._events = np.array([flags.of(x)[0] for x in graph.genes.readers.values()])
        arguments_of = nodes.first[1:] - nodes.first[:-1]
        passed = [levels.of(x.binding, arguments_of[x.parent])[k] for k, x in nodes.bound]
        self._passed = np.array([ZERO, *passed])
        self._most_passed = np.array(
            [0, *(arguments_of[x.child] - 1 for _, x in nodes.bound)], np.int32
        )

    def read(self, observation: Tree, seen: Array, sight: Sight) -> Reading:
        """`seen` is the observation, packed."""
        read = Vectors(*(columns.read(observation) for columns in self._columns))
        genes, nodes = self._graph.genes, self._nodes
        stopped = self._stops[True].given(read.flags) | self._stops[False].given(~read.flags)
        active = bitsets.constant(range(nodes.count), nodes.words) & ~stopped
        at_goal = self._goals.given(read.flags)
        passed = jnp.clip(take(read.levels, self._passed), 0, self._most_passed)
        situation = [active, passed[1:].astype(jnp.uint32)]
        if genes.discovered:
            events, own = take(read.flags, self._events), nodes.first[genes.discovered]
            may_run, succeeded = evaluate_conditions(sight.mask[genes.conditions], events)
            active &= ~bitsets.union(bitsets.single(own, nodes.words), ~may_run)
            at_goal |= bitsets.union(bitsets.single(own, nodes.words), succeeded)
            situation.append(bitsets.of_flags(events))
        encoded, faulty = self.encoder.encode(read, sight, seen), self.ranges.faulty(read)
        return Reading(
            encoded, active, at_goal, passed, read.numbers, faulty, jnp.concatenate(situation)
        )
