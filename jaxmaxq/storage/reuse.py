"""Starting from what another run has learned. Only its arrays are read, never its code."""

import warnings
from collections.abc import Iterable, Sequence

import jax
import numpy as np

from jaxmaxq.base.arrays import pick
from jaxmaxq.base.errors import UserError
from jaxmaxq.config.setup import Run, Setup
from jaxmaxq.engine.engine import Engine
from jaxmaxq.engine.jobs import skill_slots
from jaxmaxq.engine.pretraining import newborns, pretrain
from jaxmaxq.model.layout import LearnerState
from jaxmaxq.storage.folder import Folder
from jaxmaxq.storage.identity import layout


class Source:
    """A stored run, matched to the new runs: by seed where it has that seed, or else in turn."""

    def __init__(self, key: str, path: str, setup: Setup, runs: Sequence[Run]) -> None:
        self._key, self._model = key, setup.model
        try:
            metadata, stored = Folder(path).read()
        except UserError as error:
            raise UserError(f"{key}: {error}") from None
        self._subtasks, self._own = metadata.task["subtasks"], layout(setup.model)
        seeds = np.array([run.seed for run in runs])
        matched = (seeds - metadata.config["seed"]) % metadata.config["runs"]
        self._masks, self._learners = pick(stored.champions(), matched)

    def fits(self, slot: int) -> bool:
        name = self._model.graph.names[slot]
        return self._subtasks.get(name) == self._own[name] and not self._is_discovered(slot)

    def _is_discovered(self, slot: int) -> bool:
        """A discovered slot means something else in each hierarchy, as do its callers' choices."""
        graph = self._model.graph
        return bool(graph.genes.discovered) and slot not in graph.leaves

    def holds(self, name: str) -> bool:
        """Whether all of its champions hold a composite. Any other has learned nothing."""
        calls = {k: v["choices"] for k, v in self._subtasks.items()}
        parents = [k for k, choices in calls.items() if isinstance(choices, list) for _ in choices]
        return bool(self._masks[:, np.flatnonzero(np.array(parents) == name)].any(1).all())

    def copy(self, slots: Iterable[int], target: LearnerState) -> None:
        for slot in slots:
            name = self._model.graph.names[slot]
            if self._is_discovered(slot):
                raise UserError(f"{self._key}: with discovery, only leaves can be reused.")
            if not self.fits(slot):
                fault = "has other choices or inputs" if name in self._subtasks else "is absent"
                raise UserError(f"{self._key}: '{name}' {fault} in that run.")
            other = list(self._subtasks).index(name)
            arrays = jax.tree.leaves(target.weights[slot])
            for own, theirs in zip(arrays, self._learners.weights[other], strict=True):
                own[:] = theirs
            target.beta[:, slot] = self._learners.beta[:, other]


def starting_learners(
    setup: Setup, runs: Sequence[Run], engine: Engine
) -> tuple[LearnerState, LearnerState]:
    """[R] What the first population starts from, and what a reset goes back to."""
    model, reuse = setup.model, setup.config.reuse
    newborn, skills = newborns(model, runs), skill_slots(model)
    weights = Source("reuse.weights", reuse.weights, setup, runs) if reuse.weights else None
    if reuse.skills:
        if not skills:
            raise UserError("reuse.skills: this task has no skills.")
        Source("reuse.skills", reuse.skills, setup, runs).copy(skills, newborn)
    elif setup.task.pretraining and not (weights and all(map(weights.fits, skills))):
        pretrain(model, engine, runs, newborn)
    if weights is None:
        return newborn, newborn
    wanted = [k for k in range(len(model.graph.subtasks)) if not (reuse.skills and k in skills)]
    fitting = list(filter(weights.fits, wanted))
    if not fitting:
        raise UserError(f"reuse.weights: no subtask of {reuse.weights} fits one of this task.")
    frozen = [k for k in wanted if model.graph.names[k] in reuse.frozen]
    pretrained = [k for k in fitting if k in skills and setup.task.pretraining]
    weights.copy(frozen + pretrained, newborn)  # or a fresh start would lose them for good
    for name in (model.graph.names[k] for k in frozen if k not in model.graph.leaves):
        if not weights.holds(name):
            raise UserError(f"reuse.frozen: a champion of {reuse.weights} does not hold '{name}'.")
    if others := ", ".join(model.graph.names[k] for k in wanted if k not in fitting):
        warnings.warn(f"reuse.weights: these do not fit, and start afresh: {others}.", stacklevel=2)
    first = jax.tree.map(np.copy, newborn)
    weights.copy(fitting, first)
    return first, newborn
