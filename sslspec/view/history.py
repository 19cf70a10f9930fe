"""Edits from the page, saved into the tables that the user edits by hand, with what it takes to undo them."""

import contextlib
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from sslspec.errors import InputError
from sslspec.io.atomic import open_atomic, write_json
from sslspec.io.table_edits import EditedTable

_FILE = ".edits.json"
_MOST_EDITS = 200


class Change(NamedTuple):
    file: str
    key: dict[str, int | str]
    cells: Mapping[str, Any] | None  # None removes the row


class History:
    """It lies in the run's folder, so an edit can be undone after a restart. Undoing sets back only its own cells.

    Args:
        headings: By file that may be edited, the columns that it must have.
        check: Raises if the tables, as they have been written, cannot be used.
    """

    def __init__(self, folder: Path, headings: Mapping[str, tuple[str, ...]], check: Callable[[], object]) -> None:
        self._folder, self._headings, self._check = folder, headings, check
        self._lock = filelock.FileLock(folder / ".edits.lock")

    def last(self) -> str | None:
        """What `undo` would undo."""
        return next((edit["label"] for edit in reversed(self._edits())), None)

    def edit(self, label: str, changes: Sequence[Change]) -> None:
        with self._lock:
            edits = [*self._edits(), {"label": label, "undo": self._apply(changes)}]
            write_json(self._folder / _FILE, edits[-_MOST_EDITS:])

    def undo(self) -> str:
        with self._lock:
            if not (edits := self._edits()):
                raise InputError("there is nothing to undo")
            self._apply([Change(*change) for change in edits[-1]["undo"]])
            write_json(self._folder / _FILE, edits[:-1])
            return edits[-1]["label"]

    def _edits(self) -> list[dict[str, Any]]:
        with contextlib.suppress(FileNotFoundError, ValueError):
            return json.loads((self._folder / _FILE).read_bytes())
        return []

    def _apply(self, changes: Sequence[Change]) -> list[Change]:
        """All of them or none. Returns the changes that undo them."""
        tables = {file: EditedTable(self._folder / file, self._headings[file]) for file, _, _ in changes}
        undoing = [Change(file, key, tables[file].change(key, cells)) for file, key, cells in changes]
        before = {path: path.read_bytes() if path.exists() else None for path in map(self._folder.joinpath, tables)}
        try:
            for table in tables.values():
                table.write()
            self._check()
        except Exception:
            for path, content in before.items():
                if content is None:
                    path.unlink(missing_ok=True)
                else:
                    with open_atomic(path) as file:
                        file.write(content)
            raise
        return undoing[::-1]


def version_of(folder: Path, *files: str) -> str:
    """Changes whenever one of the files does."""
    found = [path.stat() for path in map(folder.joinpath, files) if path.exists()]
    return " ".join(f"{one.st_ino}-{one.st_mtime_ns}-{one.st_size}" for one in found)
