"""The one event detector, which `predict` and `watch` both feed with rows and with the tracker's transmissions."""

import collections
import dataclasses
import itertools
import json
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from sslspec.activity.transmission import Transmission
from sslspec.explore.events import spectra
from sslspec.explore.events.baseline import Band, band_of
from sslspec.explore.events.candidates import Candidate, Candidates, Change
from sslspec.explore.events.emitters import Emitters
from sslspec.explore.events.floor import Floor
from sslspec.explore.events.humps import Humps
from sslspec.explore.events.limits import LIMITS
from sslspec.explore.events.looks import Look, Looks, Regrid, axis_of
from sslspec.explore.events.senders import Hearing, Senders
from sslspec.features.describer import Described
from sslspec.io.clock import EARLIEST_DATE
from sslspec.io.power import Power
from sslspec.io.recording import Segment
from sslspec.results.events import Event, event_of

if TYPE_CHECKING:
    from sslspec.explore.model import ExploreModel

_LEAST_COVERED = 0.02
_logger = logging.getLogger(__name__)


class _BandWatch:
    def __init__(self, band: Band, model: "ExploreModel", candidates: Candidates, slow: bool) -> None:
        self.band, self.emitters, self.floor = band, Emitters(band, model.places), Floor(band)
        self.humps = Humps(band, model.places, candidates) if slow else None
        self.floors: collections.deque[tuple[float, float]] = collections.deque(maxlen=64)  # by the clock

    def look(self, look: Look, regrid: Regrid) -> Iterator[Change]:
        band, power_db = self.band, regrid(look.power_db)
        change = power_db - band.usual_db[band.row_of(look.hour)]
        blocks, floor_db = spectra.floor_changes(change, band.floor_bins)
        if np.isnan(floor_db):
            return
        self.floors.append((look.clock, float(floor_db)))
        yield from self.emitters.look(look, regrid, power_db, float(floor_db))
        blocks -= (gain := self.emitters.gain)
        moved = spectra.lasting_over(np.stack([blocks, -blocks]), band.floor_blocks)
        yield from self.floor.find(look, moved, regrid.foreign * LIMITS.foreign_db)
        if self.humps:
            yield from self.humps.find(look, regrid, change - gain, spectra.floor_lift(moved[0], len(change)))

    def transmission(self, hearing: Hearing, look: Look) -> Iterator[Change]:
        if (row := self.emitters.row_of.get(hearing.emitter)) is not None and self.floors:
            since = [floor_db for clock, floor_db in self.floors if clock > hearing.start] or [self.floors[-1][1]]
            # If the gain may have changed since, or only a part of it was heard, its level says nothing.
            cut = hearing.found.cut_start and hearing.stop - hearing.start < look.seconds
            level_db = hearing.found.peak_db if np.ptp(since) < LIMITS.floor_db and not cut else np.nan
            yield from self.emitters.transmission(row, look, hearing.start, level_db, since[-1])

    def arrays(self) -> dict[str, np.ndarray]:
        parts = {"emitters": self.emitters, "floor": self.floor, "humps": self.humps}
        return {f"{name}.{key}": array for name, part in parts.items() if part for key, array in part.state.items()}  # type: ignore[attr-defined]


class EventDetector:
    """Takes rows and transmissions as they come, and `decide`s on them in order of time."""

    def __init__(self, model: "ExploreModel", timezone: str) -> None:
        assert model.baseline is not None
        self._model, self._bands, self.slow = model, model.baseline.bands, model.baseline.pace.slow
        self.looks, self.candidates = Looks(model.baseline.pace, timezone), Candidates(len(model.places))
        self._watches = [_BandWatch(band, model, self.candidates, self.slow) for band in self._bands]
        self._senders = Senders(model, self.candidates)
        self._tunings: dict[tuple[int, float, float], tuple[int, Regrid] | None] = {}
        self._waiting: list[Look] = []
        self._hearings: list[Hearing] = []
        self._last: Look | None = None
        self.decided = 0.0  # by the clock; a watch that resumes reads a little again
        self.next_id = 1

    def feed(self, segment: Segment, power: Power | np.ndarray) -> list[Look]:
        """Take the next rows of a segment, or the first of another."""
        return self.add(self.looks.feed(segment, Power.of(power)))

    def add(self, looks: list[Look]) -> list[Look]:
        """Take what its own `looks` gave."""
        self._waiting += looks
        return looks

    def hear(self, found: Sequence[Transmission], described: Described) -> list[Hearing]:
        """Take transmissions of segments that have been fed. One that still lasts may be given again and again."""
        known, at = self._senders.known(found, described.points), self.looks.clock_at
        hearings = [
            Hearing(one, *said, *whose, at(one.segment, one.row_start), at(one.segment, one.row_stop))
            for one, said, whose in zip(found, described.rows(), known, strict=True)
        ]
        if not self.slow:
            self._hearings += hearings
        return hearings

    def emitter_of(self, hearing: Hearing) -> int:
        """The known emitter or the candidate that sent it; -1 if it has raised no event."""
        candidate = self._senders.candidate_of(hearing) if hearing.emitter < 0 else None
        return candidate.emitter if candidate else hearing.emitter

    def has_stranger_due(self) -> bool:
        """Whether `decide` would count a transmission that no emitter accounts for."""
        strangers = (one for one in self._hearings if one.due <= self.looks.clock and self.emitter_of(one) < 0)
        return any(map(self._senders.weight, strangers))

    def cluster_of(self, emitter: int) -> int:
        if 0 <= emitter < len(self._model.places):
            return self._model.places[emitter].cluster
        return next((one.cluster for one in self.candidates.confirmed() if one.emitter == emitter), -1)

    def has_watched(self, segment: Segment) -> bool:
        """Whether the model has watched any of its frequencies."""
        return bool(self._tuning(segment))

    def decide(self, *, ended: bool = False) -> list[Event]:
        """The events in what has been taken. If the segment has `ended`, its last rows count too."""
        looks, self._waiting = self._waiting + (self.looks.flush() if ended else []), []
        hearings, events = collections.deque(sorted(self._hearings, key=lambda one: one.due)), list[Event]()
        for look in looks:
            events += self._heard_until(look.clock - look.seconds, hearings)
            self._last = look
            if look.clock > self.decided + look.seconds / 2 and (tuning := self._tuning(look.segment)):
                for change in self._watches[tuning[0]].look(look, tuning[1]):
                    events.append(self._event(change, look.segment, look.row))
            self.decided = max(self.decided, look.clock)
        events += self._heard_until(np.inf if ended or not self._last else self._last.clock, hearings)
        self._hearings = list(hearings)
        return events

    def gap(self, time: float, source: str, detail: str) -> Event:
        self.next_id += 1
        return event_of(self.next_id - 1, "gap", detail, time=time, dated=bool(time > EARLIEST_DATE), source=source)

    def state(self) -> dict[str, np.ndarray]:
        """All that a detector of the same model needs to `resume` from here."""
        about = {
            "candidates": [dataclasses.asdict(one) for one in self.candidates.all],
            "counters": [self.candidates.next_emitter, self.next_id, self.decided],
        }
        return dict(self._arrays()) | {"about": np.frombuffer(json.dumps(about).encode(), "u1")}

    def resume(self, state: dict[str, np.ndarray], clock: float) -> None:
        """The next rows are those from `clock` on."""
        about = json.loads(state["about"].tobytes())
        self.candidates.all = [Candidate(**fields) for fields in about["candidates"]]
        (self.candidates.next_emitter, self.next_id, self.decided), self.looks.clock = about["counters"], clock
        for key, array in self._arrays():
            array[...] = state[key]

    def _arrays(self) -> Iterable[tuple[str, np.ndarray]]:
        return ((f"{n}.{key}", array) for n, watch in enumerate(self._watches) for key, array in watch.arrays().items())

    def _heard_until(self, clock: float, hearings: collections.deque[Hearing]) -> Iterator[Event]:
        due = []
        while self._last and hearings and hearings[0].due <= clock:
            due.append(hearings.popleft())
        for index, hearing in enumerate(due):
            assert self._last is not None
            segment, self._senders.near = (
                hearing.found.segment,
                [*due[max(index - 32, 0) : index + 32], *itertools.islice(hearings, 32)],
            )
            if hearing.emitter < 0:
                for change in self._senders.stranger(hearing):
                    yield self._event(change, segment, hearing.found.row_start)
            elif tuning := self._tuning(segment):
                for change in self._watches[tuning[0]].transmission(hearing, self._last):
                    yield self._event(change, self._last.segment, self._last.row)
        self._senders.recent.extend(one._replace(found=_bare(one.found)) for one in due)

    def _tuning(self, segment: Segment) -> tuple[int, Regrid] | None:
        centres, step = axis_of(segment)
        if (key := (len(centres), float(centres[0]), step)) not in self._tunings:
            self._tunings[key] = band_of(segment, self._bands, _LEAST_COVERED)
            if not self._tunings[key]:
                _logger.warning("The model never watched the frequencies of this input: %s", segment.source)
        return self._tunings[key]

    def _event(self, change: Change, segment: Segment, row: int) -> Event:
        assert self._model.baseline is not None
        time = float(segment.times(np.array([row]))[0]) - change.ago if segment.times else None
        row -= round(change.ago / (segment.row_seconds or self._model.baseline.pace.row_seconds))
        where: dict[str, Any] = {
            "place": change.place,
            "width": change.width,
            "centre_hz": None if segment.frequencies_hz is None else change.place,
            "bandwidth_hz": change.width if segment.bin_width_hz else None,
            "emitter": change.emitter,
            "cluster": self.cluster_of(change.emitter),
            "row": segment.first_row + max(row, 0),
        }
        self.next_id += 1
        return event_of(
            self.next_id - 1,
            change.event,
            change.detail,
            time=time,
            dated=segment.dated,
            source=segment.source,
            **where,
        )


def _bare(found: Transmission) -> Transmission:
    return dataclasses.replace(found, baseband=None, keying=None)
