"""A folder of run folders: one for each swept task, or for each method of a comparison."""

import json
from typing import Any

from jaxmaxq.base.errors import UserError
from jaxmaxq.base.files import file_name, write_json
from jaxmaxq.storage.folder import Folder


class Group:
    """Its index tells which `command` made it, and something about each folder in it."""

    def __init__(self, folder: Folder, command: str) -> None:
        self._folder, self._command = folder, command

    def read(self) -> dict[str, dict[str, Any]] | None:
        """By the names of its folders; None if it has no index."""
        if (index := _index(self._folder)) is None:
            return None
        if index[0] != self._command:
            raise UserError(
                f"{self._folder.path} was made by `jaxmaxq {index[0]}`. Resume with that."
            )
        return index[1]

    def write(self, folders: dict[str, dict[str, Any]]) -> None:
        with self._folder.writing():
            write_json(self._folder.index, {"command": self._command, "folders": folders}, indent=1)


def run_folders(folder: Folder) -> list[Folder]:
    """The folder itself, or those in it that have records."""
    if (index := _index(folder)) is None:
        return [folder]
    inner = (x for name in index[1] for x in run_folders(Folder(folder.path / name)))
    return [x for x in inner if x.records.exists()] or [folder]


def _index(folder: Folder) -> tuple[str, dict[str, dict[str, Any]]] | None:
    if not folder.index.is_file():
        return None
    try:
        index = json.loads(folder.index.read_bytes())
        folders = {name: dict(own) for name, own in index["folders"].items()}
        if folders and all(name == file_name(name) for name in folders):  # none leads elsewhere
            return str(index["command"]), folders
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise UserError(f"{folder.index} is damaged. The folders beside it can each be resumed alone.")
