"""Selection that knows about noise: who is champion, who goes on, and for how many steps."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from jaxmaxq.evolution.evidence import Evidence
from jaxmaxq.evolution.selection import Floats, at, ranking, ranks
from jaxmaxq.task.graph import Indices, Mask

DOUBT = 2.0
"""Standard errors that are taken off a claim to be champion."""

HOPE = 1.5
"""Standard errors that are added to a claim to go on."""

PARSIMONY = 0.25
"""What one choice per situation must earn at first, in standard deviations of a trial's fitness."""


class Handicap(NamedTuple):
    fading_trials: float  # `PARSIMONY` fades once some individual has had about so many trials
    lasting: float  # what it must always earn to have choices at all


WHILE_LEARNING = Handicap(fading_trials=500, lasting=0.05)
"""For one that is judged as it learns, and could unlearn."""

IN_TESTS = Handicap(fading_trials=10, lasting=0.0)
"""About one standard error, so that it only breaks ties."""


class Field(NamedTuple):
    """[R, P] The survivors come first, the champion at their head."""

    places: Indices  # in the last generation
    stays: Mask
    shares: Floats  # of the race's steps


def worth(evidence: Evidence, choices: Floats, handicap: Handicap | None) -> Floats:
    """Its fitness, less a handicap for what it has to learn."""
    if handicap is None:
        return evidence.mean
    fading = 1 + evidence.trials.max(1, keepdims=True) / handicap.fading_trials
    deviations = PARSIMONY * np.cbrt(choices) / np.sqrt(fading) + handicap.lasting * (choices > 0)
    return evidence.mean - deviations * np.sqrt(evidence.usual_variance())


def merit(evidence: Evidence, worths: Floats, retried: Mask, without: Collection[str]) -> Floats:
    """What ranks a generation. Luck may have selected a newcomer, so the champion is one of those
    `retried` on fresh trials."""
    value = np.where(evidence.trials > 0, worths, np.nan)
    if "confirmation" in without:
        return value
    value -= DOUBT * evidence.error()
    best = np.fmax.reduce(np.where(retried, value, np.nan), axis=1, keepdims=True)
    return np.where(~retried & (value >= best), np.nextafter(best, -np.inf), value)


def survivors(
    evidence: Evidence,
    merits: Floats,
    value: Floats,
    learns: Mask,
    reserved: Floats,
    room: Indices,
) -> Field:
    """The champion and those that may yet beat it, as far as there is `room` [R, 1].

    The k-th most promising gets steps in proportion to 1 / k. One with a `reserved` weight gets
    at least that, whatever its promise. `value` is each one's `worth`.
    """
    size = merits.shape[1]
    promise = np.where(np.isfinite(merits), value + HOPE * evidence.error() + evidence.gain, np.nan)
    best = ranking(merits)[:, :1]
    contends = promise >= at(value, best)
    wanted = contends | (reserved > 0)
    priority = size * (2 * (np.arange(size) == best) + (reserved > 0)) - ranks(promise)
    places = ranking(np.where(wanted, priority, np.nan))
    stays = at(wanted, places) & (np.arange(size) < room)
    # More trials tell nothing of one that cannot learn and has always scored the same.
    racing = stays & at(contends & (learns | (evidence.variance > 0)), places)
    weights = racing / (1 + ranks(np.where(racing, at(promise, places), np.nan)))
    weights = np.maximum(weights, stays * at(reserved, places))
    return Field(places, stays, weights / np.maximum(weights.sum(1, keepdims=True), 1e-9))
