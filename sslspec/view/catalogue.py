"""What the page of a catalogue asks for: its data, closer looks at the recording, and edits to the names."""

import contextlib
import functools
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import polars as pl
from ml_collections import ConfigDict

from sslspec.errors import InputError, SslspecError
from sslspec.io.atomic import plain
from sslspec.io.recording import Segment
from sslspec.io.tables import same_spelling
from sslspec.report import closeups, clustering_page
from sslspec.results.names import EMITTER_NAMES_FILE, NAMES_FILE, SPLITS_FILE, Names, names_in, write_splits
from sslspec.results.store import STORE_FILE, Store, load_store
from sslspec.results.transmissions import TransmissionTable
from sslspec.runs.clustering import outputs
from sslspec.runs.clustering.job import load_data
from sslspec.runs.folder import locked, read_record
from sslspec.view.history import Change, History, version_of

_FILES = {"cluster": NAMES_FILE, "emitter": EMITTER_NAMES_FILE, "split": SPLITS_FILE}
_EDITED = {"name": str, "occupied": bool}
_OF_A_SPLIT = {"emitter": int, "measure": str, "above": float}
_REDRAW_AFTER_S = 3.0
_MOST_PIXELS = 1 << 23


class NamingSession:
    """What the pages of a finished run and of a watch share."""

    data_file: str

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._history = History(folder, {file: (key, "name") for key, file in _FILES.items()}, self.names)

    def default_names(self) -> Names:
        raise NotImplementedError

    def content(self) -> dict[str, Any]:
        """As `outputs.page_of` gives it."""
        raise NotImplementedError

    def names(self) -> Names:
        return names_in(self.folder, self.default_names())

    def actions(self) -> dict[str, Callable[[dict[str, Any]], dict[str, Any]]]:
        return {
            "data": lambda _: self._versioned()["data"],
            "state": self._state,
            "edit": self._edit,
            "undo": self._undo,
        }

    def page(self) -> str:
        return clustering_page.render(self._versioned(), served=True)

    def after_edit(self) -> None:
        pass

    def close(self) -> None:
        pass

    def _version(self) -> str:
        """Of all but the names. It is taken before the data, so that a change in between is seen the next time."""
        rules = [split[:4] for split in self.names().splits]
        return f"{version_of(self.folder, self.data_file)} {rules}"

    def _versioned(self) -> dict[str, Any]:
        version, content = self._version(), self.content()
        return content | {"data": content["data"] | {"version": version}}

    def _state(self, _: object) -> dict[str, Any]:
        versions = {"version": self._version(), "namesVersion": version_of(self.folder, *_FILES.values())}
        return versions | {"names": self.names().with_parts().to_json(), "undo": self._history.last()}

    def _edit(self, request: dict[str, Any]) -> dict[str, Any]:
        changes, names = [_change(**change) for change in request["changes"]], self.names()
        if names.splits and not (self.folder / SPLITS_FILE).exists():
            write_splits(self.folder / SPLITS_FILE, names)  # a prediction starts with its model's
        self._history.edit(str(request["label"]), changes)
        self.after_edit()
        return self._state(None)

    def _undo(self, _: object) -> dict[str, Any]:
        undone = self._history.undo()
        self.after_edit()
        return self._state(None) | {"undone": undone}


def _change(table: str, key: int, cells: Mapping[str, Any] | None) -> Change:
    if cells is None:
        return Change({"split": SPLITS_FILE}[table], {table: int(key)}, None)
    types = _EDITED | (_OF_A_SPLIT if table == "split" else {})
    typed = {name: types[name](value) for name, value in cells.items()}
    named = {"name": " ".join(same_spelling(typed["name"]).split())} if "name" in typed else {}
    return Change(_FILES[table], {table: int(key)}, typed | named)


class CatalogueSession(NamingSession):
    """Of a finished run or prediction."""

    data_file = STORE_FILE

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._stored = functools.lru_cache(1)(lambda version: load_store(folder))
        self._segments: tuple[Segment, ...] = ()
        self._reading, self._redrawing = threading.Lock(), threading.Lock()
        self._redraw_timer: threading.Timer | None = None
        self._outdated = False
        self.names()  # a folder that cannot be shown is refused at once

    def default_names(self) -> Names:
        return self._store().names

    def content(self) -> dict[str, Any]:
        return outputs.page_of(self.folder, self._store())

    def actions(self) -> dict[str, Callable[[dict[str, Any]], dict[str, Any]]]:
        return super().actions() | {"patches": self._patches, "closeup": self._closeup}

    def after_edit(self) -> None:
        """The other tables and report.html follow once the edits pause."""
        if self._redraw_timer:
            self._redraw_timer.cancel()
        self._outdated, self._redraw_timer = True, threading.Timer(_REDRAW_AFTER_S, self._redraw)
        self._redraw_timer.start()

    def close(self) -> None:
        if self._redraw_timer:
            self._redraw_timer.cancel()
        self._redraw()

    def _redraw(self) -> None:
        # A run that holds the lock draws them itself, and the page shows a fault in the names.
        with self._redrawing, contextlib.suppress(SslspecError):
            if self._outdated:
                with locked(self.folder):
                    self._outdated = False
                    outputs.redraw(self.folder)

    def _store(self) -> Store:
        return self._stored(version_of(self.folder, STORE_FILE))

    def _recorded(self) -> tuple[Segment, ...]:
        """The run's own recording, if it is still as it was. Call it while `_reading`."""
        if not self._segments:
            config = read_record(self.folder)["config"]
            segments = load_data(ConfigDict(config | {"data": config["data"] | {"labels": ""}}))[0].segments
            shapes = [[segment.first_row, segment.rows, segment.bins] for segment in segments]
            if shapes != [packed[1:4] for packed in self._store().page["data"]["segments"]]:
                raise InputError(f"{config['data']['path']} has changed since the run")
            self._segments = segments
        return self._segments

    def _patches(self, request: dict[str, Any]) -> dict[str, Any]:
        places = [closeups.Place(**{key: int(value) for key, value in one.items()}) for one in request["wanted"]]
        with self._reading:
            segments = self._recorded()
            if not all(_lies_in(segments, place) for place in places):
                raise InputError("that lies outside the recording")
            values = sum(place.rows * closeups.values_per_row(segments[place.segment]) for place in places)
            pixels = sum(place.rows * place.bins / (place.rowStep * place.binStep) for place in places)
            if values > closeups.SERVED.values or pixels > _MOST_PIXELS:
                return {"patches": [], "reason": "zoom in on a shorter time for more"}
            return {"patches": [closeups.pack_patch(segments, place) for place in places]}

    def _closeup(self, request: dict[str, Any]) -> dict[str, Any]:
        found = TransmissionTable.read(self.folder).lazy().filter(pl.col("id") == int(request["id"])).collect()
        if not len(found):
            raise InputError("there is no such transmission")
        with self._reading:
            return plain(closeups.closeup(self._recorded(), found.row(0, named=True), closeups.SERVED))


def _lies_in(segments: tuple[Segment, ...], place: closeups.Place) -> bool:
    if (
        min(place) < 0
        or min(place.rows, place.bins, place.rowStep, place.binStep) < 1
        or place.segment >= len(segments)
    ):
        return False
    segment = segments[place.segment]
    return place.row + place.rows <= segment.rows and place.bin + place.bins <= segment.bins
