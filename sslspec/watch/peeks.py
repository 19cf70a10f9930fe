"""Hear what the tracker has not given out yet: its windows may last a second, and a jammer never ends."""

import collections
import dataclasses
import time
from collections.abc import Sequence

import numpy as np

from sslspec.activity.thresholds import THRESHOLDS
from sslspec.activity.transmission import Transmission
from sslspec.explore.events.looks import Look
from sslspec.explore.events.senders import FRAGMENT_SECONDS, LASTING_SECONDS
from sslspec.features.describer import Described, Describer
from sslspec.watch.stream import Stream

_ONSET_DB = 1.5  # from one look to the next, in any bin
# In seconds of input. Looks last 0.2 s, so an onset waits 0.7 s at most.
_LEAST_APART, _MOST_APART = 0.3, 2.0

type _Said = tuple[np.ndarray, str, float]


class Peeks:
    """Of one stream. A peek tracks the rows of an unfinished window once more, so it is made only for a reason."""

    def __init__(self, stream: Stream, describer: Describer) -> None:
        self._stream, self._describer = stream, describer
        self._onsets: collections.deque[float] = collections.deque()  # the ends of their looks, by the clock
        self._last_db: np.ndarray | None = None
        self._clock = self._peeked = 0.0
        self._done = -np.inf  # with the last peek, by the wall clock
        self._settled: dict[tuple[int, int], tuple[int, _Said]] = {}  # by first row and bin: the stop row, and the rest

    def see(self, looks: Sequence[Look]) -> None:
        for look in looks:
            if self._last_db is None:
                self._peeked = look.clock
            if self._last_db is None or (look.power_db > self._last_db + _ONSET_DB).any():
                self._onsets.append(look.clock)
            self._last_db, self._clock = look.power_db, look.clock

    def is_due(self, *, behind: bool) -> bool:
        """Once an onset is old enough to be judged, if there is time to spare; and else now and then."""
        if behind and time.monotonic() - self._done < _MOST_APART:  # a recording may come far faster than it was made
            return False
        ripe = bool(self._onsets) and self._onsets[0] <= self._clock - FRAGMENT_SECONDS
        return self._clock - self._peeked > (_LEAST_APART if ripe and not behind else _MOST_APART)

    def peek(self) -> tuple[list[Transmission], Described | None]:
        """What is old enough to be judged. Those that may go on have `cut_stop`."""
        stream, self._peeked = self._stream, self._clock
        while self._onsets and self._onsets[0] <= self._clock - FRAGMENT_SECONDS:
            self._onsets.popleft()
        rows_a_second = 1 / (stream.segment.row_seconds or 1.0)
        last_gap = stream.rows - THRESHOLDS.packet_gap_s * rows_a_second
        found = [
            dataclasses.replace(one, cut_stop=one.cut_stop or one.row_stop >= last_gap)
            for one in stream.tracker.so_far()
            if stream.rows - one.row_start >= FRAGMENT_SECONDS * rows_a_second
        ]
        said = self._said(found)
        self._settled = {
            (one.row_start, one.bin_start): (one.row_stop, own)
            for one, own in zip(found, said, strict=True)
            if not one.cut_stop or one.duration > 2 * LASTING_SECONDS
        }
        self._done = time.monotonic()
        return found, Described.of_rows(said) if found else None

    def describe(self, ended: Sequence[Transmission]) -> Described:
        """What a peek has heard whole is not described again."""
        return Described.of_rows(self._said(ended, whole=True))

    def _said(self, found: Sequence[Transmission], *, whole: bool = False) -> list[_Said]:
        kept = [self._settled.get((one.row_start, one.bin_start)) for one in found]
        known = [own and (not whole or own[0] == one.row_stop) and own[1] for one, own in zip(found, kept, strict=True)]
        fresh = [one for one, own in zip(found, known, strict=True) if not own]
        described = iter(self._describer.describe(fresh).rows() if fresh else ())
        return [own or next(described) for own in known]
