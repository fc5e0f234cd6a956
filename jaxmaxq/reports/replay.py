"""A champion at work: how much it uses each edge, and some of its trials, as plain data."""

import warnings
from typing import Any, TypedDict

import jax
import numpy as np

from jaxmaxq.base.arrays import pick
from jaxmaxq.engine.jobs import Purpose, as_arrays, jobs_by_run, policy_rates
from jaxmaxq.engine.watching import Ticks, watch
from jaxmaxq.lifetime.job import Job
from jaxmaxq.model.model import Model
from jaxmaxq.model.nodes import NOBODY
from jaxmaxq.policy.policy import Champions
from jaxmaxq.reports.page import rounded
from jaxmaxq.reports.scenes import Scenes, scenes_of
from jaxmaxq.task.environment import Environment
from jaxmaxq.task.shapes import Image

TRIALS, MOST_TICKS = (8, 64), 50_000  # of the lifetime that is watched
MOST_FRAMES = 2001  # of a trial that is replayed
MOST_READINGS = 24  # observed numbers that stand in for a scene


class Frame(TypedDict):
    call: str
    argument: int | None


class Trial(TypedDict):
    """Lists have an entry for each step, and one for the end."""

    name: str
    steps: int
    ending: str
    totals: list[float | None]  # the return so far
    stacks: list[list[Frame]]  # each that occurs, from the root down
    stack: list[int]
    terms: list[list[float | None]]  # C of each composite on the stack, and then V of the leaf
    scenes: Scenes | None
    readings: dict[str, list[float | None]]


class Replay(TypedDict):
    watched: int  # trials
    use: list[tuple[str, str, float]]  # parent, call, and the share of steps that passed through
    trials: list[Trial]  # the median one first
    no_scene: str  # why


def record(champions: Champions, run: int) -> Replay:
    model, environment = champions.setup.model, champions.setup.task.world
    watched = watch(model, _lifetime(champions, run), pick(champions.learners, run), MOST_TICKS)
    watched = [ticks for ticks in watched if ticks.steps]
    by_steps = champions.setup.task.fitness == "steps"
    watched.sort(key=lambda ticks: ticks.steps if by_steps else -float(ticks.total[-1]))
    places = {"median": (len(watched) - 1) // 2, "best": 0, "worst": len(watched) - 1}
    names = {place: name for name, place in reversed(places.items())}
    chosen = {names[k]: watched[k] for k in dict.fromkeys(places.values()) if watched}
    scenes, no_scene = _draw(environment.held_out(), chosen)
    labels = model.graph.labels(champions.masks[run])
    return Replay(
        watched=len(watched),
        use=_use(model, labels, watched),
        trials=[_trial(model, labels, name, x, scenes.get(name)) for name, x in chosen.items()],
        no_scene=no_scene,
    )


def _lifetime(champions: Champions, run: int) -> Job:
    """Like a held-out one, but long enough to count use, and no longer."""
    setup, own = champions.setup, [champions.setup.runs[run]]
    rates = policy_rates(setup.model, own, champions.greedy[run], setup.config.evaluation.polling)
    masks, trials = champions.masks[None, None, run], np.clip(own[0].evolution.trials, *TRIALS)
    world, stream = setup.task.environment.held_out(), (Purpose.HELD_OUT, 0)
    return pick(jobs_by_run(world, own, stream, masks, rates, trials=trials), 0)


def _use(model: Model, labels: list[str], watched: list[Ticks]) -> list[tuple[str, str, float]]:
    if not watched:
        return []
    graph, edges = model.graph, np.concatenate([ticks.edges for ticks in watched])
    shares = np.bincount(edges[edges != NOBODY]) / sum(ticks.steps for ticks in watched)
    used = (graph.edges[k] for k in np.flatnonzero(shares))
    return [(labels[x.parent], graph.call(x, labels), float(shares[x.index])) for x in used]


def _draw(environment: Environment, trials: dict[str, Ticks]) -> tuple[dict[str, Scenes], str]:
    """Each trial's scenes, or else why there are none."""
    draw, host = environment.draw, environment.host
    if host and not host.renders:
        return {}, "The environment cannot render to an `rgb_array`."
    if not (draw or host):
        return {}, "The environment has no `draw` function."
    params = as_arrays(environment.params)

    def film(ticks: Ticks) -> Scenes:
        if host:
            return scenes_of([Image(pixels)] for pixels in host.pictures(ticks.state))
        assert draw is not None
        steps = range(min(len(ticks.trial), MOST_FRAMES))
        return scenes_of(draw(params, pick(ticks.state, step)) for step in steps)

    try:
        return {name: film(ticks) for name, ticks in trials.items()}, ""
    except Exception as error:  # it comes from the user's code, and may be of any kind
        culprit = "render" if host else "draw"
        reason = f"There is no scene, as `{culprit}` failed. {type(error).__name__}: {error}"
        warnings.warn(reason, stacklevel=2)
        return {}, reason


def _trial(
    model: Model, labels: list[str], name: str, whole: Ticks, scenes: Scenes | None
) -> Trial:
    ticks = pick(whole, slice(len(scenes["frames"]) if scenes else MOST_FRAMES))
    kinds, stack = np.unique(np.stack([ticks.nodes, ticks.edges], 1), axis=0, return_inverse=True)
    running = ticks.nodes != NOBODY
    with np.errstate(invalid="ignore"):  # its values may have diverged
        terms = -np.diff(np.where(running, ticks.values, 0), append=0)
    return Trial(
        name=name,
        steps=whole.steps,
        ending=_ending(ticks),
        totals=rounded(ticks.total),
        stacks=[_frames(model, labels, nodes, edges) for nodes, edges in kinds],
        stack=stack.ravel().tolist(),
        terms=[rounded(row[own]) for row, own in zip(terms, running, strict=True)],
        scenes=scenes,
        readings={} if scenes else _readings(ticks.observation),
    )


def _ending(ticks: Ticks) -> str:
    if ticks.steps == len(ticks.trial):
        return "The replay stops here, though the trial went on."
    if ticks.terminated[-1]:
        return "The environment has ended the trial."
    return "Time is up." if ticks.truncated[-1] else "No leaf can run here."


def _frames(model: Model, labels: list[str], nodes: np.ndarray, edges: np.ndarray) -> list[Frame]:
    graph, frames = model.graph, []
    for level, node in enumerate(nodes[nodes != NOBODY]):
        slot = model.nodes.slot[node]
        edge = edges[level - 1] if level else NOBODY
        call = labels[slot] if edge == NOBODY else graph.call(graph.edges[edge], labels)
        argument = int(node - model.nodes.first[slot]) if graph.subtasks[slot].bindings else None
        frames.append(Frame(call=call, argument=argument))
    return frames


def _readings(observations: Any) -> dict[str, list[float | None]]:
    columns = (
        (f"observation{jax.tree_util.keystr(path)}{list(index) or ''}", leaf[:, *index])
        for path, leaf in jax.tree.leaves_with_path(observations)
        for index in np.ndindex(leaf.shape[1:])
    )
    first = zip(range(MOST_READINGS), columns, strict=False)
    return {name: rounded(column) for _, (name, column) in first}
