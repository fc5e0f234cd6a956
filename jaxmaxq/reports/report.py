"""A report on one run's folder, or a comparison of several."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Self

from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import expanded, write_file
from jaxmaxq.reports import contents, page
from jaxmaxq.reports.series import Series
from jaxmaxq.reports.source import Source
from jaxmaxq.storage.folder import Folder
from jaxmaxq.storage.groups import run_folders
from jaxmaxq.task.task import Task
from jaxmaxq.training.summary import Summary

if TYPE_CHECKING:  # the page itself needs no matplotlib
    from jaxmaxq.reports.figures.animation import Animation
    from jaxmaxq.reports.figures.chart import Chart

Given = Summary | str | Path


class Report:
    """The page, which a notebook displays, and its parts as figures."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        measures = {source.result.fitness for source in sources}
        self._measure = measures.pop() if len(measures) == 1 else "return"
        self._unit = f"{self._measure} per trial"

    @classmethod
    def of(
        cls,
        *given: Given,
        names: Sequence[str] | None = None,
        task: Task | str | None = None,
        runs: Sequence[int] = (),
    ) -> Self:
        """From folders or results. Several are compared with the first.

        Args:
            names: What to call each; by default its folder.
            task: The task, if it is an object or code that you have not named on this machine.
            runs: Runs to replay, besides the best, the median and the worst.
        """
        if not given:
            raise UserError("A report needs a run's folder, or a result.")
        if names is None:
            given = tuple(x for one in given for x in _within(one))
        names = _names(given) if names is None else names
        if len(set(names)) != len(given) or len(names) != len(given):
            raise UserError(f"Expected {len(given)} different names or folders, not {names}.")
        return cls([Source(*pair, task, runs) for pair in zip(names, given, strict=True)])

    @cached_property
    def html(self) -> str:
        is_comparison = len(self._sources) > 1  # or it must not matter what the folder is called
        folders = [
            contents.describe(source, self._measure) | {"name": source.name * is_comparison}
            for source in self._sources
        ]
        series = [one.to_dict(self._series[0]) for one in self._series]
        metadata = {"unit": self._unit, "lowerIsBetter": self._measure == "steps"}
        settings = contents.settings_table(self._sources)
        return page.render(metadata | {"series": series, "folders": folders}, settings)

    def save(self, path: str | Path) -> None:
        """Write the page."""
        write_file(expanded(path), self.html)

    def curves(self, along: str = "generation") -> "Chart":
        """The best of each generation, `along` generations or environment `steps`."""
        from jaxmaxq.reports.figures.comparisons import ragged_curves_chart

        labels = {"generation": "generation", "steps": "environment steps"}
        if along not in labels:
            raise UserError(f"along: expected 'generation' or 'steps', not {along!r}.")
        own = {one.name: one.curves().get(along) for one in self._series}
        curves = {name: (x.positions.tolist(), x.best) for name, x in own.items() if x}
        if not curves:
            raise UserError("No generation has a score to draw.")
        return ragged_curves_chart(curves, labels[along], self._unit)

    def heldout(self) -> "Chart":
        """Each run's held-out score, with the means and their intervals."""
        from jaxmaxq.reports.figures.comparisons import comparison_chart

        scores = {(one.name, ""): one.heldout for one in self._series if len(one.heldout)}
        if not scores:
            raise UserError("An unfinished run has no held-out scores to draw.")
        return comparison_chart(scores, "held out", self._unit)

    def champion(self) -> "Chart":
        """The best run's, with edges weighted by use."""
        from jaxmaxq.reports.figures.trees import hierarchies_chart

        hierarchies, uses = {}, {}
        for source in self._sources:
            run = source.result.runs[source.ranking[0]]
            title = f"{source.name}, seed {run.seed}"
            hierarchies[title] = run.hierarchy
            if use := _use(source):
                uses[title] = use
        return hierarchies_chart(hierarchies, uses)

    def trial(self) -> "Animation":
        """The median trial of the first folder's best champion."""
        from jaxmaxq.reports.figures.animation import animate

        source = self._sources[0]
        replays, no_replay = source.replays
        if not (replay := replays.get(source.ranking[0])) or not replay["trials"]:
            raise UserError(f"There is no trial to animate. {no_replay}".strip())
        return animate(replay["trials"][0])

    def save_figures(self, folder: str | Path) -> list[str]:
        """Write every figure that there is, and tell why any other is missing."""
        folder, first, missing = expanded(folder), self._sources[0], []
        makers: dict[str, Callable[[], Chart | Animation]] = {
            "curves": self.curves,
            "heldout": self.heldout,
            "champion": self.champion,
            "trial.gif": self.trial,
        }
        for name, make in makers.items():
            try:
                make().save(folder / name)
            except UserError as error:
                missing.append(f"{name}: {error}")
        dot = first.result.runs[first.ranking[0]].hierarchy.to_dot(_use(first) or None)
        write_file(folder / "champion.dot", dot)
        return missing

    def _repr_html_(self) -> str:
        """In a frame of its own, so that the page's style and the notebook's do not mix."""
        style = "width:100%;height:720px;border:1px solid #8884;border-radius:8px"
        frame = f'title="Report" sandbox="allow-scripts" style="{style}"'
        return f'<iframe {frame} srcdoc="{escape(self.html)}"></iframe>'

    @cached_property
    def _series(self) -> list[Series]:
        series = []
        for source in self._sources:
            records, runs = source.scored(self._measure), source.result.runs
            for point, numbers in source.result.points().items():
                prefix = [source.name] * (len(self._sources) > 1)
                name = ": ".join(filter(None, [*prefix, point])) or "all runs"
                own = records[records["run"].isin(numbers)]
                series.append(Series(name, [runs[k] for k in numbers], own, self._measure))
        return series


def _use(source: Source) -> dict[tuple[str, str], float]:
    replay = source.replays[0].get(source.ranking[0])
    return {(parent, call): share for parent, call, share in replay["use"]} if replay else {}


def _within(given: Given) -> Sequence[Given]:
    """A comparison's folder, or that of a sweep over tasks, stands for the run folders in it."""
    if isinstance(given, Summary):
        return getattr(given, "parts", [given])
    return [folder.path for folder in run_folders(Folder(given))]


def _names(given: Sequence[Given]) -> list[str]:
    """Each folder's path, from where they part."""
    folders = [one.folder if isinstance(one, Summary) else one for one in given]
    paths = [Path(os.path.abspath(expanded(x))) if x else None for x in folders]  # noqa: PTH100
    known = [path.parent for path in paths if path]
    common = os.path.commonpath(known) if known else ""
    return [str(x.relative_to(common)) if x else f"result {k}" for k, x in enumerate(paths, 1)]
