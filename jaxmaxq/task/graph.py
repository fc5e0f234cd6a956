"""The static graph of everything that may call anything. A hierarchy is a mask over its edges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from jaxmaxq.base.arrays import Indices, Mask
from jaxmaxq.base.errors import UserError, suggest
from jaxmaxq.task.genes import Genes
from jaxmaxq.task.hierarchy import Hierarchy, subtask_of
from jaxmaxq.task.inputs import Reader
from jaxmaxq.task.subtasks import Composite, Leaf, Subtask

ROOT = 0
MAX_SUBTASKS = 256


@dataclass(frozen=True)
class Edge:
    """A candidate call from one slot to another."""

    index: int
    parent: int
    child: int
    name: str  # the child as a hierarchy writes it: `wander`, `navigate(source)`
    binding: Reader | None


class _Layer(NamedTuple):
    """Slots that can be reached from those of earlier layers alone."""

    slots: Indices  # [n]
    edges: Indices  # [n, most] that lead to each
    sources: Indices  # [n, most] the slots at their other ends


class Graph:
    """Subtasks in slots: the root first, parents before children, leaves last.

    Attributes:
        calls: For each composite, its candidate edges.
        first_edge, edge_count: [composites] Where those lie among all edges.
        parent, child: [edges] The slots that each edge joins.
        depth: [slots] The longest path from the root.
        height: [slots] The longest path to a leaf.
        width: The length of a mask: the edges, and then any other `genes`.
    """

    def __init__(self, subtasks: Sequence[Subtask]) -> None:
        if len(subtasks) > MAX_SUBTASKS:
            raise UserError(f"A task may have {MAX_SUBTASKS} subtasks, not {len(subtasks)}.")
        for subtask in subtasks:
            if not isinstance(subtask, Composite | Leaf):
                raise UserError(f"{subtask!r} is not a subtask, such as a Composite or an Action.")
        self.subtasks = _in_order(subtasks)
        self.names = [subtask.name for subtask in self.subtasks]
        self.composites = [s for s in self.subtasks if isinstance(s, Composite)]
        self.leaves = {k: s for k, s in enumerate(self.subtasks) if isinstance(s, Leaf)}
        self.edges: list[Edge] = []
        for parent, composite in enumerate(self.composites):
            for child, subtask in enumerate(self.subtasks):
                if composite.name in subtask.parents:
                    for name, binding in _ways_to_call(subtask).items():
                        self.edges.append(Edge(len(self.edges), parent, child, name, binding))
        self.calls = [[e for e in self.edges if e.parent == k] for k in range(len(self.composites))]
        for composite, calls in zip(self.composites, self.calls, strict=True):
            if not calls:
                raise UserError(f"No subtask lists '{composite.name}' among its parents.")
        self.first_edge = np.array([calls[0].index for calls in self.calls])
        self.edge_count = np.array([len(calls) for calls in self.calls])
        self.parent = np.array([edge.parent for edge in self.edges])
        self.child = np.array([edge.child for edge in self.edges])
        self.genes = Genes(self.composites, self.parent.tolist())
        self.width = len(self.genes.owner)
        self.depth, self.height = np.zeros((2, len(self.subtasks)), int)
        for down, up in zip(self.edges, reversed(self.edges), strict=True):
            self.depth[down.child] = max(self.depth[down.child], self.depth[down.parent] + 1)
            self.height[up.parent] = max(self.height[up.parent], self.height[up.child] + 1)
        self._downward = _layers(self.depth, self.parent, self.child)
        self._upward = _layers(self.height, self.child, self.parent)

    def slot(self, name: str) -> int:
        if name not in self.names:
            raise UserError(f"There is no subtask '{name}'. {suggest(name, self.names)}")
        return self.names.index(name)

    def below(self, masks: Mask, start: Mask) -> Mask:
        """[..., slots]: the `start` slots, and all that they reach through the masks' edges."""
        return _spread(self._downward, masks, start)

    def above(self, masks: Mask, start: Mask) -> Mask:
        """[..., slots]: the `start` slots, and all that reach them through the masks' edges."""
        return _spread(self._upward, masks, start)

    def members(self, masks: Mask) -> Mask:
        """[..., slots]: the subtasks that each hierarchy holds."""
        return self.below(masks, np.arange(len(self.subtasks)) == ROOT)

    def prune(self, masks: Mask) -> Mask:
        """The masks without what belongs to composites that the root cannot reach."""
        return masks & self.members(masks)[..., self.genes.owner]

    def calling(self, masks: Mask) -> Mask:
        """[..., composites]: those that have a child."""
        return np.logical_or.reduceat(masks[..., : len(self.edges)], self.first_edge, axis=-1)

    def childless(self, masks: Mask) -> Mask:
        """[..., composites]: members that have nothing to call."""
        return self.members(masks)[..., : len(self.composites)] & ~self.calling(masks)

    def mask(self, hierarchy: Mapping[str, Sequence[str]]) -> Mask:
        """[width] for a legal hierarchy; an error that says why for any other."""
        mask, hierarchy = np.zeros(self.width, bool), Hierarchy(hierarchy)
        slots = self._slots_of(hierarchy)
        given = {slot: label for label, slot in slots.items()}
        labels = [given.get(slot, name) for slot, name in enumerate(self.names)]
        for parent, children in hierarchy.items():
            if (slot := slots[parent]) in self.leaves:
                raise UserError(f"'{parent}' is a leaf, so it cannot have children.")
            self.genes.write(mask, slot, parent)
            allowed = {self.call(edge, labels): edge.index for edge in self.calls[slot]}
            for child in children:
                if child not in allowed:
                    raise UserError(f"'{parent}' cannot call '{child}'. {suggest(child, allowed)}")
                mask[allowed[child]] = True
        for slot in np.flatnonzero(self.childless(mask)).tolist():
            raise UserError(f"The hierarchy gives '{labels[slot]}' no children.")
        for slot in self.genes.owner[mask & ~self.prune(mask)]:
            raise UserError(f"Nothing in the hierarchy leads to '{labels[slot]}'.")
        return mask

    def flat(self) -> Hierarchy:
        """The root alone, with every leaf that it may call: flat Q-learning."""
        leaves = [edge.name for edge in self.calls[ROOT] if edge.child in self.leaves]
        return Hierarchy({self.names[ROOT]: leaves} if leaves else {})

    def labels(self, mask: Mask) -> list[str]:
        """[slots] What a hierarchy calls its subtasks: their names, with what has evolved."""
        own = self.genes.labels(mask, np.flatnonzero(self.calling(mask)).tolist())
        return [own.get(slot, name) for slot, name in enumerate(self.names)]

    def hierarchy(self, mask: Mask) -> Hierarchy:
        labels = self.labels(mask)
        children = ([self.call(e, labels) for e in calls if mask[e.index]] for calls in self.calls)
        return Hierarchy({labels[k]: names for k, names in enumerate(children) if names})

    def call(self, edge: Edge, labels: Sequence[str]) -> str:
        """An edge's child as a hierarchy with those labels writes it."""
        return labels[edge.child] + edge.name.removeprefix(self.names[edge.child])

    def _slots_of(self, hierarchy: Hierarchy) -> dict[str, int]:
        """For each composite's label. Discovered ones fill the slots in order, callers first."""
        calls = {label: list(map(subtask_of, children)) for label, children in hierarchy.items()}
        labels = list(dict.fromkeys(chain(calls, *calls.values())))
        waiting = [label for label in labels if self.genes.is_discovered(label)]
        if len(waiting) > len(self.genes.discovered):
            room = f"the task has {len(self.genes.discovered)} slots"
            raise UserError(f"The hierarchy describes {len(waiting)} subtasks, and {room}.")
        slots = {x: self.slot(self.genes.name_in(x)) for x in calls if x not in waiting}
        if len(set(slots.values())) < len(slots):
            raise UserError("The hierarchy holds one composite twice, seeing different inputs.")
        for slot in self.genes.discovered[: len(waiting)]:
            called = {child for label in waiting for child in calls.get(label, ())}
            first = next((label for label in waiting if label not in called), waiting[0])
            slots[waiting.pop(waiting.index(first))] = slot
        return slots


def grouped(owners: Indices, wanted: Indices) -> Indices:
    """[wanted, most] The places in `owners` of each. Shorter rows repeat theirs, which changes
    nothing under `any`."""
    places = [np.flatnonzero(owners == owner) for owner in wanted]
    most = max(map(len, places))
    return np.array([np.resize(own, most) for own in places])


def _layers(level: Indices, source: Indices, target: Indices) -> list[_Layer]:
    """For each `level` [slots] but the first. `source` and `target` [edges] are slots."""
    layers = []
    for slots in (np.flatnonzero(level == k) for k in range(1, level.max() + 1)):
        edges = grouped(target, slots)
        layers.append(_Layer(slots, edges, source[edges]))
    return layers


def _spread(layers: Sequence[_Layer], masks: Mask, start: Mask) -> Mask:
    """It works with the hierarchies on the last axis, where NumPy's loops are long."""
    found = np.empty((start.shape[-1], *masks.T.shape[1:]), bool)
    found.T[:] = start
    for slots, edges, sources in layers:
        found[slots] |= (found[sources] & masks.T[edges]).any(1)
    return found.T


def _ways_to_call(subtask: Subtask) -> Mapping[str, Reader | None]:
    if (subtask.arguments > 1) != bool(subtask.bindings):
        fault = "needs both `arguments` above 1 and `bindings`, or neither"
        raise UserError(f"'{subtask.name}' {fault}.")
    bound = {f"{subtask.name}({name})": reader for name, reader in subtask.bindings.items()}
    return bound or {subtask.name: None}


def _in_order(subtasks: Sequence[Subtask]) -> list[Subtask]:
    """A topological order that otherwise keeps the order of declaration."""
    names = [subtask.name for subtask in subtasks]
    composites = {s.name: s for s in subtasks if isinstance(s, Composite)}
    for subtask in subtasks:
        name, parents = subtask.name, subtask.parents
        if names.count(name) > 1:
            raise UserError(f"Two subtasks are named '{name}'.")
        if "(" in name:
            raise UserError(f"The name '{name}' holds a bracket, which marks an argument.")
        if isinstance(parents, str):
            raise UserError(f"The parents of '{name}' must be a list, such as ['{parents}'].")
        for parent in parents:
            if parent not in composites:
                hint = suggest(parent, composites)
                raise UserError(f"'{name}' lists the parent '{parent}', not a composite. {hint}")
    ordered: dict[str, Subtask] = {}
    while waiting := [s for s in composites.values() if s.name not in ordered]:
        ready = [s for s in waiting if set(s.parents) <= set(ordered)]
        if not ready:
            cycle = ", ".join(s.name for s in waiting)
            raise UserError(f"The allowed parents form a cycle among: {cycle}.")
        ordered[ready[0].name] = ready[0]
    if not composites:
        raise UserError("A task needs a root: one `Composite` without parents.")
    root, *others = [*ordered.values(), *(s for s in subtasks if s.name not in composites)]
    for name in (subtask.name for subtask in others if not subtask.parents):
        raise UserError(f"'{name}' has no parents, so it is unreachable from '{root.name}'.")
    return [root, *others]
