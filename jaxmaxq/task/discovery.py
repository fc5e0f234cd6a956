"""Subtasks that nobody designs: evolution says when each may run, and when it is done."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from jaxmaxq.base.arrays import Tree
from jaxmaxq.base.errors import UserError
from jaxmaxq.task.inputs import Approximator, Input, Reader
from jaxmaxq.task.subtasks import FAILURE, Composite, Leaf, Subtask

MAX_SLOTS, MAX_EVENTS = 16, 32
CLAUSES = "while", "until"
OPENINGS = *CLAUSES, "always"  # of a discovered subtask's label


@dataclass(frozen=True, kw_only=True)
class Discovered(Composite):
    """A composite whose conditions are genes.

    It runs while one condition holds, until another does. They are [2, 2 × events]: for each, the
    events that must hold, and then those that must not.
    """

    events: Mapping[str, Reader]


@dataclass(frozen=True, kw_only=True)
class EventSeeking(Composite):
    """A root that is paid for each event's first time in a trial."""

    events: Mapping[str, Reader]


def events_of(subtask: Subtask) -> Mapping[str, Reader]:
    return subtask.events if isinstance(subtask, Discovered | EventSeeking) else {}


def evaluate_conditions(conditions: Tree, event_flags: Tree) -> tuple[Tree, Tree]:
    """Whether a discovered subtask may run, and whether it is at its goal, in NumPy or JAX.

    `conditions` [..., 2, 2 × V] and `event_flags` [..., V] broadcast.
    """
    count, events = event_flags.shape[-1], event_flags[..., None, :]
    holds = ~(conditions[..., :count] & ~events | conditions[..., count:] & events).any(-1)
    at_goal = holds[..., 1] & conditions[..., 1, :].any(-1)
    return holds[..., 0] & ~at_goal, at_goal


def discover(
    leaves: Sequence[Leaf],
    events: Mapping[str, Reader],
    inputs: Sequence[Input] = (),
    *,
    slots: int = 4,
    approximator: Approximator | None = None,
    pseudo_reward: float = FAILURE,
    evolves_inputs: bool = False,
    most_inputs: int | None = None,
) -> list[Subtask]:
    """The subtasks of a task whose composites are left to evolution.

    Args:
        leaves: What can be done. Any composite may call any of them, whatever their `parents`.
        events: Truths about an observation, by name, from which conditions are built.
        inputs: What the composites see.
        slots: The most composites that a hierarchy can hold, besides the root.
        approximator: How the composites' values are stored.
        pseudo_reward: For ending anywhere but at the goal. See `Composite`.
        evolves_inputs: Let evolution choose among the inputs, for each composite.
        most_inputs: The same, where each may see only so many. See `Composite`.
    """
    if not isinstance(slots, int) or not 1 <= slots <= MAX_SLOTS:
        raise UserError(f"`slots` must be a whole number from 1 to {MAX_SLOTS}, not {slots!r}.")
    if not isinstance(events, Mapping) or not 1 <= len(events) <= MAX_EVENTS:
        raise UserError(f"`events` must map 1 to {MAX_EVENTS} names to functions.")
    for name, reader in events.items():
        if not callable(reader):
            raise UserError(f"The event {name!r} must be a function of the observation.")
    if not isinstance(leaves, Sequence) or not leaves:
        raise UserError("`leaves` must list at least one Action, Controller or Skill.")
    for leaf in leaves:
        if not isinstance(leaf, Leaf):
            raise UserError(f"`leaves` holds {leaf!r}, not an Action, a Controller or a Skill.")
        if leaf.name.partition(" ")[0] in OPENINGS:
            raise UserError(f"The name '{leaf.name}' reads as a condition. Choose another.")
    if not isinstance(inputs, Sequence) or not all(isinstance(x, Input) for x in inputs):
        raise UserError("`inputs` must be a list of Discrete and Continuous.")
    names = ["root", *(f"blank_{k}" for k in range(1, slots + 1))]  # stored runs hold them
    values: dict[str, Any] = {"inputs": inputs, "approximator": approximator}
    values |= {"evolves_inputs": evolves_inputs and bool(inputs), "most_inputs": most_inputs}
    discovered = (
        Discovered(name, parents=names[:k], pseudo_reward=pseudo_reward, events=events, **values)
        for k, name in enumerate(names[1:], 1)
    )
    return [Composite("root", **values), *discovered, *(replace(x, parents=names) for x in leaves)]
