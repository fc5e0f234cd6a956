"""One run's past, from its records: each generation's best, and the champion's ancestors."""

import json
import re
from collections.abc import Iterator
from typing import Any

from pandas import DataFrame

from jaxmaxq.base.errors import UserError
from jaxmaxq.reports.page import rounded
from jaxmaxq.task.hierarchy import Hierarchy

Row = Any
"""Of `generations.csv`."""


def parse(text: str) -> Hierarchy:
    return Hierarchy(_decoded(text))


def _decoded(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, TypeError):
        raise UserError("generations.csv is damaged. Resuming the run writes it anew.") from None


class Catalogue:
    """Numbers for hierarchies and their edges, so that a page holds each of them once."""

    def __init__(self) -> None:
        self.edges: dict[tuple[str, str], int] = {}
        self.hierarchies: list[list[int]] = []
        self._numbers: dict[str, int] = {}

    def number(self, text: str) -> int:
        if text not in self._numbers:
            self._numbers[text] = len(self.hierarchies)
            edges = ((parent, call) for parent, calls in parse(text).items() for call in calls)
            self.hierarchies.append([self.edges.setdefault(x, len(self.edges)) for x in edges])
        return self._numbers[text]


class Lineage:
    def __init__(self, records: DataFrame, catalogue: Catalogue) -> None:
        """`records` are those of one run, with a `score`."""
        self._catalogue = catalogue
        rows = list(records.fillna({"parent": -1, "donor": -1}).itertuples(index=False))
        self._rows = {(row.generation, row.individual): row for row in rows}
        self._best = [row for row in rows if row.rank == 1]

    def to_dict(self) -> dict[str, Any]:
        last = self._best[-1] if self._best else None
        lifelines = [self._lifeline(last, name) for name in parse(last.hierarchy)] if last else []
        return {
            "best": [self._catalogue.number(row.hierarchy) for row in self._best],
            "scores": rounded([row.score for row in self._best]),
            "births": list(self._births(last))[::-1],
            "lifelines": lifelines if all(lifelines) else [],
        }

    def _before(self, row: Row, individual: int) -> Row | None:
        return self._rows.get((row.generation - 1, individual))

    def _births(self, row: Row | None) -> Iterator[dict[str, Any]]:
        """An individual and its parents, latest first, wherever one was not a mere copy."""
        number = self._catalogue.number
        while row is not None:
            parent, donor = self._before(row, row.parent), self._before(row, row.donor)
            origins = _origins(row)
            is_copy = parent and parent.hierarchy == row.hierarchy and not donor
            if not is_copy or (origins and origins["fresh"]):
                yield {
                    "generation": row.generation,
                    "child": number(row.hierarchy),
                    "parent": parent and number(parent.hierarchy),
                    "donor": donor and number(donor.hierarchy),
                    "origins": origins,
                }
            row = parent

    def _lifeline(self, row: Row, name: str) -> dict[str, Any] | None:
        """The generation in which a composite's weights started fresh, and those in which they
        crossed over from a donor."""
        label, crossings = name, list[int]()
        while (origins := _origins(row)) is not None:
            crossed = label in origins["donated"]
            source = self._before(row, row.donor if crossed else row.parent)
            if source is None or label in origins["fresh"]:
                return {"name": name, "since": row.generation, "crossings": crossings}
            crossings += [row.generation] * crossed
            row, label = source, _former_label(label, row.hierarchy, source.hierarchy)
        return None


def _origins(row: Row) -> dict[str, list[str]] | None:
    """The subtasks whose weights were not the parent's. Older records do not tell."""
    if not isinstance(getattr(row, "fresh", None), str):
        return None
    return {"donated": _decoded(row.from_donor), "fresh": _decoded(row.fresh)}


def _former_label(label: str, child: str, source: str) -> str:
    """Twins are numbered anew when one of them comes or goes. Their calls tell them apart."""
    if child == source or " #" not in child + source:
        return label

    def bare(name: str) -> str:
        return re.sub(r" #\d+$", "", name)

    calls, before = set(map(bare, parse(child).get(label, ()))), parse(source)
    twins = [name for name in before if bare(name) == bare(label)] or [label]
    return min(twins, key=lambda x: (len(calls ^ set(map(bare, before.get(x, ())))), x != label))
