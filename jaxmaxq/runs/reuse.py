"""Starting from what another run has learned. Only its arrays are read, never its code."""

from collections.abc import Iterable, Sequence

import jax
import numpy as np

from jaxmaxq.errors import UserError
from jaxmaxq.maxq.model import Memory
from jaxmaxq.runs.engine import Engine
from jaxmaxq.runs.folder import Folder
from jaxmaxq.runs.identity import layout
from jaxmaxq.runs.jobs import pick, skill_slots
from jaxmaxq.runs.pretraining import newborns, pretrain
from jaxmaxq.runs.setup import Run, Setup


class Source:
    """A stored run, matched to the new runs: by seed where it has that seed, or else in turn."""

    def __init__(self, key: str, path: str, setup: Setup, runs: Sequence[Run]) -> None:
        self._key, self._model = key, setup.model
        try:
            facts, stored = Folder(path).read()
        except UserError as error:
            raise UserError(f"{key}: {error}") from None
        self._subtasks, self._own = facts.task["subtasks"], layout(setup.model)
        seeds = np.array([run.seed for run in runs])
        matched = (seeds - facts.config["seed"]) % facts.config["runs"]
        self.champion = pick(stored.champions(facts.task["fitness"])[1], matched)

    def fits(self, slot: int) -> bool:
        name = self._model.graph.names[slot]
        return self._subtasks.get(name) == self._own[name]

    def copy(self, slots: Iterable[int], source: Memory, target: Memory) -> None:
        for slot in slots:
            name = self._model.graph.names[slot]
            if not self.fits(slot):
                theirs = self._subtasks.get(name, "absent")
                raise UserError(
                    f"{self._key}: '{name}' is {theirs} there, but {self._own[name]} here."
                )
            other = list(self._subtasks).index(name)
            for own, theirs in zip(
                jax.tree.leaves(target.weights[slot]), source.weights[other], strict=True
            ):
                own[:] = theirs
            target.beta[:, slot] = source.beta[:, other]


def starting_memories(setup: Setup, runs: Sequence[Run], engine: Engine) -> tuple[Memory, Memory]:
    """[R] What the first population starts from, and what a reset goes back to."""
    model, reuse = setup.model, setup.config.reuse
    newborn, skills = newborns(model, runs), skill_slots(model)
    weights = Source("reuse.weights", reuse.weights, setup, runs) if reuse.weights else None
    if reuse.skills:
        if not skills:
            raise UserError("reuse.skills: this task has no skills.")
        source = Source("reuse.skills", reuse.skills, setup, runs)
        source.copy(skills, source.champion, newborn)
    elif setup.task.pretraining and not (weights and all(map(weights.fits, skills))):
        pretrain(model, engine, runs, newborn)
    if weights is None:
        return newborn, newborn
    fitting = [
        k
        for k in range(len(model.functions))
        if weights.fits(k) and not (reuse.skills and k in skills)
    ]
    if not fitting:
        raise UserError(f"reuse.weights: no subtask of {reuse.weights} fits one of this task.")
    weights.copy(map(model.graph.slot, reuse.frozen), weights.champion, newborn)
    first = jax.tree.map(np.copy, newborn)
    weights.copy(fitting, weights.champion, first)
    return first, newborn
