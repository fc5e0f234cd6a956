"""A paper's claims, put to the test."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxmaxq.analysis.statistics import Contrast, Expect, Finding, Verdict, judge
from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import write_json
from jaxmaxq.config import registry
from jaxmaxq.experiments.bench import Bench, read_json
from jaxmaxq.storage.folder import Folder

if TYPE_CHECKING:  # matplotlib is slow to import
    from jaxmaxq.reports import Chart


@dataclass(frozen=True)
class Claim[X]:
    """One of a paper's claims, as a test.

    Attributes:
        paper: What the paper reports.
        contrast: The two conditions to compare, given the study's experiments.
        margin: The least effect that would matter, in `unit`.
        t_level: The level of the paper's own t-test, if it made one.
    """

    name: str
    text: str
    paper: str
    contrast: Callable[[X], Contrast]
    expect: Expect
    margin: float
    unit: str = "%"
    t_level: float | None = None


@dataclass(frozen=True)
class Study[X]:
    """A paper's experiments, claims and figures.

    Attributes:
        experiments: Makes the object that claims and charts ask for results. It should run each
            experiment only on demand, as another reading tests only the claims that did not hold.
        readings: Other plausible readings of the paper, each as changes to the settings.
    """

    experiments: Callable[[Bench], X]
    claims: Sequence[Claim[X]]
    charts: Callable[[X], Iterable[tuple[str, "Chart"]]]
    readings: Mapping[str, Mapping[str, Any]]


def find_study(task: str) -> Study:
    """A task's study is the `STUDY` in the module `paper` of its package."""
    return import_module(f"{registry.find(task).__module__}.paper").STUDY


def run_study(
    study: Study,
    out: str | Path,
    seeds: int = 16,
    *,
    quick: bool = False,
    reading_seeds: int = 16,
    progress: bool = True,
) -> list[dict[str, Any]]:
    """Write `claims.json` and the figures into `out`, going on from whatever is there.

    Args:
        quick: Ask the experiments to be as small as they can.
        reading_seeds: Seeds for each other reading, under which the claims that do not hold are
            tested again. With 0, they are left out.
    """
    folder = Folder(out)
    with folder.locked():
        _check_plan(folder.path / "study.json", {"seeds": seeds, "quick": quick})
        bench = Bench(folder.path / "main", seeds, quick, {}, progress)
        main, count = study.experiments(bench), len(study.claims)
        rows = [_row(claim, claim.contrast(main), count) for claim in study.claims]
        write_json(folder.path / "claims.json", rows, indent=1)
        for name, chart in study.charts(main):
            bench.announce(f"drawing {name}")
            chart.save(folder.path / "figures" / name)
        for reading, changes in study.readings.items() if reading_seeds else ():
            own = folder.path / f"{reading}-{reading_seeds}"
            other = study.experiments(Bench(own, reading_seeds, quick, changes, progress))
            for claim, row in zip(study.claims, rows, strict=True):
                if row["verdict"] != Verdict.REPRODUCED:
                    finding = judge(claim.contrast(other), claim.expect, claim.margin, count)
                    row["readings"][reading] = _fields(finding)
            write_json(folder.path / "claims.json", rows, indent=1)
    return rows


def _row(claim: Claim, contrast: Contrast, comparisons: int) -> dict[str, Any]:
    return {
        "name": claim.name,
        "claim": claim.text,
        "paper": claim.paper,
        **_fields(judge(contrast, claim.expect, claim.margin, comparisons)),
        "unit": claim.unit,
        "expected": claim.expect.value,
        "margin": claim.margin,
        "t_test": claim.t_level and contrast.t_tests(claim.t_level)._asdict(),
        "readings": {},
    }


def _fields(finding: Finding) -> dict[str, Any]:
    return {"ours" if name == "effect" else name: x for name, x in finding._asdict().items()}


def _check_plan(path: Path, plan: dict[str, Any]) -> None:
    if not path.exists():
        write_json(path, plan)
    elif (stored := read_json(path)) != plan:
        raise UserError(
            f"{path.parent} holds a study with {json.dumps(stored)}, not {json.dumps(plan)}. "
            "Choose another folder."
        )
