"""What a lifetime met, and which edges it used. The adaptive search tells behaviours by these."""

from enum import IntEnum
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxmaxq.compute.arrays import put
from jaxmaxq.compute.control import count, when
from jaxmaxq.maxq.stack import Stack, running_edges
from jaxmaxq.model.model import Model
from jaxmaxq.model.nodes import NOBODY

TABLE_BITS = 6
SCATTER = np.uint32(2654435761)  # Knuth's multiplicative hash


class Extreme(IntEnum):
    REWARD, COST = 0, 1  # of one step; a cost is a reward's negative
    LENGTH = 2  # of a trial that terminated, or 0


class Usage(NamedTuple):
    """A situation is all that decides who can run, in any hierarchy: the set of nodes that are
    not terminal, the arguments that edges would pass, and the set of events, as 32-bit words."""

    uses: Array  # [E] steps taken under each edge; if the lifetime has tests, in those
    situations: Array  # a hash table of the latest; unused rows are zero, and the last is scrap
    extremes: Array  # [3] the greatest so far of each `Extreme`


def no_usage(model: Model) -> Usage:
    table = jnp.zeros((2**TABLE_BITS + 1, sum(model.nodes.situation)), jnp.uint32)
    extremes = jnp.full(len(Extreme), -jnp.inf, jnp.float32)
    return Usage(jnp.zeros(len(model.graph.edges), jnp.int32), table, extremes)


def note_calls(model: Model, usage: Usage, stack: Stack, are_uses: Array) -> Usage:
    edges = jnp.where(are_uses, running_edges(model, stack), NOBODY)
    return usage._replace(uses=count(usage.uses, edges[:-1]))


def note_situation(usage: Usage, situation: Array, is_noted: Array, salt: Array) -> Usage:
    """With a `salt` for each lifetime, no situation always hides the same other one."""

    def noted(table: Array) -> Array:
        mixers = SCATTER ** np.arange(1, len(situation) + 1, dtype=np.uint32)
        mixed = (situation * mixers).sum(dtype=jnp.uint32) ^ salt
        row = (mixed ^ mixed >> 15) * SCATTER >> 32 - TABLE_BITS
        return put(table, jnp.where(is_noted, row, 2**TABLE_BITS), situation * is_noted)

    return usage._replace(situations=when(is_noted, noted, usage.situations))


def note_step(usage: Usage, acted: Array, reward: Array, length: Array) -> Usage:
    greater = jnp.maximum(usage.extremes, jnp.array([reward, -reward, length], jnp.float32))
    return usage._replace(extremes=jnp.where(acted, greater, usage.extremes))
