"""What a hierarchy would do in the situations that a run's learners have met, without running it.

A set of situations is a row of bits, so that one operation covers them all. Arrays of sets are
[sets, words, R, hierarchies], as NumPy is quickest along a long last axis.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jaxmaxq.base.arrays import Bits, Floats, Mask, at
from jaxmaxq.model.nodes import Nodes
from jaxmaxq.search.records import MOST_SITUATIONS
from jaxmaxq.task.discovery import evaluate_conditions
from jaxmaxq.task.graph import ROOT, Graph, grouped

CACHED_WORDS = 2**14
"""So many are hashed at a time, and then stay in a core's cache."""


class Behaviour(NamedTuple):
    """[R, hierarchies]"""

    functional: Mask  # its root can run in every situation
    choices: Floats  # options beyond the first, per situation; at 0 it has nothing to learn
    signature: Bits  # the same for two that behave alike


def remember(known: NDArray[np.uint32], met: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """[R, MOST_SITUATIONS, words] with those of `met` [R, any, words] that are new, as far as
    they fit. Rows of zeros are empty."""
    rows = np.concatenate([known, met], axis=1)
    words = rows.transpose(2, 0, 1).astype(np.uint64, order="C")
    wanted = is_first(_digest(words)) & words.any(0)
    first = np.argsort(~wanted, axis=1, kind="stable")[:, : known.shape[1]]
    return at(rows, first) * at(wanted, first)[..., None]


def is_first(digests: Bits) -> Mask:
    """[R, n] Whether none before it in its row is the same."""
    order = digests.argsort(1)  # a stable sort takes several times as long
    in_order, opens = at(digests, order), np.ones(digests.shape, bool)
    opens[:, 1:] = in_order[:, 1:] != in_order[:, :-1]
    starts, first = np.flatnonzero(opens), np.zeros(digests.shape, bool)
    first[starts // digests.shape[1], np.minimum.reduceat(order.ravel(), starts)] = True
    return first


class _Calls:
    """Every call from one node to another, caller by caller. There are C.

    Attributes:
        edge, callee: [C]
        pair, argument: [C] See `Nodes.binding`. The call is made where that passes this.
        composites: For each slot: its nodes, their calls, and [nodes, most] the calls to each.
        to_leaves: [leaf nodes, most] The calls to each.
    """

    def __init__(self, graph: Graph, nodes: Nodes) -> None:
        rows = [
            (slot, edge.index, callee, pair, argument)
            for node, slot, _ in nodes.composites()
            for edge, pair in zip(
                graph.calls[slot], nodes.binding[nodes.choices_of(node)], strict=False
            )
            for argument, callee in enumerate(nodes.of(edge.child))
        ]
        slots, self.edge, self.callee, self.pair, self.argument = np.array(rows).T
        self.composites = [
            (
                slice(*nodes.first[slot : slot + 2].tolist()),
                slice(*slots.searchsorted([slot, slot + 1]).tolist()),
                grouped(self.callee, nodes.of(slot)),
            )
            for slot in range(len(graph.composites))
        ]
        self.to_leaves = grouped(self.callee, np.arange(nodes.first_leaf, nodes.count))


_calls_of = lru_cache(maxsize=8)(_Calls)


class Situations:
    """Those of R runs, from their `words` [R, MOST_SITUATIONS, words]. See `lifetime.usage`.

    Attributes:
        has_room: [R, 1] False if a run may have met more than it could remember.
    """

    def __init__(self, graph: Graph, nodes: Nodes, words: NDArray[np.uint32]) -> None:
        self._graph, self._nodes, self._calls = graph, nodes, _calls_of(graph, nodes)
        known = np.logical_or.reduce(words, axis=-1)
        self._count = np.maximum(known.sum(-1, keepdims=True), 1)
        self.has_room = self._count < MOST_SITUATIONS
        words, known = words[:, : self._count.max()], known[:, : self._count.max()]
        node_words, pairs, _ = nodes.situation
        self._known = _pack(known[:, None])
        self._active = _pack(_flags(words, nodes.count).transpose(2, 0, 1)[:, :, None])
        passed = words.transpose(2, 0, 1)[node_words - 1 + self._calls.pair]
        is_passed = passed == self._calls.argument[:, None, None]
        self._possible = _pack((is_passed | (self._calls.pair == 0)[:, None, None])[:, :, None])
        self._event_flags = _flags(words[..., node_words + pairs :], len(graph.genes.events))

    def behaviour(self, masks: Mask) -> Behaviour:
        """Of `masks` [R, hierarchies, width]."""
        genes, conditions = self._graph.genes, self._conditions(masks)
        reached, calls = self._who_can_run(masks, conditions)
        for slot, (own, made, incoming) in enumerate(self._calls.composites):
            if slot != ROOT:
                reached[own] = _union(calls[incoming])
            _by_caller(calls[made], own)[:] &= reached[own, None]
        # Where all ways lead to one leaf, it does not matter which is taken.
        leaves = _union(calls[self._calls.to_leaves])
        undecided = _twice(leaves[None])
        parts, deciding = [leaves], []
        for slot, (own, made, _) in enumerate(self._calls.composites):
            options = _by_caller(calls[made], own)
            deciding.append(_twice(options) & undecided)
            options &= deciding[-1][:, None]
            if slot in conditions or slot in genes.hidden:
                # Its value, and with it a choice, rests on where it ends and on what it sees.
                matters = self._known * (reached[own] & undecided).any(1, keepdims=True)
                hidden = matters[:, None] & _everywhere(masks[..., genes.hidden.get(slot, [])])
                ends = [matters[:, None] & where for where in conditions.get(slot, ())]
                options = np.concatenate([options, hidden, *ends], axis=1)
            parts.append(options.reshape(-1, *calls.shape[1:]))
        choices = _size(calls) - _size(np.concatenate(deciding))
        by_word = _digest(np.concatenate(parts))  # apart, so that padding changes nothing
        functional = (reached[ROOT] == self._known).all(0)
        return Behaviour(functional, choices / self._count, _digest(by_word))

    def weighed(self, masks: Mask) -> Mask:
        """[R, hierarchies, E] The edges that can bear on a choice without being taken.

        A caller with several children to choose from reads the value of each, which rests on all
        the calls that are open below it.
        """
        runnable, calls = self._who_can_run(masks, self._conditions(masks))
        reading = calls.copy()  # in the end, where a call's caller reads its callee's value
        for slot, (own, made, incoming) in enumerate(self._calls.composites):
            read = _union(reading[incoming]) if slot != ROOT else np.zeros_like(runnable[own])
            options = _by_caller(calls[made], own)
            _by_caller(reading[made], own)[:] &= (read | _twice(options) & runnable[own])[:, None]
            options &= read[:, None]
        of_edges = grouped(self._calls.edge, np.arange(len(self._graph.edges)))
        return np.count_nonzero(_union(calls[of_edges]), axis=1).transpose(1, 2, 0) > 0

    def _conditions(self, masks: Mask) -> dict[int, list[Bits]]:
        """For each discovered subtask's slot: where it may run, and where it is at its goal."""
        genes, events = self._graph.genes, self._event_flags[:, None]
        return {
            slot: [*map(_pack, evaluate_conditions(masks[:, :, None, places], events))]
            for slot, places in zip(genes.discovered, genes.conditions, strict=True)
        }

    def _who_can_run(self, masks: Mask, conditions: dict[int, list[Bits]]) -> tuple[Bits, Bits]:
        """[N, ...] Where each node can, as `maxq.availability` finds it, and [C, ...] where each
        call is open."""
        runnable = self._active.repeat(masks.shape[1], axis=-1)
        for slot, (may_run, _) in conditions.items():
            runnable[self._nodes.first[slot]] &= may_run
        calls = _everywhere(masks)[self._calls.edge] & self._possible
        for own, made, _ in reversed(self._calls.composites):
            calls[made] &= runnable[self._calls.callee[made]]
            runnable[own] &= _union(_by_caller(calls[made], own))
        return runnable, calls


def _by_caller(calls: Bits, callers: slice) -> Bits:
    """A view of one composite's calls as [nodes, calls of each, ...]."""
    return calls.reshape(callers.stop - callers.start, -1, *calls.shape[1:])


def _flags(words: NDArray[np.uint32], count: int) -> Mask:
    places = np.arange(count, dtype=np.uint32)
    return words[..., places // 32] >> places % 32 & 1 == 1


def _pack(flags: Mask) -> Bits:
    """[..., R, hierarchies, situations] to [..., words, R, hierarchies]."""
    packed = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // 64) * 8), np.uint8)
    packed[..., : -(-flags.shape[-1] // 8)] = np.packbits(flags, axis=-1)
    return packed.view(np.uint64).swapaxes(-1, -2).swapaxes(-2, -3).copy()


def _everywhere(flags: Mask) -> Bits:
    """[R, hierarchies, n] to [n, 1, R, hierarchies]: all situations, or none."""
    return -flags.transpose(2, 0, 1)[:, None].astype(np.uint64, order="C")


def _union(sets: Bits) -> Bits:
    """[n, ...] The situations that are in any of a row of sets [n, any, ...]."""
    return np.bitwise_or.reduce(sets, axis=1)


def _twice(sets: Bits) -> Bits:
    """The same, for those that are in two or more. Any two meet as the row is folded in halves."""
    sets, twice = sets.copy(), np.zeros(sets[:, 0].shape, np.uint64)
    while half := sets.shape[1] // 2:
        front, back, sets = sets[:, :half], sets[:, -half:], sets[:, :-half]
        twice |= _union(front & back)
        front |= back
    return twice


def _size(sets: Bits) -> NDArray[np.integer]:
    """[R, hierarchies] Of all the sets together."""
    return np.bitwise_count(sets).sum((0, 1), dtype=np.int32)


def _digest(parts: Bits) -> Bits:
    """A hash over the first axis, to which zeros add nothing."""
    odd = np.arange(1, 2 * len(parts), 2, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    odd, digest = odd.reshape(-1, *[1] * (parts.ndim - 1)), np.zeros(parts.shape[1:], np.uint64)
    rows = max(CACHED_WORDS // digest.size, 1)
    for start in range(0, len(parts), rows):
        own = parts[start : start + rows]
        mixed = (own ^ own >> 32) * np.uint64(0xBF58476D1CE4E5B9)  # or 3 × 1 would equal 1 × 3
        mixed = (mixed ^ mixed >> 29) * odd[start : start + rows]
        digest += (mixed ^ mixed >> 32).sum(0)
    return digest
