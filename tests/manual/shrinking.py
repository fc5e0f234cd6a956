"""Makes the manual's examples quick, by capping how much they train. All else runs as written."""

import shutil
from dataclasses import replace

from sharing import common_study

from jaxmaxq.config import layers
from jaxmaxq.config.settings import FIELDS
from jaxmaxq.experiments import study

CAPS = {"runs": 2, "evolution.generations": 3, "evolution.trials": 200, "evaluation.repeats": 2}


def shrink(monkeypatch, common):
    merge, run_study = layers.merge, study.run_study

    def capped(given):
        merged = merge(given)
        for key, cap in CAPS.items():
            section, _, name = key.rpartition(".")
            group = merged.setdefault(section, {}) if section else merged
            value = group.get(name, FIELDS[key].default)
            group[name] = min(value, cap) if isinstance(value, int) else value
        return merged

    def quickly(paper, out, seeds=None, **options):
        """Whoever runs the study second goes on from the first's folder, and keeps its figures."""
        with common_study(common) as folder:
            if (folder / "figures").exists():
                paper = replace(paper, charts=lambda experiments: [])
            options |= {"quick": True, "reading_seeds": 0}
            claims = run_study(paper, folder, 2, **options)
            shutil.copytree(folder, out)
        return claims

    monkeypatch.setattr(layers, "merge", capped)
    monkeypatch.setattr("jaxmaxq.experiments.run_study", quickly)
    monkeypatch.setattr(study, "run_study", quickly)
