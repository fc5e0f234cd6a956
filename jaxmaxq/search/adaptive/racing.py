"""Selection that knows about noise: who is champion, who goes on, and for how many steps."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from jaxmaxq.base.arrays import Floats, Indices, Mask, at
from jaxmaxq.search.adaptive.evidence import Evidence
from jaxmaxq.search.selection import ranking, ranks

CHAMPION_MARGIN = 2.0
"""Standard errors that are taken off a claim to be champion."""

SURVIVAL_MARGIN = 1.5
"""Standard errors that are added to a claim to go on."""

PARSIMONY = 0.25
"""What one choice per situation must earn at first, in standard deviations of a trial's fitness."""


class Penalty(NamedTuple):
    fading_trials: float  # `PARSIMONY` fades once some individual has had about so many trials
    lasting: float  # what it must always earn to have choices at all


WHILE_LEARNING = Penalty(fading_trials=500, lasting=0.05)
"""For one that is judged as it learns, and could unlearn."""

IN_TESTS = Penalty(fading_trials=10, lasting=0.0)
"""About one standard error, so that it only breaks ties."""


class Survivors(NamedTuple):
    """[R, P] The survivors come first, the champion at their head."""

    places: Indices  # in the last generation
    stays: Mask
    shares: Floats  # of the race's steps


def penalized(evidence: Evidence, choices: Floats, penalty: Penalty | None) -> Floats:
    """Its estimated fitness, less a penalty for the choices that it has to learn."""
    if penalty is None:
        return evidence.estimate
    fading = 1 + evidence.trials.max(1, keepdims=True) / penalty.fading_trials
    deviations = PARSIMONY * np.cbrt(choices) / np.sqrt(fading) + penalty.lasting * (choices > 0)
    return evidence.estimate - deviations * np.sqrt(evidence.usual_variance())


def merit(evidence: Evidence, fitness: Floats, retried: Mask, without: Collection[str]) -> Floats:
    """What ranks a generation. Luck may have selected a newcomer, so the champion is one of those
    `retried` on fresh trials."""
    value = np.where(evidence.trials > 0, fitness, np.nan)
    if "confirmation" in without:
        return value
    value -= CHAMPION_MARGIN * evidence.error()
    best = np.fmax.reduce(np.where(retried, value, np.nan), axis=1, keepdims=True)
    return np.where(~retried & (value >= best), np.nextafter(best, -np.inf), value)


def select(
    evidence: Evidence, merit: Floats, fitness: Floats, learns: Mask, quota: Floats, room: Indices
) -> Survivors:
    """The champion and those that may yet beat it, as far as there is `room` [R, 1].

    They share the steps by their upper confidence bounds on the `penalized` fitness: the k-th gets
    a weight of 1 / k. One with a `quota` gets at least that weight, whatever its bound.
    """
    upper_bound = fitness + SURVIVAL_MARGIN * evidence.error() + evidence.gain
    upper_bound = np.where(np.isfinite(merit), upper_bound, np.nan)
    size, has_quota = merit.shape[1], quota > 0
    is_champion = ranks(merit) == 0
    contends = upper_bound >= fitness[is_champion][:, None]
    wanted = contends | has_quota
    tier = 2 * is_champion + has_quota
    places = ranking(np.where(wanted, size * tier - ranks(upper_bound), np.nan))
    stays = at(wanted, places) & (np.arange(size) < room)
    # More trials tell nothing of one that cannot learn and has always scored the same.
    racing = stays & at(contends & (learns | (evidence.variance > 0)), places)
    weights = racing / (1 + ranks(np.where(racing, at(upper_bound, places), np.nan)))
    weights = np.maximum(weights, stays * at(quota, places))
    return Survivors(places, stays, weights / np.maximum(weights.sum(1, keepdims=True), 1e-9))
