"""Static tables over nodes. A node is a subtask with one of its arguments, such as Navigate(2)."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from jaxmaxq.approximators.groups import ABSENT
from jaxmaxq.compute.bitsets import words_for
from jaxmaxq.task.graph import Edge, Graph

NOBODY = -1
"""In place of a node or a slot: what a leaf calls, and what an unused frame holds."""


class Band(NamedTuple):
    """Nodes that the same code evaluates: the root, the other composites, or the leaves."""

    nodes: range
    choices: range
    width: int  # K: each node's choices are padded to so many
    height: int  # the most of its nodes that can be on one stack


class Nodes:
    """Nodes in the order of their slots, so the root is node 0 and leaves come last.

    Attributes:
        first: [S + 1] Each slot's first node.
        slot, depth: [N] Those of its subtask.
        first_choice: [N + 1]
        chooser: [C] The node that each choice belongs to.
        exists: [C] False for padding.
        edge: [C] That of a composite's choice, or else NOBODY.
        callee: [C] The node that it calls if its argument is 0, or else a negative number.
        bound: The (argument, edge) pairs in which an edge passes an argument on.
        binding: [C] One plus the choice's place in `bound`, or 0 if it passes nothing.
        situation: The 32-bit words in each of a situation's three parts. See `Usage`.
    """

    def __init__(self, graph: Graph) -> None:
        arguments = [subtask.arguments for subtask in graph.subtasks]
        self.first = np.cumsum([0, *arguments], dtype=np.int32)
        self.slot = np.repeat(np.arange(len(arguments), dtype=np.int32), arguments)
        self.count, self.first_leaf = len(self.slot), int(self.first[len(graph.composites)])
        self.depth, self.words = self.each(graph.depth), words_for(self.count)
        self.levels = int(graph.depth.max()) + 1

        counts = self.each([*map(len, graph.calls), *(x.choices for x in graph.leaves.values())])
        spans = [range(*x) for x in pairwise([0, arguments[0], self.first_leaf, self.count])]
        widths = [int(counts[span].max(initial=1)) for span in spans]
        room = np.repeat(widths, list(map(len, spans)))
        self.first_choice = np.cumsum([0, *room], dtype=np.int32)
        self.root, self.inner, self.leaves = (
            Band(span, range(*self.first_choice[[span.start, span.stop]]), width, height)
            for span, width, height in zip(spans, widths, [1, self.levels - 2, 1], strict=True)
        )
        self.chooser = np.repeat(np.arange(self.count, dtype=np.int32), room)
        self.exists = np.arange(room.sum()) < (self.first_choice[:-1] + counts)[self.chooser]

        self.edge, self.binding = (np.full(room.sum(), x, np.int32) for x in (NOBODY, 0))
        self.bound: list[tuple[int, Edge]] = []
        for node, slot, argument in self.composites():
            for choice, edge in enumerate(graph.calls[slot], self.first_choice[node]):
                self.edge[choice] = edge.index
                if edge.binding is not None:
                    self.bound.append((argument, edge))
                    self.binding[choice] = len(self.bound)
        self.callee = np.where(self.edge == NOBODY, ABSENT, self.first[graph.child][self.edge])
        self.situation = self.words, len(self.bound), words_for(len(graph.genes.events))

    def of(self, slot: int) -> np.ndarray:
        return np.arange(self.first[slot], self.first[slot + 1], dtype=np.int32)

    def choices_of(self, node: int) -> range:
        return range(*self.first_choice[node : node + 2])

    def each(self, by_slot: Sequence | np.ndarray) -> np.ndarray:
        """[N] From [S], in 32 bits."""
        values = np.asarray(by_slot)[self.slot]
        return values.astype({"i": np.int32, "f": np.float32}.get(values.dtype.kind, values.dtype))

    def composites(self) -> Iterator[tuple[int, int, int]]:
        """(node, slot, argument), parents first."""
        for node, slot in enumerate(self.slot[: self.first_leaf].tolist()):
            yield node, slot, node - int(self.first[slot])
