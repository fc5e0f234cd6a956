"""Newborn weights for each run, with the skills that its seed learns from the task's lessons."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import replace

import jax
import numpy as np

from jaxmaxq.base.arrays import Tree, pick
from jaxmaxq.base.caches import Cache
from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import cache_folder
from jaxmaxq.config.setup import Run
from jaxmaxq.engine.engine import Engine
from jaxmaxq.engine.jobs import Purpose, draw_keys, generator, jobs_by_run, run_rates, skill_slots
from jaxmaxq.engine.store import HostStore
from jaxmaxq.lifetime.job import Job
from jaxmaxq.model.layout import LearnerState
from jaxmaxq.model.model import Model
from jaxmaxq.task.graph import ROOT


def newborns(model: Model, runs: Sequence[Run]) -> LearnerState:
    """[R] Weights that have learned nothing."""
    keys = np.array([draw_keys(generator(run.seed, Purpose.WEIGHTS), 1)[0, 0] for run in runs])
    betas = np.array([run.learning.beta_start for run in runs], np.float32)
    return model.layout.by_subtask(model.layout.newborns(keys, betas))


def pretrain(model: Model, engine: Engine, runs: Sequence[Run], learners: LearnerState) -> None:
    """Teach the skills of `learners` [R], in place. Results are cached by all that they rest on."""
    lessons = [_lesson_jobs(model, runs, number) for number in range(len(model.task.pretraining))]
    skills = _skills(model, learners)
    cache, missing = Cache(cache_folder() / "skills"), {}
    for run in range(len(runs)):
        key = _cache_key(engine, pick((lessons, learners), run))
        if (content := cache.get(key)) is None:
            missing[run] = key
        else:
            file = io.BytesIO(content)
            for x in skills:
                x[run : run + 1].flat = np.frombuffer(file.read(x[0].nbytes), x.dtype)
    if missing:
        taught = _after_lessons(model, engine, *pick((lessons, learners), np.array(list(missing))))
        for own, new in zip(skills, _skills(model, taught), strict=True):
            own[list(missing)] = new
        cache.update({key: b"".join(x[k].tobytes() for x in skills) for k, key in missing.items()})


def _skills(model: Model, learners: LearnerState) -> list[Tree]:
    return jax.tree.leaves([learners.weights[slot] for slot in skill_slots(model)])


def _after_lessons(
    model: Model, engine: Engine, lessons: list[Job], newborn: LearnerState
) -> LearnerState:
    """Each lesson starts with the skills of the last, and is otherwise as born."""
    store = HostStore(model.layout, model.layout.stacked(newborn))
    learners = store.to_host()
    for number, jobs in enumerate(lessons, 1):
        scores = engine.run(store, np.arange(len(learners.beta)), jobs)
        own, first = ((x.beta, x.weights[ROOT].scales) for x in (learners, newborn))
        jax.tree.map(np.copyto, own, first)
        if not (scores.finite & scores.tally.functional).all():
            fault = "the root had no child to run" if scores.finite.all() else "values diverged"
            raise UserError(f"Pretraining failed in lesson {number}: {fault}.")
    return learners


def _lesson_jobs(model: Model, runs: Sequence[Run], number: int) -> Job:
    """The composites do not learn here, but their choices firm up as a lesson goes on."""
    lesson, graph, environment = model.task.pretraining[number], model.graph, model.task.environment
    if lesson.params is not None:
        environment = replace(environment, params=lesson.params)
    rates: Tree = run_rates(model, runs)
    rates.alpha[:, ~np.isin(range(len(graph.subtasks)), skill_slots(model))] = 0
    rates.leaf_beta[:] = lesson.beta
    masks = np.tile(graph.mask(lesson.hierarchy), (len(runs), 1, 1))
    stream = Purpose.PRETRAINING, number
    return jobs_by_run(environment, runs, stream, masks, rates, trials=lesson.trials)


def _cache_key(engine: Engine, inputs: Tree) -> str:
    program = f"{engine.program.digest} {engine.device.device_kind}".encode()
    arrays = b"".join(array.tobytes() for array in jax.tree.leaves(inputs))
    return hashlib.sha256(program + arrays).hexdigest()
