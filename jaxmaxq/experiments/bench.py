"""A folder that keeps every finished experiment, so that a study can go on after a break."""

import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from jaxmaxq.api.evolving import evolve
from jaxmaxq.base.arrays import Floats
from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import expanded, write_json
from jaxmaxq.storage.folder import Folder


@dataclass(frozen=True)
class Bench:
    """Where the experiments under one reading of a paper are run and kept.

    Attributes:
        changes: The reading's settings, by dotted key; none for the main one.
    """

    folder: Path
    seeds: int
    quick: bool
    changes: Mapping[str, Any]
    progress: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "folder", expanded(self.folder))

    def evolve(self, name: str, settings: Mapping[str, Any]) -> Path:
        """The folder of a finished evolution for each seed."""
        folder = Folder(self.folder / name)
        if not folder.summary.exists():
            self.announce(f"evolving {name}")
            given = {**settings, **self.changes, "runs": self.seeds}
            evolve(out=folder.path, resume=True, progress=self.progress, **given)
        return folder.path

    def kept(self, name: str, experiment: Callable[[], Floats]) -> Floats:
        """The result of an experiment, which is run only if the folder lacks it."""
        path = self.folder / "results" / f"{name}.json"
        if not path.exists():
            self.announce(name)
            write_json(path, experiment().tolist())
        return np.array(read_json(path))

    def announce(self, stage: str) -> None:
        if self.progress:
            print(f"{self.folder.name}: {stage}", file=sys.stderr, flush=True)


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError:
        raise UserError(f"{path} is damaged. Delete it, and it will be made again.") from None
