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
"""What one choice per situation must earn, in standard deviations of a trial's fitness."""

NICHE = 1.0
LEARNERS = 0.0
SETTLED = False


class Field(NamedTuple):
    """[R, P] The survivors come first, the champion at their head."""

    places: Indices  # in the last generation
    shares: Floats  # of the race's steps; 0 for one that only holds its niche
    stays: Mask


def worth(evidence: Evidence, choices: Floats, without: Collection[str]) -> Floats:
    """Its fitness, less a handicap for what it has to learn, and could unlearn."""
    handicap = PARSIMONY * np.sqrt(evidence.usual_variance()) * np.cbrt(choices)
    return evidence.mean - handicap * ("parsimony" not in without)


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
    evidence: Evidence, merits: Floats, choices: Floats, room: Indices, without: Collection[str]
) -> Field:
    """The champion, the best of each niche, and those that may yet beat it, as far as there is
    `room` [R, 1]. A niche holds hierarchies with about as many choices."""
    size, value = merits.shape[1], worth(evidence, choices, without)
    rank = ranks(np.where(np.isfinite(merits), value + HOPE * evidence.error(), np.nan))
    best = ranking(merits)[:, :1]
    champion = np.arange(size) == best
    contends = value + HOPE * evidence.error() >= at(value, best)
    niche = np.ceil(NICHE * np.log2(1 + choices))
    beaten = (niche[:, :, None] == niche[:, None]) & (rank[:, :, None] > rank[:, None])
    leads = ~beaten.any(2) & ("niches" not in without)
    wanted = np.isfinite(merits) & (contends | leads)
    places = ranking(np.where(wanted, size * (2 * champion + leads) - rank, np.nan))
    stays = at(wanted, places) & (np.arange(size) < room)
    racing = stays & at(contends, places)
    shares = racing / (1 + ranks(np.where(racing, -at(rank, places), np.nan)))
    shares = shares * at((evidence.variance > 0) | (choices > 0) | (not SETTLED), places)
    shares = np.maximum(shares, LEARNERS * (stays & at(choices > 0, places)))
    return Field(places, shares / np.maximum(shares.sum(1, keepdims=True), 1), stays)
