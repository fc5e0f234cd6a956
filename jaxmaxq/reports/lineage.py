"""One run's past, from its records: each generation's best, and the champion's ancestors."""

import json
from collections.abc import Iterator
from typing import Any

from pandas import DataFrame

from jaxmaxq.errors import UserError
from jaxmaxq.reports.replay import rounded
from jaxmaxq.task.hierarchy import Hierarchy

Row = Any
"""Of `generations.csv`."""


def parse(text: str) -> Hierarchy:
    try:
        return Hierarchy(json.loads(text))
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
    def __init__(self, records: DataFrame, column: str, catalogue: Catalogue) -> None:
        """`records` are those of one run, and `column` holds their scores."""
        self._column, self._catalogue = column, catalogue
        self._tells_weights = "fresh" in records  # older records do not
        rows = list(records.fillna({"parent": -1, "donor": -1}).itertuples(index=False))
        self._rows = {(row.generation, row.individual): row for row in rows}
        self._best = [row for row in rows if row.rank == 1]

    def to_dict(self) -> dict[str, Any]:
        return {
            "best": [self._catalogue.number(row.hierarchy) for row in self._best],
            "scores": rounded([getattr(row, self._column) for row in self._best]),
            "births": list(self._births())[::-1],
            "lifelines": self._lifelines(),
        }

    def _before(self, row: Row, individual: int) -> Row | None:
        return self._rows.get((row.generation - 1, individual))

    def _names(self, row: Row, column: str) -> list[str]:
        return json.loads(getattr(row, column)) if self._tells_weights else []

    def _births(self) -> Iterator[dict[str, Any]]:
        """The champion and its parents, latest first, wherever one was not a mere copy."""
        number, row = self._catalogue.number, self._best[-1] if self._best else None
        while row is not None:
            parent, donor = self._before(row, row.parent), self._before(row, row.donor)
            from_donor, fresh = self._names(row, "from_donor"), self._names(row, "fresh")
            if parent is None or donor or fresh or parent.hierarchy != row.hierarchy:
                yield {
                    "generation": row.generation,
                    "child": number(row.hierarchy),
                    "parent": parent and number(parent.hierarchy),
                    "donor": donor and number(donor.hierarchy),
                    "fromDonor": from_donor,
                    "fresh": fresh,
                }
            row = parent

    def _lifelines(self) -> list[dict[str, Any]]:
        """For each of the champion's composites, the generation in which its weights started
        fresh, and those in which they crossed over from a donor."""
        if not (self._best and self._tells_weights):
            return []
        lifelines = []
        for name in parse(self._best[-1].hierarchy):
            row, crossings = self._best[-1], []
            while name not in self._names(row, "fresh"):
                crossed = name in self._names(row, "from_donor")
                if (source := self._before(row, row.donor if crossed else row.parent)) is None:
                    break
                crossings += [row.generation] * crossed
                row = source
            lifelines.append({"name": name, "since": row.generation, "crossings": crossings})
        return lifelines
