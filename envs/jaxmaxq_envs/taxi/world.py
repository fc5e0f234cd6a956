"""The rules of Gymnasium's Taxi-v4, with its numbering of states and actions."""

from functools import cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq import Environment, TimeStep
from jaxmaxq_envs.tabular import EAST, NORTH, SOUTH, WEST, Transition, World, tabulate, thresholds

SIZE, STATES, STEP_LIMIT = 5, 500, 200
LANDMARKS = [0, 4, 20, 23]  # the cells of R, G, Y and B, counted along the rows
ABOARD = len(LANDMARKS)  # where the passenger is, if not at a landmark
WALLS = [{1, 2}, {6, 7}, {15, 16}, {20, 21}, {17, 18}, {22, 23}]  # between two cells
MOVES = {"south": SOUTH, "north": NORTH, "east": EAST, "west": WEST}
PICKUP, PUTDOWN = 4, 5


class Params(NamedTuple):
    slips: np.ndarray
    fickleness: float


class State(NamedTuple):
    observation: Array
    fickle: Array  # the passenger has yet to change the destination


def encode(cell: int, passenger: int, destination: int) -> int:
    return cell * 20 + passenger * 4 + destination


def decode(observation: int) -> tuple[int, int, int]:
    return observation // 20, observation // 4 % 5, observation % 4


cell = tabulate(STATES, lambda state: decode(state)[0])
passenger = tabulate(STATES, lambda state: decode(state)[1])
destination = tabulate(STATES, lambda state: decode(state)[2])

STARTS = [state for state in range(STATES) if decode(state)[1] not in (ABOARD, decode(state)[2])]


def environment(rainy: bool, fickle: bool) -> Environment:
    """All four variants differ in their `params` alone, and so share one compiled program."""
    slip = 0.1 if rainy else 0.0
    params = Params(thresholds(1 - 2 * slip, slip, slip), 0.3 if fickle else 0.0)
    return Environment(reset, step, STEP_LIMIT, params, uniforms=2)


def reset(params: Params, key: Array) -> tuple[State, Array]:
    place, mood = jax.random.uniform(key, (2,))
    observation = _world().start(place)
    return State(observation, mood < params.fickleness), observation


def step(params: Params, uniforms: Array, state: State, action: Array) -> TimeStep:
    before = state.observation
    moved = _world().step(params.slips, uniforms, before, action)
    after = moved.observation
    changes = state.fickle & (passenger(before) == ABOARD) & (cell(after) != cell(before))
    other = (destination(after) + 1 + (3 * uniforms[1]).astype(jnp.int32)) % len(LANDMARKS)
    after = jnp.where(changes, after - destination(after) + other, after).astype(before.dtype)
    return moved._replace(state=State(after, state.fickle & ~changes), observation=after)


@cache
def _world() -> World:
    return World(STATES, 6, STARTS, _rule)


def _rule(state: int, action: int) -> Transition:
    here, rider, goal = decode(state)
    if action < len(MOVES):
        down, right = list(MOVES.values())[action]
        ends = [_drive(here, *way) for way in [(down, right), (right, down), (-right, -down)]]
        # A blocked taxi does not slip.
        return Transition([encode(here if ends[0] == here else end, rider, goal) for end in ends])
    landmark = LANDMARKS.index(here) if here in LANDMARKS else None
    if action == PICKUP and landmark == rider:
        return Transition([encode(here, ABOARD, goal)] * 3)
    if action == PUTDOWN and landmark is not None and rider == ABOARD:
        arrived = landmark == goal
        return Transition([encode(here, landmark, goal)] * 3, 20 if arrived else -1, arrived)
    return Transition([state] * 3, -10)


def _drive(here: int, down: int, right: int) -> int:
    row, column = here // SIZE + down, here % SIZE + right
    there = row * SIZE + column
    return there if 0 <= row < SIZE and 0 <= column < SIZE and {here, there} not in WALLS else here
