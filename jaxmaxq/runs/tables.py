"""Tables: into CSV files that a spreadsheet opens safely, and out of them into pandas."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxmaxq.errors import UserError
from jaxmaxq.files import expanded, replacing

if TYPE_CHECKING:
    from pandas import DataFrame

FORMULA_MARKS = "=", "+", "-", "@", "\t", "\r"

COLUMN_TYPES = {
    **dict.fromkeys(["run", "seed", "generation", "individual", "rank", "env_steps"], "int64"),
    **dict.fromkeys(["mean_steps", "mean_return", "parent", "donor"], "float64"),
    **dict.fromkeys(["status", "hierarchy"], "category"),
}


def write_table(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""

    def cell(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_MARKS) else value

    columns = list(dict.fromkeys(name for row in rows for name in row))
    lines = [columns, *(map(row.get, columns) for row in rows)]
    with replacing(path) as file:
        csv.writer(file, lineterminator="\n").writerows(map(cell, line) for line in lines)


def load_records(folder: str | Path) -> "DataFrame":
    """A run's `generations.csv`: a row for each run, generation and individual."""
    import pandas as pd

    path = expanded(folder) / "generations.csv"
    try:
        records = pd.read_csv(path, dtype=COLUMN_TYPES)
        if set(COLUMN_TYPES) <= set(records):
            return records.astype({"parent": "Int64", "donor": "Int64"})
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        pass
    raise UserError(f"{path} is missing or damaged. Resuming the run writes it anew.")
