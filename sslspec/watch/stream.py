"""Blocks that follow one another as one segment without an end, of which only the recent past is kept."""

import collections
import dataclasses

import numpy as np

from sslspec.activity.tracker import Tracker
from sslspec.activity.transmission import Transmission
from sslspec.io.power import Power
from sslspec.io.recording import Samples, Segment

_ENDLESS = 1 << 48
_MOST_TIMES = 4096


class Stream:
    """From the rows of the block `first` on. Each block is to be `add`ed, that one too."""

    def __init__(self, first: Segment) -> None:
        self.rows = 0
        self._blocks: collections.deque[tuple[int, Samples]] = collections.deque()  # each by its first sample
        self._rows, self._times = np.zeros(0), np.zeros(0)
        samples = first.samples and dataclasses.replace(first.samples, read=self._read, count=_ENDLESS)
        self.segment = dataclasses.replace(
            first, rows=_ENDLESS, read=self._forgotten, times=first.times and self._time_of, samples=samples
        )
        self.tracker = Tracker(self.segment)

    def add(self, block: Segment) -> tuple[Power, list[Transmission]]:
        """Its rows (rows, bins), and the transmissions that have ended."""
        if block.samples:
            first = self.rows * block.samples.per_row
            while len(self._blocks) > 1 and self._blocks[1][0] <= first - self.tracker.samples_needed:
                self._blocks.popleft()
            self._blocks.append((first, block.samples))
        if block.times:
            rows = np.array([0, block.rows - 1]) if block.samples else np.arange(block.rows)
            self._rows, self._times = np.append(self._rows, self.rows + rows), np.append(self._times, block.times(rows))
            if (old := len(self._rows) - _MOST_TIMES // 2) > _MOST_TIMES // 2:  # the old ones are thinned, not lost
                self._rows, self._times = (np.delete(kept, np.s_[1:old:2]) for kept in (self._rows, self._times))
        self.rows += block.rows
        power = block.read_power(0, block.rows)
        return power, self.tracker.feed(power)

    def end(self) -> tuple[Segment, list[Transmission]]:
        """The segment with its true length, and the transmissions that were left."""
        left = self.tracker.flush()
        self._blocks.clear()
        del self.tracker
        return dataclasses.replace(self.segment, rows=self.rows), left

    def _time_of(self, rows: np.ndarray) -> np.ndarray:
        return np.interp(rows, self._rows, self._times)

    def _read(self, start: int, stop: int) -> np.ndarray:
        lost = np.zeros(max(min(stop, self._blocks[0][0] if self._blocks else stop) - start, 0), np.complex64)
        parts = (
            kept.read(max(start - first, 0), min(stop - first, kept.count))
            for first, kept in self._blocks
            if start - kept.count < first < stop
        )
        return np.concatenate([lost, *parts])

    def _forgotten(self, start: int, stop: int) -> np.ndarray:
        return np.full((stop - start, self.segment.bins), np.nan, np.float32)


def rows_of(block: Segment, start: int, stop: int) -> Segment:
    """A part of a block."""
    samples, times = block.samples, block.times
    if samples:
        first, whole = start * samples.per_row, samples.read
        samples = dataclasses.replace(
            samples,
            read=lambda begin, end: whole(first + begin, first + end),
            count=(stop - start) * samples.per_row,
            first_sample=samples.first_sample + first,
        )
    return dataclasses.replace(
        block,
        rows=stop - start,
        read=lambda top, bottom: block.read(start + top, start + bottom),
        first_row=block.first_row + start,
        times=times and (lambda rows: times(rows + start)),
        samples=samples,
    )
