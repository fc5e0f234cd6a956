"""Makes the manual's examples quick, by capping how much they train. All else runs as written."""

import json
import shutil
from pathlib import Path

from filelock import FileLock

from jaxmaxq.experiments import study
from jaxmaxq.runs import layers, registry
from jaxmaxq.runs.settings import FIELDS

CAPS = {"runs": 2, "evolution.generations": 3, "evolution.trials": 200, "evaluation.repeats": 2}


def common_folder(tmp_path_factory, worker_id):
    """The same in all of a test session's processes."""
    base = tmp_path_factory.getbasetemp()
    return base if worker_id == "master" else base.parent


def shrink(monkeypatch, common):
    merge, make, run_study, made = layers.merge, registry.make, study.run_study, {}

    def capped(given):
        merged = merge(given)
        for key, cap in CAPS.items():
            section, _, name = key.rpartition(".")
            group = merged.setdefault(section, {}) if section else merged
            value = group.get(name, FIELDS[key].default)
            group[name] = min(value, cap) if isinstance(value, int) else value
        return merged

    def make_once(function, options, source):
        """The same built-in task is then traced once, and not for each example."""
        task, plain = make(function, options, source)
        if function.__module__.startswith("jaxmaxq_envs"):
            task = made.setdefault((function, json.dumps(plain, sort_keys=True)), task)
        return task, plain

    def quickly(paper, out, seeds=None, **options):
        """A page and a notebook both run the study. The second goes on from the first's folder."""
        with FileLock(Path(common, "study.lock")):
            options |= {"quick": True, "reading_seeds": 0}
            claims = run_study(paper, Path(common, "study"), 2, **options)
            shutil.copytree(Path(common, "study"), out)
        return claims

    monkeypatch.setattr(layers, "merge", capped)
    monkeypatch.setattr(registry, "make", make_once)
    monkeypatch.setattr("jaxmaxq.experiments.run_study", quickly)
    monkeypatch.setattr(study, "run_study", quickly)
