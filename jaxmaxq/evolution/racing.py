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

PARSIMONY, FADING_TRIALS = 0.25, 500
"""What one choice per situation must earn, in standard deviations of a trial's fitness. It is a
prior, which fades once some individual has had about so many trials."""

ANY_CHOICE = 0.05
"""What it must always earn to have choices at all."""


class Field(NamedTuple):
    """[R, P] The survivors come first, the champion at their head."""

    places: Indices  # in the last generation
    stays: Mask
    shares: Floats  # of the race's steps


def worth(evidence: Evidence, choices: Floats, without: Collection[str]) -> Floats:
    """Its fitness, less a handicap for what it has to learn, and could unlearn."""
    fading = 1 + evidence.trials.max(1, keepdims=True) / FADING_TRIALS
    handicap = PARSIMONY * np.cbrt(choices) / np.sqrt(fading) + ANY_CHOICE * (choices > 0)
    return evidence.mean - handicap * np.sqrt(evidence.usual_variance()) * (
        "parsimony" not in without
    )


def merit(evidence: Evidence, choices: Floats, retried: Mask, without: Collection[str]) -> Floats:
    """What ranks a generation. Luck may have selected a newcomer, so the champion is one of those
    `retried` on fresh trials."""
    value = np.where(evidence.trials > 0, worth(evidence, choices, without), np.nan)
    if "confirmation" in without:
        return value
    value -= DOUBT * evidence.error()
    best = np.fmax.reduce(np.where(retried, value, np.nan), axis=1, keepdims=True)
    return np.where(~retried & (value >= best), np.nextafter(best, -np.inf), value)


def survivors(
    evidence: Evidence,
    merits: Floats,
    choices: Floats,
    learns: Mask,
    reserved: Floats,
    room: Indices,
    without: Collection[str],
) -> Field:
    """The champion and those that may yet beat it, as far as there is `room` [R, 1].

    The k-th most promising gets steps in proportion to 1 / k. One with a `reserved` weight gets
    at least that, whatever its promise.
    """
    size, value = merits.shape[1], worth(evidence, choices, without)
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
