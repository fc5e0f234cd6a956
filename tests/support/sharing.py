"""Does once in a process what jaxmaxq would do anew for each run of the same task."""

import json
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from filelock import FileLock

from jaxmaxq import Evolution
from jaxmaxq.config import registry

FORGETFUL = (
    "jaxmaxq.config.setup._model",
    "jaxmaxq.engine.engine._compile",
    "jaxmaxq.engine.watching._compile",
)
CHECKS = "jaxmaxq.training.starting.probe", "jaxmaxq.config.setup.check_description"
WRITE_REPORT = Evolution._write_report


def share_tasks(patch):
    """A task stays traced and checked, and a built-in one is one object for the same options."""
    make, made = registry.make, {}

    def make_once(function, options, source):
        task, plain = make(function, options, source)
        if function.__module__.startswith("jaxmaxq_envs"):
            task = made.setdefault((function, json.dumps(plain, sort_keys=True)), task)
        return task, plain

    patch.setattr(registry, "make", make_once)
    for name in FORGETFUL:
        patch.setattr(name, cache(resolve_name(name).__wrapped__))
    for name in CHECKS:
        patch.setattr(name, cache(resolve_name(name)))


def write_reports(patch, wanted):
    """A run's report needs a program of its own, and a run ends the same if that fails."""
    patch.setattr(Evolution, "_write_report", WRITE_REPORT if wanted else lambda *_: None)


def common_folder(tmp_path_factory, worker_id):
    """The same in all of a test session's processes."""
    base = tmp_path_factory.getbasetemp()
    return base if worker_id == "master" else base.parent


@contextmanager
def common_study(common):
    """The folder of the paper's study at its quick size, for one process at a time."""
    with FileLock(Path(common, "study.lock")):
        yield Path(common, "study")
