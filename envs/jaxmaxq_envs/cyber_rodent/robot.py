"""The Cyber Rodent's body and senses. Metres, seconds and radians."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxmaxq import TimeStep

BODY_RADIUS, WHEEL_BASE, HEAD_OFFSET, BATTERY_RADIUS = 0.08, 0.13, 0.06, 0.06
TOP_SPEED, TIME_STEP = 0.30, 0.125
NEAR, FAR = 0.07, 0.50  # a proximity sensor's range, from the body's edge
RAY_ANGLES = np.radians([-60, -30, 0, 30, 60])
HALF_VIEW = math.pi / 3
HALF_SIGHT = 1.77  # a target twice this far away reads as +1
NOTHING = 1e9  # the distance to what is not there


class Arena(NamedTuple):
    walls: Array  # [4, walls] x and y of one end, then of the vector to the other
    nest: Array  # [3] x, y, radius
    batteries: Array  # [batteries, 2]


class State(NamedTuple):
    x: Array
    y: Array
    heading: Array
    carrying: Array


class Sighting(NamedTuple):
    visible: Array
    angle: Array  # from -1 at the right edge of the view to 1 at the left; 0 if not visible
    distance: Array  # from -1 to 1; 0 if not visible


class Observation(NamedTuple):
    proximity: Array  # [5] right to left, from -1 (near) to 1 (far)
    too_close: Array  # some wall is nearer than the sensors' range
    battery: Sighting  # the nearest one in view
    nest: Sighting
    carrying: Array
    delivered: Array
    progress: Array  # the last step's travel ahead, as a share of the top speed's


class Noise(NamedTuple):
    wheels: Array  # [2]
    proximity: Array  # [5]
    battery: Array  # [2] angle, distance
    nest: Array  # [2]


UNIFORMS = 11


def _noise(uniforms: Array) -> Noise:
    """In the paper's ranges."""
    widths = np.array([0.2, 0.2, *[0.1] * 5, 0.05, 0.1, 0.05, 0.1], np.float32)
    return Noise(*jnp.split((2 * uniforms - 1) * widths, [2, 7, 9]))


def reset(arena: Arena, key: Array) -> tuple[State, Observation]:
    """At the centre of the nest, facing anywhere."""
    heading = jax.random.uniform(jax.random.fold_in(key, 1), (), jnp.float32, -math.pi, math.pi)
    return restart(arena, key, State(arena.nest[0], arena.nest[1], heading, jnp.bool_(False)))


def restart(arena: Arena, key: Array, state: State) -> tuple[State, Observation]:
    """Where the last trial ended, with the battery put back."""
    state = state._replace(carrying=jnp.bool_(False))
    noise = _noise(jax.random.uniform(key, (UNIFORMS,), jnp.float32))
    return state, sense(arena, noise, state, jnp.bool_(False), jnp.float32(0))


def step(arena: Arena, uniforms: Array, state: State, wheels: Array) -> TimeStep:
    """Drive with (left, right) wheel speeds, given as shares of the top speed."""
    noise = _noise(uniforms)
    left, right = (jnp.float32(wheels) + noise.wheels) * TOP_SPEED
    heading = state.heading + (right - left) * (TIME_STEP / WHEEL_BASE)
    heading -= math.tau * jnp.floor(heading / math.tau + 0.5)
    cos, sin, travel = jnp.cos(heading), jnp.sin(heading), (left + right) * (TIME_STEP / 2)
    x, y = slide(arena.walls, state.x + travel * cos, state.y + travel * sin)
    progress = ((x - state.x) * cos + (y - state.y) * sin) / (TOP_SPEED * TIME_STEP)

    def head_within(radius: Array | float, center_x: Array, center_y: Array) -> Array:
        dx, dy = x + HEAD_OFFSET * cos - center_x, y + HEAD_OFFSET * sin - center_y
        return dx * dx + dy * dy < radius * radius

    delivered = state.carrying & head_within(arena.nest[2], arena.nest[0], arena.nest[1])
    carrying = state.carrying | head_within(BATTERY_RADIUS, *arena.batteries.T).any()
    state = State(x, y, heading, carrying)
    return TimeStep(state, sense(arena, noise, state, delivered, progress), -1.0, delivered)


def gap_to(walls: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """The vector to a point from the nearest point of each wall."""
    start_x, start_y, span_x, span_y = walls
    dx, dy = x - start_x, y - start_y
    along = jnp.clip((dx * span_x + dy * span_y) / (span_x**2 + span_y**2), 0, 1)
    return dx - along * span_x, dy - along * span_y


def slide(walls: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """Push the body out of each wall in turn."""

    def push(point: tuple[Array, Array], wall: Array) -> tuple[tuple[Array, Array], None]:
        dx, dy = gap_to(wall, *point)
        excess = jnp.maximum(BODY_RADIUS / jnp.sqrt(dx * dx + dy * dy + 1e-20) - 1, 0)
        return (point[0] + excess * dx, point[1] + excess * dy), None

    dx, dy = gap_to(walls, x, y)
    touching = (dx * dx + dy * dy < BODY_RADIUS**2).any()
    return lax.cond(touching, lambda: lax.scan(push, (x, y), walls.T)[0], lambda: (x, y))


def cast(walls: Array, x: Array, y: Array, dx: Array, dy: Array) -> Array:
    """The first wall along each ray, in multiples of the ray's own length."""
    start_x, start_y, span_x, span_y = walls
    to_x, to_y, dx, dy = start_x - x, start_y - y, dx[..., None], dy[..., None]
    scale = 1 / (dx * span_y - dy * span_x)
    distance, along = (to_x * span_y - to_y * span_x) * scale, (to_x * dy - to_y * dx) * scale
    hits = jnp.where((distance > 0) & (along >= 0) & (along <= 1), distance, NOTHING)
    # Positive floats sort as their bits do, and only the minimum of integers is vectorized.
    return hits.view(jnp.int32).min(-1).view(jnp.float32)


def look(
    walls: Array, state: State, cos: Array, sin: Array, targets: Array, noise: Array
) -> Sighting:
    """The nearest target whose centre is in view and not behind a wall."""
    dx, dy = targets[:, 0] - state.x, targets[:, 1] - state.y
    ahead, aside = dx * cos + dy * sin, dy * cos - dx * sin
    distance = jnp.sqrt(dx * dx + dy * dy)
    in_view = ahead >= distance * math.cos(HALF_VIEW)

    def measure() -> Sighting:
        seen = in_view & (cast(walls, state.x, state.y, dx, dy) >= 1)
        k = jnp.argmin(jnp.where(seen, distance, NOTHING))
        angle = jnp.arctan2(aside[k], ahead[k]) / HALF_VIEW + noise[0]
        reading = distance[k] / HALF_SIGHT - 1 + noise[1]
        visible = seen.any()
        return Sighting(
            visible, visible * jnp.clip(angle, -1, 1), visible * jnp.clip(reading, -1, 1)
        )

    return lax.cond(in_view.any(), measure, unseen)


def unseen() -> Sighting:
    return Sighting(jnp.bool_(False), jnp.float32(0), jnp.float32(0))


def sense(
    arena: Arena, noise: Noise, state: State, delivered: Array, progress: Array
) -> Observation:
    cos, sin = jnp.cos(state.heading), jnp.sin(state.heading)
    ray_cos, ray_sin = np.array([np.cos(RAY_ANGLES), np.sin(RAY_ANGLES)], np.float32)
    dx, dy = cos * ray_cos - sin * ray_sin, sin * ray_cos + cos * ray_sin
    gaps = cast(arena.walls, state.x, state.y, dx, dy) - BODY_RADIUS
    proximity = (jnp.clip(gaps, NEAR, FAR) - NEAR) * (2 / (FAR - NEAR)) - 1 + noise.proximity
    return Observation(
        proximity=jnp.clip(proximity, -1, 1),
        too_close=(gaps < NEAR).any(),
        battery=lax.cond(
            state.carrying,
            unseen,
            lambda: look(arena.walls, state, cos, sin, arena.batteries, noise.battery),
        ),
        nest=look(arena.walls, state, cos, sin, arena.nest[None, :2], noise.nest),
        carrying=state.carrying,
        delivered=delivered,
        progress=progress,
    )
