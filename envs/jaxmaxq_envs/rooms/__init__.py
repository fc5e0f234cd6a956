"""Two grid worlds in which every move costs 1."""

from jaxmaxq_envs.rooms.four_rooms import make_four_rooms
from jaxmaxq_envs.rooms.two_rooms import make_two_rooms

__all__ = ["make_four_rooms", "make_two_rooms"]
