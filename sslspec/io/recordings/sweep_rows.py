"""Hops as they were read, kept in the spool and laid out as the rows of a waterfall when asked for."""

import dataclasses
import functools
import itertools
import logging
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sslspec.io.recording import Segment
from sslspec.io.recordings.options import check_size
from sslspec.io.recordings.pauses import stretches
from sslspec.io.recordings.sweep_hops import Axis, Hops, frequency_axis, same_step
from sslspec.io.spool import Spool

_log = logging.getLogger(__name__)


class HopBlock(NamedTuple):
    """Lines that have the same number of bins."""

    row: np.ndarray  # int32 (lines,) rising: the sweep of each
    hop: np.ndarray  # int32 (lines,)
    power: np.ndarray  # float32 (lines, bins)

    def of_rows(self, start: int, stop: int) -> "HopBlock":
        lines = slice(*np.searchsorted(self.row, [start, stop]))
        return HopBlock(self.row[lines], self.hop[lines], self.power[lines])

    def lay_into(self, rows: np.ndarray, first_row: int, axis: Axis) -> None:
        """Write the lines into a waterfall (rows, bins) that starts at `first_row`."""
        places = (self.row.astype(np.int64) - first_row) * rows.shape[1] + axis.first_bin[self.hop]
        sliding_window_view(rows.reshape(-1), self.power.shape[1], writeable=True)[places] = self.power


@dataclasses.dataclass(frozen=True)
class _Stored:
    """A block in the spool: every line's row, then every line's hop, then the values."""

    first_row: int
    last_row: int
    lines: int
    bins: int
    offset: int


class SweepRows:
    """One file's sweeps. Only a few numbers a block stay in memory."""

    def __init__(self, hops: Hops, spool: Spool) -> None:
        self.values = 0  # that are not missing
        self._hops, self._spool = hops, spool
        self._blocks: list[_Stored] = []

    def add(self, block: HopBlock) -> None:
        self.values += block.power.size - np.count_nonzero(np.isnan(block.power))
        offset = self._spool.append(np.stack([block.row, block.hop]))
        self._spool.append(block.power)
        self._blocks.append(_Stored(block.row[0], block.row[-1], len(block.row), block.power.shape[1], offset))

    def segments(self, steps_hz: np.ndarray, times: np.ndarray | None, damaged: int) -> list[Segment]:
        """Split at pauses and retunings, given each sweep's step and time. What is missing gets one note."""
        retunings = [0, *(np.flatnonzero(~same_step(steps_hz[1:], steps_hz[:-1])) + 1).tolist(), len(steps_hz)]
        spans = [
            (first + start, first + stop, row_seconds)
            for first, last in itertools.pairwise(retunings)
            for start, stop, row_seconds in (
                [(0, last - first, None)] if times is None else stretches(times[first:last])
            )
        ]
        everything = [frozenset(range(len(self._hops.known)))]
        used = [self._hops_in(start, stop) for start, stop, _ in spans] if len(spans) > 1 or damaged else everything
        widest_first = sorted(dict.fromkeys(used), key=len, reverse=True)
        axis_of, segments = functools.cache(functools.partial(frequency_axis, self._hops.known)), []
        for (start, stop, row_seconds), hops in zip(spans, used, strict=True):
            axis = axis_of(next(wider for wider in widest_first if wider >= hops))  # a short stretch may have lost hops
            check_size(self._hops.path, len(steps_hz), len(axis.frequencies_hz))
            segment = axis.segment(str(self._hops.path), stop - start, functools.partial(self._read, axis, start))
            segment = dataclasses.replace(segment, first_row=start, row_seconds=row_seconds)
            segments.append(
                segment
                if times is None
                else dataclasses.replace(segment, times=times[start:stop].__getitem__, dated=True)
            )
        missing = sum(segment.rows * segment.bins for segment in segments) - self.values
        if missing > 0 or damaged:
            among = f", among them those of {damaged:,} cut or damaged line(s)" if damaged else ""
            _log.warning(
                "%s: %s value(s) are missing%s", self._hops.path, f"{missing:,}" if missing > 0 else "some", among
            )
        return segments

    def _hops_in(self, start: int, stop: int) -> frozenset[int]:
        return frozenset().union(*(np.unique(hop).tolist() for _, _, _, hop in self._lines_of(start, stop)))

    def _read(self, axis: Axis, first_row: int, start: int, stop: int) -> np.ndarray:
        power = np.full((stop - start, len(axis.frequencies_hz)), np.nan, np.float32)
        for block, first, row, hop in self._lines_of(first_row + start, first_row + stop):
            offset = block.offset + 8 * block.lines + 4 * first * block.bins
            values = self._spool.read(offset, np.float32, len(row) * block.bins).reshape(-1, block.bins)
            HopBlock(row, hop, values).lay_into(power, first_row + start, axis)
        return power

    def _lines_of(self, start: int, stop: int) -> Iterator[tuple[_Stored, int, np.ndarray, np.ndarray]]:
        """Each block with lines of these rows: the first such line, and the rows and hops of all of them."""
        for block in self._blocks:
            if block.first_row < stop and block.last_row >= start:
                row, hop = self._spool.read(block.offset, np.int32, 2 * block.lines).reshape(2, -1)
                first, last = np.searchsorted(row, [start, stop]).tolist()
                if first < last:
                    yield block, first, row[first:last], hop[first:last]
