"""What a hierarchy would do in the situations that a run's learners have met, without running it.

A set of situations is a row of bits, so that one operation covers them all.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxmaxq.base.arrays import Bits, Floats, Mask, at
from jaxmaxq.maxq.nodes import Nodes
from jaxmaxq.search.records import MOST_SITUATIONS
from jaxmaxq.task.discovery import evaluate_conditions
from jaxmaxq.task.graph import ROOT, Graph


class Behaviour(NamedTuple):
    """[R, hierarchies]"""

    functional: Mask  # its root can run in every situation
    choices: Floats  # options beyond the first, per situation; at 0 it has nothing to learn
    signature: Bits  # the same for two that behave alike


def remember(known: NDArray[np.uint32], met: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """[R, MOST_SITUATIONS, words] with those of `met` [R, any, words] that are new, as far as
    they fit. Rows of zeros are empty."""
    rows = np.concatenate([known, met], axis=1)
    wanted = is_first(_digest(np.moveaxis(rows, -1, 0).astype(np.uint64))) & rows.any(-1)
    first = np.argsort(~wanted, axis=1, kind="stable")[:, : known.shape[1]]
    return at(rows, first) * at(wanted, first)[..., None]


def is_first(digests: Bits) -> Mask:
    """[R, n] Whether none before it in its row is the same."""
    order = np.argsort(digests, axis=1, kind="stable")
    in_order, first = at(digests, order), np.ones(digests.shape, bool)
    np.put_along_axis(first, order[:, 1:], in_order[:, 1:] != in_order[:, :-1], axis=1)
    return first


class Situations:
    """Those of R runs, from their `words` [R, MOST_SITUATIONS, words]. See `lifetime.usage`.

    Attributes:
        has_room: [R, 1] False if a run may have met more than it could remember.
    """

    def __init__(self, graph: Graph, nodes: Nodes, words: NDArray[np.uint32]) -> None:
        self._graph, self._nodes = graph, nodes
        known = np.count_nonzero(words, axis=-1) > 0
        self._count = np.maximum(known.sum(-1, keepdims=True), 1)
        self.has_room = self._count < MOST_SITUATIONS
        words = words[:, : self._count.max()]
        active, self._passed, events = np.split(words, np.cumsum(nodes.situation[:2]), -1)
        self._known = _pack(known[:, None, : words.shape[1]])
        self._active = _pack(_flags(active, nodes.count).transpose(2, 0, 1)[:, :, None])
        self._event_flags = _flags(events, len(graph.genes.events))

    def behaviour(self, masks: Mask) -> Behaviour:
        """Of `masks` [R, hierarchies, width]."""
        genes, nodes, conditions = self._graph.genes, self._nodes, self._conditions(masks)
        runnable, open_calls = self._who_can_run(masks, conditions)
        reached = np.zeros_like(runnable)
        reached[ROOT] = runnable[ROOT]
        for node, _, _ in nodes.composites():
            callees, calls = open_calls[node]
            calls &= reached[node]
            for callee, call in zip(callees, calls, strict=True):
                reached[callee] |= call
        # Where all ways lead to one leaf, it does not matter which is taken.
        leaves = reached[nodes.first_leaf :]
        undecided = _twice(leaves)
        parts, choices = [leaves], np.zeros(masks.shape[:2])
        for node, slot, _ in nodes.composites():
            calls = open_calls[node][1]
            deciding = _twice(calls) & undecided
            choices += _size(calls & deciding).sum(0) - _size(deciding)
            parts.append(calls & deciding)
            if slot in conditions or slot in genes.hidden:
                # Its value, and with it a choice, rests on where it ends and on what it sees.
                matters = self._known * (reached[node] & undecided).any(-1, keepdims=True)
                parts.append(matters & _everywhere(masks[..., genes.hidden.get(slot, [])]))
                parts += [matters & where[None] for where in conditions.get(slot, ())]
        by_word = _digest(np.concatenate(parts))  # apart, so that padding changes nothing
        functional = (runnable[ROOT] == self._known).all(-1)
        return Behaviour(functional, choices / self._count, _digest(np.moveaxis(by_word, -1, 0)))

    def weighed(self, masks: Mask) -> Mask:
        """[R, hierarchies, E] The edges that can bear on a choice without being taken.

        A caller with several children to choose from reads the value of each, which rests on all
        the calls that are open below it.
        """
        graph, nodes = self._graph, self._nodes
        runnable, open_calls = self._who_can_run(masks, self._conditions(masks))
        read, weighed = np.zeros_like(runnable), np.zeros(masks.shape, bool)
        for node, slot, _ in nodes.composites():
            callees, calls = open_calls[node]
            edges = [edge.index for edge in graph.calls[slot] for _ in nodes.of(edge.child)]
            reading = read[node] | _twice(calls) & runnable[node]
            for edge, callee, call in zip(edges, callees, calls, strict=True):
                weighed[..., edge] |= (call & read[node]).any(-1)
                read[callee] |= call & reading
        return weighed[..., : len(graph.edges)]

    def _conditions(self, masks: Mask) -> dict[int, list[Bits]]:
        """For each discovered subtask's slot: where it may run, and where it is at its goal."""
        genes, events = self._graph.genes, self._event_flags[:, None]
        return {
            slot: [*map(_pack, evaluate_conditions(masks[:, :, None, places], events))]
            for slot, places in zip(genes.discovered, genes.conditions, strict=True)
        }

    def _who_can_run(
        self, masks: Mask, conditions: dict[int, list[Bits]]
    ) -> tuple[Bits, dict[int, tuple[list[int], Bits]]]:
        """[N, R, hierarchies, words], as `maxq.availability` finds it. For each composite's node,
        also the nodes that it may call, and where it can."""
        graph, nodes = self._graph, self._nodes
        runnable = np.repeat(self._active, masks.shape[1], axis=2)
        for slot, (may_run, _) in conditions.items():
            runnable[nodes.first[slot]] &= may_run
        present, open_calls = _everywhere(masks[..., : len(graph.edges)]), {}
        for node, slot, _ in reversed(list(nodes.composites())):
            callees, calls = [], []
            for edge, pair in zip(graph.calls[slot], nodes.binding[node], strict=False):
                for argument, callee in enumerate(nodes.of(edge.child).tolist()):
                    callees.append(callee)
                    calls.append(present[edge.index] & runnable[callee])
                    if pair:
                        calls[-1] &= _pack(self._passed[:, None, :, pair - 1] == argument)
            open_calls[node] = callees, np.stack(calls)
            runnable[node] &= np.bitwise_or.reduce(open_calls[node][1])
        return runnable, open_calls


def _flags(words: NDArray[np.uint32], count: int) -> Mask:
    places = np.arange(count)
    return words[..., places // 32] >> places % 32 & 1 == 1


def _pack(flags: Mask) -> Bits:
    """[..., situations] to [..., words]."""
    packed = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // 64) * 8), np.uint8)
    packed[..., : -(-flags.shape[-1] // 8)] = np.packbits(flags, axis=-1)
    return packed.view(np.uint64)


def _everywhere(flags: Mask) -> Bits:
    """[R, hierarchies, n] to [n, R, hierarchies, 1]: all situations, or none."""
    return -np.ascontiguousarray(np.moveaxis(flags, -1, 0))[..., None].astype(np.uint64)


def _twice(sets: Bits) -> Bits:
    """The situations that are in two or more of the sets."""
    return np.bitwise_or.reduce(np.bitwise_or.accumulate(sets[:-1]) & sets[1:])


def _size(sets: Bits) -> NDArray[np.integer]:
    return np.bitwise_count(sets).sum(-1, dtype=np.int32)


def _digest(parts: Bits) -> Bits:
    """A hash over the first axis, to which zeros add nothing."""
    odd = (2 * np.arange(len(parts), dtype=np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (parts ^ parts >> 32) * np.uint64(0xBF58476D1CE4E5B9)  # or 3 × 1 would equal 1 × 3
    mixed = (mixed ^ mixed >> 29) * odd.reshape(-1, *[1] * (parts.ndim - 1))
    return (mixed ^ mixed >> 32).sum(0)
