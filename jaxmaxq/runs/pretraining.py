"""Newborn weights for each run, with the skills that its seed learns from the task's lessons."""

import hashlib
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np

from jaxmaxq.caches import trim
from jaxmaxq.compute.streams import as_key
from jaxmaxq.errors import UserError
from jaxmaxq.files import cache_folder, replacing
from jaxmaxq.maxq.job import Job
from jaxmaxq.maxq.model import Memory, Model
from jaxmaxq.runs.engine import Engine
from jaxmaxq.runs.jobs import (
    Purpose,
    draw_keys,
    generator,
    make_jobs,
    make_rates,
    pick,
    skill_slots,
    stack,
)
from jaxmaxq.runs.setup import Run
from jaxmaxq.runs.store import HostStore
from jaxmaxq.task.environment import Tree
from jaxmaxq.task.graph import ROOT


def newborns(model: Model, runs: Sequence[Run]) -> Memory:
    """[R] Weights that have learned nothing."""
    keys = np.array([draw_keys(generator(run.seed, Purpose.WEIGHTS), 1)[0, 0] for run in runs])
    betas = np.array([run.learning.beta_start for run in runs], np.float32)
    memory = jax.jit(jax.vmap(lambda key, beta: model.newborn(as_key(key), beta)))(keys, betas)
    return jax.tree.map(np.array, memory)


def pretrain(model: Model, engine: Engine, runs: Sequence[Run], memory: Memory) -> None:
    """Teach the skills in `memory` [R], in place. Results are cached by all that they depend on."""
    lessons = [_lesson_jobs(model, runs, number) for number in range(len(model.task.pretraining))]
    skills = jax.tree.leaves([memory.weights[slot] for slot in skill_slots(model)])
    files = [_cache_file(engine, pick((lessons, memory), k)) for k in range(len(runs))]
    missing = np.array([k for k, file in enumerate(files) if not _load(file, skills, k)], int)
    if not len(missing):
        return
    # Only skills are cached, so a lesson must leave nothing else behind.
    others = jax.tree.leaves((memory.beta, memory.weights[ROOT].scales))
    as_born = [array.copy() for array in others]
    for number, jobs in enumerate(lessons, 1):
        scores = engine.live(HostStore(memory), missing, pick(jobs, missing))
        for array, first in zip(others, as_born, strict=True):
            array[:] = first
        if not (scores.finite & scores.tally.functional).all():
            fault = "the root had no child to run" if scores.finite.all() else "values diverged"
            raise UserError(f"Pretraining failed in lesson {number}: {fault}.")
    for k in missing:
        _save(files[k], [weights[k] for weights in skills])
    trim(files[0].parent)


def _lesson_jobs(model: Model, runs: Sequence[Run], number: int) -> Job:
    lesson, graph = model.task.pretraining[number], model.graph
    frozen = set(range(len(graph.subtasks))) - set(skill_slots(model))
    settings = (run.learning.model_copy(update={"leaf_beta": lesson.beta}) for run in runs)
    rates = stack([make_rates(model, learning, frozen) for learning in settings])
    # The composites do not learn here, but their choices firm up as a lesson goes on.
    rates = rates._replace(
        beta_growth=stack([make_rates(model, x.learning).beta_growth for x in runs])
    )
    environment = model.task.environment
    return make_jobs(
        environment if lesson.params is None else replace(environment, params=lesson.params),
        np.tile(graph.mask(lesson.hierarchy), (len(runs), 1)),
        rates,
        lesson.trials,
        lesson.trials,
        np.concatenate(
            [draw_keys(generator(run.seed, Purpose.PRETRAINING, number), 1) for run in runs]
        ),
    )


def _cache_file(engine: Engine, inputs: Tree) -> Path:
    digest = hashlib.sha256(
        f"{engine.program.digest} {jax.local_devices()[0].device_kind}".encode()
    )
    for array in jax.tree.leaves(inputs):
        digest.update(array.tobytes())
    return cache_folder() / "skills" / f"{digest.hexdigest()}.npz"


def _load(file: Path, skills: list[np.ndarray], run: int) -> bool:
    try:
        with np.load(file) as stored:  # a zip file, whose checksums expose damage
            arrays = [stored[f"arr_{k}"] for k in range(len(skills))]
    except (OSError, EOFError, KeyError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return False
    for weights, array in zip(skills, arrays, strict=True):
        weights[run] = array
    return True


def _save(file: Path, arrays: list[np.ndarray]) -> None:
    with suppress(OSError):  # a cache that cannot be written only costs time
        file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(file) as draft:
            np.savez(draft.buffer, *arrays)
