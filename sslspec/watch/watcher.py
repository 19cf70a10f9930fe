"""From blocks to events: the tracker, the event detector, and a checkpoint that a kill cannot split."""

import collections
import dataclasses
import logging
import time
from pathlib import Path
from typing import cast

import numpy as np

from sslspec.activity.thresholds import THRESHOLDS
from sslspec.activity.transmission import Transmission
from sslspec.activity.units import format_duration, format_frequency, format_place
from sslspec.errors import InputError
from sslspec.explore.events.detector import EventDetector
from sslspec.explore.events.looks import Look
from sslspec.explore.events.senders import FRAGMENT_SECONDS, LASTING_SECONDS, Hearing
from sslspec.explore.model import ExploreModel
from sslspec.explore.places import Place
from sslspec.features.describer import Described
from sslspec.io.live import Complete, Gap
from sslspec.results.emitters import Emitter
from sslspec.results.events import Event, named_events
from sslspec.runs.clustering.job import Cataloguer
from sslspec.watch import tally
from sslspec.watch.journal import Journal
from sslspec.watch.kept_iq import KeptIq
from sslspec.watch.outputs import Outputs
from sslspec.watch.source import Item, Mark, Part
from sslspec.watch.stream import Stream

_LEAD_IN_SECONDS = 4.0  # of fast rows that are read again after a kill: the tracker may not have been through them
_SAVE_SECONDS = 5.0
_IDLE_PEEK_SECONDS = 2.0  # of input
_ONSET_DB, _ONSET_LOOKS = 1.5, 3
_TALLIED_AT_ONCE = 512
_TALLY_SHARE = 0.05  # of the time
_GAPS = {
    "stalled": "no input for {}, and still none",
    "dropped": "the watch could not keep up, and dropped {} of input",
    "paused": "{} of input are missing",
}
_logger = logging.getLogger(__name__)


class Watcher:
    def __init__(
        self,
        cataloguer: Cataloguer,
        folder: Path,
        journal: Journal,
        mark: Mark,
        timezone: str,
        title: str,
        iq_bytes: float,
    ) -> None:
        """`mark` is that of the first block, unless the journal has a later one."""
        self._model, self._services = cast(ExploreModel, cataloguer.model), cataloguer.services
        self._journal, self._timezone = journal, timezone
        self._detector = EventDetector(self._model, timezone)
        self._outputs = Outputs(folder, cataloguer.names, timezone, title, journal.events())
        self._kept_iq = KeptIq(folder, iq_bytes) if iq_bytes else None
        self._totals: list[Emitter] = []
        if saved := journal.state():
            about, arrays = saved
            mark, self._totals = about["mark"], about["totals"]
            self._detector.resume(arrays, about["clock"])
        self._shown = self._totals  # with what was still on when they were last written
        self._resumed_at, self._marks = self._detector.decided, collections.deque([(self._detector.looks.clock, mark)])
        self._stream: Stream | None = None
        self._ended: list[Hearing] = []  # and not yet in the totals
        self._open: list[Hearing] = []
        self._described: dict[tuple[int, int], tuple[np.ndarray, str, float]] = {}  # of those, once they have lasted
        self._recent: collections.deque[np.ndarray] = collections.deque(maxlen=_ONSET_LOOKS + 1)
        self._peeked = self._saved = self._tally_again = 0.0  # the first by the input's clock
        self.count = 0  # of the events that were told
        self._list_emitters()
        self._outputs.write(self._emitters(self._totals))

    @property
    def mark(self) -> Mark:
        return self._marks[-1][1]

    @property
    def seconds(self) -> float:
        return self._detector.decided

    def take(self, item: Item) -> None:
        if isinstance(item, Gap):
            self._gap(item)
        elif isinstance(item, Complete):
            self._saved = 0.0
            self._commit(self._end_stream())
        else:
            self._part(item)

    def _part(self, part: Part) -> None:
        self._model.check_input([part.segment])
        if part.segment.frequencies_hz is None and not self._detector.has_watched(part.segment):
            raise InputError("the input does not say where it is tuned; give --config.data.center_hz")
        events = [] if part.continues else self._end_stream()
        stream = self._stream = self._stream or Stream(part.segment)
        power, ended = stream.add(part.segment)
        looks = self._detector.feed(stream.segment, power)
        for look in looks:
            self._outputs.add_look(look)
        self._hear_ended(ended)
        self._marks.append((self._detector.looks.clock, part.after))
        if not self._detector.slow and looks and self._is_time_to_peek(looks, part.behind):
            self._peek(stream)
        self._commit(events + self._detector.decide())

    def _gap(self, gap: Gap) -> None:
        detail = _GAPS[gap.cause].format(format_duration(gap.seconds, "s"))
        _logger.warning("%s: %s.", gap.source, detail)
        if gap.cause == "stalled" and self._stream:  # what came last must not wait for more
            self._peek(self._stream)
        events = self._detector.decide()
        self._commit([*events, self._detector.gap(gap.time, gap.source, detail)])

    def finish(self) -> None:
        events = self._end_stream()
        self._marks = collections.deque([self._marks[-1]])
        self._saved = 0.0
        self._commit(events)

    def _end_stream(self) -> list[Event]:
        if not self._stream:
            return []
        self._hear_ended(self._stream.end()[1])
        self._stream, self._open, self._described = None, [], {}
        self._recent.clear()
        return self._detector.decide(ended=True)

    def _hear_ended(self, found: list[Transmission]) -> None:
        if found:
            self._ended += self._detector.hear(found, self._model.describer.describe(found))
            begun = {(one.row_start, one.bin_start) for one in found}
            self._open = [one for one in self._open if (one.found.row_start, one.found.bin_start) not in begun]

    def _is_time_to_peek(self, looks: list[Look], behind: bool) -> bool:
        """Soon after an onset if there is time to spare; before a stranger is judged; and else now and then."""
        self._recent.extend(look.power_db for look in looks)
        onset = np.nan_to_num(np.diff(np.array(self._recent), axis=0)).max(initial=0) > _ONSET_DB
        waited = self._detector.looks.clock - self._peeked
        return (onset and not behind) or waited > _IDLE_PEEK_SECONDS or self._detector.has_stranger_due()

    def _peek(self, stream: Stream) -> None:
        """Hear what the tracker has not given out yet. A jammer never ends."""
        gap_rows = THRESHOLDS.packet_gap_s / (stream.segment.row_seconds or 1.0)
        found = [
            dataclasses.replace(one, cut_stop=one.cut_stop or one.row_stop + gap_rows >= stream.rows)
            for one in stream.tracker.so_far()
        ]
        found = [one for one in found if not one.cut_stop or one.duration >= FRAGMENT_SECONDS]
        keys = [(one.row_start, one.bin_start) for one in found]
        known = {key: self._described[key] for key in keys if key in self._described}
        if fresh := {key: one for key, one in zip(keys, found, strict=True) if key not in known}:
            known |= zip(fresh, zip(*self._model.describer.describe(list(fresh.values())), strict=True), strict=True)
        self._open = []
        if found:
            points, modulation, rates = zip(*map(known.__getitem__, keys), strict=True)
            self._open = self._detector.hear(found, Described(np.array(points), list(modulation), np.array(rates)))
        settled = [not one.cut_stop or one.duration > 2 * LASTING_SECONDS for one in found]
        self._described = {key: known[key] for key, is_settled in zip(keys, settled, strict=True) if is_settled}
        self._peeked = self._detector.looks.clock

    def _commit(self, events: list[Event]) -> None:
        """Events are told only once they are on disk with the state that they leave, and so are never found twice."""
        detector, now = self._detector, time.monotonic()
        while len(self._marks) > 1 and self._marks[1][0] <= detector.looks.clock - _LEAD_IN_SECONDS * (
            not detector.slow
        ):
            self._marks.popleft()
        due = now - self._saved > _SAVE_SECONDS
        if any(event["event"] == "new" for event in events):
            self._list_emitters()
        if due or len(self._ended) >= _TALLIED_AT_ONCE:
            waiting = [one for one in self._ended if self._stream and one.due > detector.decided]
            judged = [one for one in self._ended if not self._stream or one.due <= detector.decided]
            self._ended, self._totals = waiting, tally.added(self._totals, self._rows(judged))
        if events:
            self._save(events)
            self._outputs.events.extend(events)
            self._outputs.write_events()
        if due:
            if detector.slow and self._stream and now > self._tally_again:  # only for the totals, so it may be rare
                self._peek(self._stream)
                self._tally_again = now + (time.monotonic() - now) / _TALLY_SHARE
            self._shown = tally.added(self._totals, self._rows(self._open))
            self._save([])
            self._outputs.write(self._emitters(self._shown))
            self._saved = time.monotonic()

    def _save(self, events: list[Event]) -> None:
        clock, mark = self._marks[0]
        if mark["position"] is None:  # a pipe cannot be read again
            clock, mark = self._marks[-1]
        rows = named_events(events, self._outputs.names(), self._timezone)
        self._journal.commit(
            events, rows, {"clock": clock, "mark": mark, "totals": self._shown}, self._detector.state()
        )
        self.count += len(rows)

    def _rows(self, hearings: list[Hearing]) -> list[Emitter]:
        """What they add to their emitters. The samples of those that were not learnt are kept."""
        whose = [(one, self._detector.emitter_of(one)) for one in hearings if one.stop > self._resumed_at]
        if not (whose := [(one, number) for one, number in whose if number >= 0]):
            return []
        heard, numbers = zip(*whose, strict=True)
        clusters = [self._detector.cluster_of(number) for number in numbers]
        dismissed = self._outputs.names().dismissed(np.array(clusters), np.array(numbers))
        for one, number, is_dismissed in zip(heard, numbers, dismissed, strict=True):
            is_whole = not (one.found.cut_stop and self._stream) or one.stop - one.start > LASTING_SECONDS
            if self._kept_iq and one.emitter < 0 and is_whole and not is_dismissed:
                self._kept_iq.keep(one.found, number, one.start)
        said = {
            "modulation": [one.modulation for one in heard],
            "symbol_rate_hz": [one.symbol_rate_hz for one in heard],
        }
        return tally.rows_of([one.found for one in heard], numbers, clusters, said, self._services)

    def _emitters(self, totals: list[Emitter]) -> list[Emitter]:
        return [row | {"duty_cycle": min(row["seconds"] / (self._detector.decided or 1.0), 1.0)} for row in totals]

    def _list_emitters(self) -> None:
        places = dict(enumerate(self._model.places)) | {
            one.emitter: one.place for one in self._detector.candidates.confirmed()
        }
        self._outputs.add_emitters({number: _about(place) for number, place in places.items() if place.width > 0})


def _about(place: Place) -> str:
    return f"{format_place(place.low, place.high, 'Hz', place.width / 10)}, {format_frequency(place.width, 'Hz')}"
