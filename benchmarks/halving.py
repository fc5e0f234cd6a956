"""Random search with successive halving: the baseline for the adaptive search, by ask and tell.

Each round draws hierarchies as the adaptive search draws its first population. They learn for a
few steps, the better half goes on for twice as many, and so on down to one. It takes the crown if
it beats the winner of the earlier rounds.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

import jaxmaxq
from jaxmaxq.search.adaptive.sampling import first_masks
from jaxmaxq.search.selection import ranks


def halving(task: Any, count: int, steps: int, **settings: Any) -> Iterator[jaxmaxq.Evolution]:
    """The evolution after each generation. The last of its places holds the best winner so far."""
    settings["evolution"] = settings["evolution"] | {"population": count + 1}
    settings["search"] = {"without": ["parsimony", "confirmation", "evidence"]}
    evolution = jaxmaxq.Evolution(task, **settings)
    rngs = [np.random.default_rng(settings["seed"] + run) for run in range(settings["runs"])]
    runs, place = np.arange(len(rngs)), np.arange(count + 1)
    record, crown = np.full(len(runs), -np.inf), np.full(len(runs), count)
    while True:
        scores = np.zeros((len(runs), count))
        for rung in range(count.bit_length()):
            if evolution.done:
                return
            proposal, latest = evolution.ask(), evolution.latest
            proposal.parent[:], proposal.parent[:, -1] = place, crown
            proposal.masks[:] = latest.masks[runs[:, None], proposal.parent]
            if rung == 0:
                proposal.masks[:, :-1] = [first_masks(evolution.graph, rng, count) for rng in rngs]
                proposal.parent[:, :-1] = -1
            proposal.plan[:] = proposal.parent[..., None]
            racing = np.isfinite(scores) & (ranks(scores) < count >> rung)
            present = np.column_stack([racing, np.isfinite(record)]) & proposal.going[:, None]
            proposal.trials[:] = present * proposal.trials.max()
            proposal.allowance[:], proposal.allowance[:, -1] = steps << rung, 1
            scores = evolution.evaluate(proposal).fitness[:, :-1]

            is_last = count >> rung == 1
            eligible = is_last | ~np.isfinite(record)
            fitness = np.column_stack([np.where(eligible[:, None], scores, scores - 1e9), record])
            evolution.tell(fitness)
            crown = ranks(fitness).argmin(1) if is_last else np.full(len(runs), count)
            record = np.fmax.reduce(fitness, axis=1) if is_last else record
            yield evolution
