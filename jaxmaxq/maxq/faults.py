"""Readings that are out of range. The compiled program only flags them, as that costs least."""

from functools import reduce

import jax.numpy as jnp
from jax import Array

from jaxmaxq.base.errors import UserError
from jaxmaxq.maxq.model import Model
from jaxmaxq.task.ranges import checks


def fault_at(model: Model, slot: int, seen: Array, argument: Array) -> Array:
    """One more than the node, if one of its readings is out of range, or else 0."""
    own = checks(model.graph, slot, model.packing.unpack(seen), argument, model.robust)
    fails = reduce(jnp.logical_or, (check.fails for check in own), jnp.bool_(False))
    return jnp.where(fails, model.nodes.first[slot] + argument + 1, 0).astype(jnp.int32)


def explain(model: Model, fault: int, seen: Array) -> UserError:
    slot = int(model.nodes.slot[fault - 1])
    argument = jnp.int32(fault - 1 - model.nodes.first[slot])
    own = checks(model.graph, slot, model.packing.unpack(seen), argument, model.robust)
    check = next(check for check in own if check.fails)
    return UserError(f"{check.subject} {check.complaint.format(check.value.item())}")
