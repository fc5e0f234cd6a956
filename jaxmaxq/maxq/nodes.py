"""Static tables over nodes. A node is a subtask with one of its arguments, such as Navigate(2)."""

from collections.abc import Iterator

import numpy as np

from jaxmaxq.task.graph import Edge, Graph

NOBODY = -1
"""In place of a node or a slot: what a leaf calls, and what an unused frame holds."""


class Nodes:
    """Nodes in the order of their slots, so the root is node 0 and leaves come last.

    Attributes:
        first: [S + 1] Each slot's first node.
        slot: [N]
        callee: [N, K] The node that each choice calls, if its argument is 0.
        first_edge: [N] The edge of each composite's first choice.
        bound: The (argument, edge) pairs in which an edge passes an argument on.
        binding: [N, K] One plus the choice's place in `bound`, or 0 if it passes nothing.
        situation: The 32-bit words in each of a situation's three parts. See `Usage`.
    """

    def __init__(self, graph: Graph) -> None:
        arguments = [subtask.arguments for subtask in graph.subtasks]
        self.first = np.cumsum([0, *arguments], dtype=np.int32)
        self.slot = np.repeat(np.arange(len(arguments), dtype=np.int32), arguments)
        self.count, self.first_leaf = len(self.slot), int(self.first[len(graph.composites)])
        self.levels = int(graph.depth.max()) + 1
        choices = [*map(len, graph.calls), *(leaf.choices for leaf in graph.leaves.values())]
        self.width = max(choices)
        self.callee = np.full((self.count, self.width), NOBODY, np.int32)
        self.binding = np.zeros_like(self.callee)
        self.first_edge = np.full(self.count, NOBODY, np.int32)
        self.bound: list[tuple[int, Edge]] = []
        for node, slot, argument in self.composites():
            self.first_edge[node] = graph.calls[slot][0].index
            for k, edge in enumerate(graph.calls[slot]):
                self.callee[node, k] = self.first[edge.child]
                if edge.binding is not None:
                    self.bound.append((argument, edge))
                    self.binding[node, k] = len(self.bound)
        self.situation = -(-self.count // 32), len(self.bound), -(-len(graph.genes.events) // 32)

    def of(self, slot: int) -> np.ndarray:
        return np.arange(self.first[slot], self.first[slot + 1], dtype=np.int32)

    def composites(self) -> Iterator[tuple[int, int, int]]:
        """(node, slot, argument), parents first."""
        for node, slot in enumerate(self.slot[: self.first_leaf].tolist()):
            yield node, slot, node - int(self.first[slot])
