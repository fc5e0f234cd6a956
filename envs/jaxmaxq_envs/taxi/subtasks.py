"""Dietterich's subtasks and state abstraction. A subtask's allowed parents are its ancestors."""

from dataclasses import replace
from functools import partial

from jax import Array

from jaxmaxq import Action, Composite, Discrete, Subtask, Table, discover
from jaxmaxq_envs.tabular import tabulate
from jaxmaxq_envs.taxi import world
from jaxmaxq_envs.taxi.world import ABOARD, LANDMARKS, MOVES, cell, destination, passenger

DIETTERICH = {
    "root": ["get", "put"],
    "get": ["navigate(source)", "pickup"],
    "put": ["navigate(destination)", "putdown"],
    "navigate": list(MOVES),
}

WRONG_LANDMARK = -100.0
"""The pseudo-reward for leaving the passenger there. It is legal, and would end Put for just -1."""

_LANDMARK_AT = {here: k for k, here in enumerate(LANDMARKS)}
_landmark = tabulate(world.STATES, lambda state: _LANDMARK_AT.get(world.decode(state)[0], -1))


def _aboard(o: Array) -> Array:
    return passenger(o) == ABOARD


def _putdown_outcome(o: Array) -> Array:
    """0: illegal; 1: at a wrong landmark; 2: delivered."""
    return _aboard(o) * (1 * (_landmark(o) >= 0) + (_landmark(o) == destination(o)))


STATE = Discrete("state", lambda o: o, world.STATES)
CELL = Discrete("cell", cell, world.SIZE**2)
PASSENGER = Discrete("passenger", passenger, ABOARD + 1)
DESTINATION = Discrete("destination", destination, len(LANDMARKS))
TARGET = Discrete("target", lambda o, target: target, ABOARD + 1)
CALLS = ["navigate(source)", "navigate(destination)"]


def abstracted(table: Table) -> list[Composite | Action]:
    """Where a child ends does not depend on where it began, so its completion ignores the cell."""
    everyone = list(DIETTERICH)
    trip = [PASSENGER, DESTINATION]
    composite = partial(Composite, approximator=table)
    return [
        composite("root", inputs=[STATE], edge_inputs=dict.fromkeys(["get", "put", *CALLS], trip)),
        composite(
            "get",
            parents=["root"],
            goal=_aboard,
            pseudo_reward=0,
            inputs=[CELL, PASSENGER],
            edge_inputs={"navigate(source)": [PASSENGER], "navigate(destination)": trip},
        ),
        composite(
            "put",
            parents=["root"],
            goal=lambda o: passenger(o) == destination(o),
            failure=lambda o: ~_aboard(o),
            pseudo_reward=WRONG_LANDMARK,
            inputs=[CELL, DESTINATION],
            edge_inputs={call: [DESTINATION] for call in CALLS},
        ),
        composite(
            "navigate",
            parents=["root", "get", "put"],
            arguments=TARGET.levels,
            bindings={"source": passenger, "destination": destination},
            # A passenger who is aboard has been reached, wherever the taxi is.
            goal=lambda o, target: (_landmark(o) == target) | (target == ABOARD),
            pseudo_reward=0,
            inputs=[CELL, TARGET],
        ),
        *(Action(name, action, parents=everyone) for action, name in enumerate(MOVES)),
        Action(
            "pickup",
            world.PICKUP,
            parents=["root", "get"],
            inputs=[Discrete("legal", lambda o: _landmark(o) == passenger(o), 2)],
        ),
        Action(
            "putdown",
            world.PUTDOWN,
            parents=["root", "put"],
            inputs=[Discrete("outcome", _putdown_outcome, 3)],
        ),
    ]


def from_events(table: Table) -> list[Subtask]:
    events = {
        "aboard": _aboard,
        "at_passenger": lambda o: _landmark(o) == passenger(o),
        "at_destination": lambda o: _landmark(o) == destination(o),
    }
    leaves = [s for s in abstracted(table) if isinstance(s, Action)]
    inputs = [CELL, PASSENGER, DESTINATION]
    return discover(leaves, events, inputs, approximator=table, pseudo_reward=WRONG_LANDMARK)


def unabstracted(table: Table) -> list[Composite | Action]:
    """Every value depends on the whole state, so the root alone is plain Q-learning."""
    subtasks = [
        replace(s, inputs=[STATE, TARGET] if s.bindings else [STATE]) for s in abstracted(table)
    ]
    return [replace(s, edge_inputs={}) if isinstance(s, Composite) else s for s in subtasks]
