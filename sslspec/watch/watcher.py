"""From blocks to events: the tracker, the event detector, and a checkpoint that a kill cannot split."""

import collections
import logging
import time
from pathlib import Path
from typing import cast

import numpy as np

from sslspec.activity.transmission import Transmission
from sslspec.activity.units import format_duration, format_frequency, format_place
from sslspec.errors import InputError
from sslspec.explore.events.detector import EventDetector
from sslspec.explore.events.senders import LASTING_SECONDS, Hearing
from sslspec.explore.model import ExploreModel
from sslspec.explore.places import Place
from sslspec.io.live import Complete, Gap
from sslspec.results.emitters import Emitter
from sslspec.results.events import Event, named_events
from sslspec.runs.clustering.job import Cataloguer
from sslspec.watch import tally
from sslspec.watch.journal import Journal
from sslspec.watch.kept_iq import KeptIq
from sslspec.watch.outputs import Outputs
from sslspec.watch.peeks import Peeks
from sslspec.watch.source import Item, Mark, Part
from sslspec.watch.stream import Stream

_LEAD_IN_SECONDS = 4.0  # of fast rows that are read again after a kill: the tracker may not have been through them
_SAVE_SECONDS = 5.0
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
        self._peeks: Peeks  # of the stream
        self._saved = self._tally_again = 0.0
        self.count = 0  # of the events that were told
        self._list_emitters()
        self._outputs.write(self._shown)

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
        if not (stream := self._stream):
            stream = self._stream = Stream(part.segment)
            self._peeks = Peeks(stream, self._model.describer)
        power, ended = stream.add(part.segment)
        looks = self._detector.feed(stream.segment, power)
        for look in looks:
            self._outputs.add_look(look)
        self._hear_ended(ended)
        self._marks.append((self._detector.looks.clock, part.after))
        if looks and not self._detector.slow:
            self._peeks.see(looks)
            # A stranger may be a ghost of what the tracker still holds.
            if self._peeks.is_due(behind=part.behind) or self._detector.has_stranger_due():
                self._peek()
        self._commit(events + self._detector.decide())

    def _gap(self, gap: Gap) -> None:
        detail = _GAPS[gap.cause].format(format_duration(gap.seconds, "s"))
        _logger.warning("%s: %s.", gap.source, detail)
        if gap.cause == "stalled" and self._stream:  # what came last must not wait for more
            self._peek()
            self._saved = self._tally_again = 0.0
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
        self._stream, self._open = None, []
        return self._detector.decide(ended=True)

    def _hear_ended(self, found: list[Transmission]) -> None:
        if found:
            self._ended += self._detector.hear(found, self._peeks.describe(found))
            begun = {(one.row_start, one.bin_start) for one in found}
            self._open = [one for one in self._open if (one.found.row_start, one.found.bin_start) not in begun]

    def _peek(self) -> None:
        found, described = self._peeks.peek()
        self._open = self._detector.hear(found, described) if described else []

    def _commit(self, events: list[Event]) -> None:
        """Events are told only once they are on disk with the state that they leave, and so are never found twice."""
        detector, now = self._detector, time.monotonic()
        while len(self._marks) > 1 and self._marks[1][0] <= detector.looks.clock - _LEAD_IN_SECONDS * (
            not detector.slow
        ):
            self._marks.popleft()
        if is_new := any(event["event"] == "new" for event in events):
            self._list_emitters()
        due = now - self._saved > _SAVE_SECONDS or (is_new and detector.slow)
        if due or len(self._ended) >= _TALLIED_AT_ONCE:
            waiting = [one for one in self._ended if self._stream and one.due > detector.decided]
            judged = [one for one in self._ended if not self._stream or one.due <= detector.decided]
            self._ended, self._totals = waiting, tally.added(self._totals, self._rows(judged))
        if events:
            self._save(events)
            self._outputs.events.extend(events)
            self._outputs.write_events()
        if due:
            if is_new or now > self._tally_again or not self._stream:
                if detector.slow and self._stream:  # only for the totals, so it may be rare
                    self._peek()
                    self._tally_again = now + (time.monotonic() - now) / _TALLY_SHARE
                self._shown = self._with_duty(tally.added(self._totals, self._rows(self._open)))
            self._save([])
            self._outputs.write(self._shown)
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

    def _with_duty(self, totals: list[Emitter]) -> list[Emitter]:
        return [row | {"duty_cycle": min(row["seconds"] / (self._detector.decided or 1.0), 1.0)} for row in totals]

    def _list_emitters(self) -> None:
        places = dict(enumerate(self._model.places)) | {
            one.emitter: one.place for one in self._detector.candidates.confirmed()
        }
        self._outputs.add_emitters({number: _about(place) for number, place in places.items() if place.width > 0})


def _about(place: Place) -> str:
    return f"{format_place(place.low, place.high, 'Hz', place.width / 10)}, {format_frequency(place.width, 'Hz')}"
