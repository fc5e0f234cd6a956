"""Checks of what a user may change in a generation: its proposal, and its fitness."""

from numbers import Integral
from typing import Any

import numpy as np

from jaxmaxq.base.errors import UserError
from jaxmaxq.engine.engine import Status
from jaxmaxq.lifetime.job import UNLIMITED
from jaxmaxq.search.generation import Lifetimes, Proposal
from jaxmaxq.search.inheritance import FRESH
from jaxmaxq.task.graph import Graph
from jaxmaxq.training.populations import Populations

_KINDS = {"truth values": "b", "whole numbers": "iu", "numbers": "biuf"}


def checked(graph: Graph, populations: Populations, proposal: Proposal) -> Proposal:
    """A copy. JAX would clamp a wrong index, and run an illegal mask, without complaint."""
    if not isinstance(proposal, Proposal):
        raise UserError(f"Expected a proposal from `ask`, not {type(proposal).__name__}.")
    latest = populations.latest
    shapes = {"masks": latest.masks.shape, "plan": latest.plan.shape}
    shapes["keys"] = (*latest.status.shape, 2, 2)
    arrays: dict[str, Any] = {}
    for name, values in proposal._asdict().items():
        kind = {"masks": "truth values", "pace": "numbers"}.get(name, "whole numbers")
        arrays[name] = _as_array(name, values, shapes.get(name, latest.status.shape), kind)
    proposal = Proposal(**arrays)._replace(keys=arrays["keys"].astype(np.uint32))
    present = proposal.trials > 0
    if not present.any() or (proposal.going & (populations.left() == 0)).any():
        raise UserError("Expected trials in at least one place, and none in a stopped run.")
    for name in ("trials", "warm_up", "allowance"):
        counts = getattr(proposal, name)
        if ((counts < 0) | (counts > UNLIMITED)).any():
            raise UserError(f"{name}: expected numbers from 0 to {UNLIMITED:,}.")
    for name in ("plan", "parent", "donor"):
        places = getattr(proposal, name)
        if ((places < FRESH) | (places >= present.shape[1])).any():
            raise UserError(f"{name}: expected -1, or a place below {present.shape[1]}.")
    if (present & ((proposal.allowance < 1) | (proposal.warm_up >= proposal.trials))).any():
        raise UserError("Each individual needs an allowance, and more trials than its warm_up.")
    if not (np.isfinite(proposal.pace) & (proposal.pace >= 0))[present].all():
        raise UserError("pace: expected finite numbers from 0.")
    masks = proposal.masks[present]
    illegal = graph.childless(masks).any(1) | (graph.prune(masks) != masks).any(1)
    for run, place in np.argwhere(present)[illegal]:
        fault = "has a composite without children, or edges that the root cannot reach"
        raise UserError(f"The hierarchy in run {run}, place {place} {fault}.")
    return proposal


def with_fitness(lifetimes: Lifetimes, fitness: Any, variance: Any) -> Lifetimes:
    """See `Evolution.tell`."""
    if fitness is not None:
        fitness = _as_array("fitness", fitness, lifetimes.fitness.shape, "numbers")
        sound = (lifetimes.status == Status.OK) & np.isfinite(fitness)
        lifetimes = lifetimes._replace(fitness=np.where(sound, fitness, np.nan))
    if variance is not None:
        variance = _as_array("variance", variance, lifetimes.fitness.shape, "numbers")
        if (np.isfinite(lifetimes.fitness) & ~(np.isfinite(variance) & (variance >= 0))).any():
            raise UserError("variance: expected a finite number from 0 beside each fitness.")
        lifetimes = lifetimes._replace(variance=variance)
    return lifetimes


def check_index(name: str, index: int, count: int) -> None:
    if not isinstance(index, Integral) or not 0 <= index < count:
        raise UserError(f"{name}: expected a whole number from 0 to {count - 1}, not {index!r}.")


def _as_array(name: str, given: Any, shape: tuple[int, ...], kind: str) -> np.ndarray:
    array = np.array(given)
    if array.shape != shape or array.dtype.kind not in _KINDS[kind]:
        found = f"{array.dtype} in the shape {array.shape}"
        raise UserError(f"{name}: expected {kind} in the shape {shape}, not {found}.")
    return array
