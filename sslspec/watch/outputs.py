"""What a watch shows in its folder. All of it is drawn from the journal and the names, and replaced whole."""

import collections
import csv
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from sslspec.errors import InputError
from sslspec.explore.events.looks import Look, axis_of
from sslspec.io.tables import read_table
from sslspec.results.emitters import Emitter, write_emitters
from sslspec.results.events import Event, named_events, write_events
from sslspec.results.live import Live, save_live
from sslspec.results.names import EMITTER_NAMES_FILE, NAMES_FILE, Names, names_in, write_emitter_names, write_names
from sslspec.watch.journal import KEPT_EVENTS

_LIVE_ROWS, _LIVE_BINS, _LIVE_EVENTS = 256, 1024, 1000
_OWN_HEADER = "\ufeffemitter,name,occupied,about,model\n".encode()
_logger = logging.getLogger(__name__)


class Outputs:
    def __init__(self, folder: Path, defaults: Names, timezone: str, title: str, events: Sequence[Event]) -> None:
        self._folder, self._timezone, self._title = folder, timezone, title
        self._defaults, self._names = defaults, defaults
        self.events = collections.deque(events, KEPT_EVENTS)
        self._rows: collections.deque[tuple[float, np.ndarray]] = collections.deque(maxlen=_LIVE_ROWS)
        self._places, self._look = np.zeros(0), list[Look]()
        self._read_as: object = None
        self._drawn_as: object = None

    def add_emitters(self, about: Mapping[int, str]) -> None:
        """Make room for their names. Rows are only ever appended, and only to a table with its first columns."""
        self._defaults = self._defaults.with_emitters(dict.fromkeys(about, ""))
        if not (self._folder / NAMES_FILE).exists():
            write_names(self._folder / NAMES_FILE, self._defaults)
        if not (path := self._folder / EMITTER_NAMES_FILE).exists():
            write_emitter_names(path, self._defaults, list(about), list(about.values()))
        elif (content := path.read_bytes().replace(b"\r\n", b"\n")).startswith(_OWN_HEADER) and content.endswith(b"\n"):
            try:
                listed = set(read_table(path, ("emitter", "name")).integers("emitter").tolist())
            except InputError:
                return  # `names` says what is wrong with it
            rows = [
                (number, "", 1, text, self._defaults.model) for number, text in about.items() if number not in listed
            ]
            with path.open("a", encoding="utf-8", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows(rows)

    def names(self) -> Names:
        """As the tables stand now. While one is faulty, the names stay as they were."""
        tables = sorted({*self._folder.glob("*names.csv"), *self._folder.glob("splits.csv")})
        try:
            if (
                now := [self._defaults, *((s.st_ino, s.st_mtime_ns, s.st_size) for s in map(Path.stat, tables))]
            ) != self._read_as:
                self._read_as = now
                self._names = names_in(self._folder, self._defaults)
        except (InputError, OSError) as error:
            _logger.warning("The names stay as they were: %s", error)
        return self._names.with_emitters({len(self._defaults.emitter_name) - 1: ""})

    def add_look(self, look: Look) -> None:
        centres = axis_of(look.segment)[0]
        starts = np.arange(0, len(centres), -(-len(centres) // _LIVE_BINS))
        places = np.add.reduceat(centres, starts) / np.diff(starts, append=len(centres))
        if not np.array_equal(places, self._places):
            self._rows.clear()
        self._places, self._look = places, [look]
        self._rows.append((look.time, np.fmax.reduceat(look.power_db, starts)))

    def write_events(self) -> None:
        names = self.names()
        if (now := (names, self.events[-1]["id"] if self.events else 0)) != self._drawn_as:
            write_events(self._folder, named_events(self.events, names, self._timezone))
            self._drawn_as = now

    def write(self, emitters: list[Emitter]) -> None:
        self.write_events()
        write_emitters(self._folder, emitters, self.names(), self._timezone)
        for look in self._look:
            times, power_db = map(np.array, zip(*self._rows, strict=True))
            events, segment = list(self.events)[-_LIVE_EVENTS:], look.segment
            axes = (times, self._places, segment.frequencies_hz is not None, segment.dated)
            save_live(
                self._folder, Live(self._defaults, emitters, events, self._timezone, self._title, power_db, *axes)
            )
