"""MiniGrid's step and view in JAX, on layouts that the package itself has made."""

from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq import Environment, Image, TimeStep
from jaxmaxq_envs.from_minigrid import codes as c
from jaxmaxq_envs.from_minigrid.codes import ME, VIEW
from jaxmaxq_envs.tabular import look_up

TRAINING_LAYOUTS, HELD_OUT_LAYOUTS = 4096, 1024
FIRST_SEED = 10**9  # so that the seeds on which people test are unseen

# A cell is one number: its type, and at these bits its colour, a door's state, whether picking it
# up wins, and one plus the colour of a key inside it.
COLOR, STATE, WINS, INSIDE = 4, 7, 9, 10
OUTSIDE = c.WALL | c.COLORS.index("grey") << COLOR

AHEAD = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)], np.int32)
_SIDEWAYS, _ONWARD = np.indices((VIEW, VIEW)).reshape(2, -1) - np.array(ME)[:, None]
IN_VIEW = (np.roll(AHEAD, -1, 0)[..., None] * _SIDEWAYS - AHEAD[..., None] * _ONWARD).astype("i4")
"""[direction, 2, cells] Where each cell of the image lies, from the agent."""


class State(NamedTuple):
    grid: Array  # [width, height]
    place: Array  # [2]
    direction: Array
    carried: Array  # a cell
    mission: Array  # see `target_of`
    steps: Array


def has_rules_of(env: Any) -> bool:
    """Whether it is the package's own, and ends only at a goal, in lava, or with its `obj`."""
    from minigrid import envs
    from minigrid.envs.obstructedmaze import ObstructedMazeEnv
    from minigrid.minigrid_env import MiniGridEnv

    fetching = envs.UnlockPickupEnv, envs.BlockedUnlockPickupEnv, envs.KeyCorridorEnv
    steps = [kind.step for kind in (MiniGridEnv, ObstructedMazeEnv, *fetching)]
    return type(env).__module__.rpartition(".")[0] == "minigrid.envs" and type(env).step in steps


def like(env: Any) -> Environment:
    """Its `params` are the first layout that it draws from, and how many."""
    seeds = range(FIRST_SEED, FIRST_SEED + TRAINING_LAYOUTS + HELD_OUT_LAYOUTS)
    layouts = jax.tree.map(lambda *own: np.stack(own), *(layout(env, seed) for seed in seeds))
    sees_through = env.see_through_walls

    def reset(params: Array, key: Array) -> tuple[State, dict[str, Array]]:
        number = params[0] + jax.random.randint(key, (), 0, params[1])
        state = State(*(look_up(field, number) for field in layouts))
        return state, observe(state, sees_through)

    return Environment(
        reset,
        partial(step, env.max_steps, sees_through),
        env.max_steps,
        params=np.array([0, TRAINING_LAYOUTS], np.int32),
        heldout_params=np.array([TRAINING_LAYOUTS, HELD_OUT_LAYOUTS], np.int32),
        uniforms=1,
        draw=draw,
        encode=c.encode,
    )


def layout(env: Any, seed: int) -> State:
    env.reset(seed=seed)
    target = getattr(env, "obj", None)

    def code(cell: Any) -> int:
        kind, color, state = cell.encode()
        inside = 1 + cell.contains.encode()[1] if cell.contains else 0
        return kind | color << COLOR | state << STATE | (cell is target) << WINS | inside << INSIDE

    cells = np.array([code(x) if x else c.EMPTY for x in env.grid.grid], np.int16)
    numbers: Any = env.agent_pos, env.agent_dir, c.EMPTY, c.target_of(env.mission), 0
    fields: Any = cells.reshape(env.height, -1).T, *(np.array(x, np.int32) for x in numbers)
    return State(*fields)


def _fields(cell: Array) -> tuple[Array, Array, Array]:
    """Its type, colour and state."""
    return cell & 15, cell >> COLOR & 7, cell >> STATE & 3


def step(
    limit: int, sees_through: bool, params: Array, noise: Array, state: State, action: Array
) -> TimeStep:
    front, carried = state.place + look_up(AHEAD, state.direction), state.carried
    cell = look_up(state.grid, *front).astype(jnp.int32)
    kind, color, door = _fields(cell)
    is_door, is_loose = kind == c.DOOR, (kind >= c.KEY) & (kind <= c.BOX)
    is_free = ~is_loose & (kind != c.WALL) & (door == c.OPEN)
    moves = (action == c.FORWARD) & is_free
    takes = (action == c.PICKUP) & is_loose & (carried == c.EMPTY)
    drops = (action == c.DROP) & (kind == c.EMPTY)
    has_key = carried & (1 << STATE) - 1 == c.KEY | color << COLOR
    swings = (action == c.TOGGLE) & is_door & ((door != c.LOCKED) | has_key)
    swung = c.DOOR | color << COLOR | jnp.where(door == c.OPEN, c.CLOSED, c.OPEN) << STATE
    unpacks, inside = (action == c.TOGGLE) & (kind == c.BOX), cell >> INSIDE
    unpacked = jnp.where(inside > 0, c.KEY | inside - 1 << COLOR, c.EMPTY)
    left = jnp.where(takes | drops, carried, jnp.where(swings, swung, cell))
    left = jnp.where(unpacks, unpacked, left).astype(jnp.int16)
    state = state._replace(
        grid=jax.lax.dynamic_update_slice(state.grid, left[None, None], list(front)),
        place=jnp.where(moves, front, state.place),
        direction=(state.direction + (action == c.RIGHT) - (action == c.LEFT)) & 3,
        carried=jnp.where(takes | drops, cell, carried),
        steps=state.steps + 1,
    )
    wins = moves & (kind == c.GOAL) | takes & (cell >> WINS & 1 == 1)
    reward = jnp.where(wins, 1 - 0.9 * state.steps / limit, 0)
    return TimeStep(state, observe(state, sees_through), reward, wins | moves & (kind == c.LAVA))


def observe(state: State, sees_through: bool) -> dict[str, Array]:
    (width, height), (x, y) = state.grid.shape, look_up(IN_VIEW, state.direction)
    x, y = x + state.place[0], y + state.place[1]
    is_inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    cells = jnp.where(is_inside, look_up(state.grid, x, y), OUTSIDE).reshape(VIEW, VIEW)
    cells = cells.astype(jnp.int32).at[ME].set(state.carried)
    if not sees_through:
        kind, _, door = _fields(cells)
        cells = jnp.where(_visible((kind != c.WALL) & (door == c.OPEN)), cells, c.UNSEEN)
    image = jnp.stack(_fields(cells), axis=-1).astype(jnp.uint8)
    return {"image": image, "direction": state.direction, "mission": state.mission}


def _visible(is_clear: Array) -> Array:
    """Light spreads from the agent, along each row and on to the next. A row is a set of bits."""
    bits = 1 << np.arange(VIEW, dtype=np.int32)[:, None]
    clear, lit, rows = (is_clear * bits).sum(0), jnp.int32(1 << ME[0]), list[Array]()
    for y in reversed(range(VIEW)):
        row, lit = look_up(_spreading(), lit, clear[y])
        rows.insert(0, row)
    return jnp.stack(rows) & bits != 0


@cache
def _spreading() -> np.ndarray:
    """[lit, clear, 2] The cells of a row that are then lit, and those of the next."""
    lit, clear = np.indices((2**VIEW, 2**VIEW))
    onward = np.zeros_like(lit)
    for side, columns in (1, range(VIEW - 1)), (-1, range(VIEW - 1, 0, -1)):
        for x in columns:
            passes = (lit & clear) >> x & 1
            lit |= passes << x + side
            onward |= passes << x | passes << x + side
    return np.stack([lit, onward], axis=-1).astype(np.int32)


def draw(params: Array, state: State) -> list[Image]:
    from minigrid.core.grid import Grid

    grid = Grid.decode(np.stack(_fields(state.grid), axis=-1))[0]
    tile = min(32, 400 // max(state.grid.shape))
    return [Image(grid.render(tile, tuple(state.place.tolist()), int(state.direction)))]
