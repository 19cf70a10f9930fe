"""Sweep CSV, as it arrives, in blocks of complete sweeps."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sslspec.errors import InputError
from sslspec.io.clock import from_wall_clock, midnights, time_zone
from sslspec.io.live.blocks import Block, Chunk, Gap
from sslspec.io.recordings.calibration import calibrated_segment, holds_linear_power
from sslspec.io.recordings.options import ReadOptions
from sslspec.io.recordings.pauses import pause_seconds, stretches
from sslspec.io.recordings.sweep_csv import SweepSorter
from sslspec.io.recordings.sweep_hops import Axis, frequency_axis
from sslspec.io.recordings.sweep_lines import LAYOUT, parse_block
from sslspec.io.recordings.sweep_rows import HopBlock
from sslspec.io.text import MAX_LINE_BYTES

_TIMES_KEPT = 64  # to tell the usual step from a pause
_MOST_LINES_WITHOUT_A_HOP = 60


class _Sweep(NamedTuple):
    time: float
    offset: int  # of its first line, in bytes of the source


class SweepDecoder:
    """A sweep is complete once it has every hop of the one before, or else when the next begins."""

    bytes_per_second = 0.0  # not known

    def __init__(self, path: Path, options: ReadOptions, offset: int = 0, first_row: int = 0) -> None:
        self.stall_seconds = math.inf  # until the step is known
        self._path, self._options, self._sorter = path, options, SweepSorter(path)
        self._rest, self._offset, self._first_row = b"", offset, first_row  # `_rest` starts at `_offset`
        self._given = 0  # rows given out
        self._sweeps: list[_Sweep] = []  # not yet given out
        self._lines: list[HopBlock] = []  # of those
        self._hops: frozenset[int] = frozenset()
        self._axis: Axis | None = None
        self._walls, self._times = np.zeros(0), np.zeros(0)  # of earlier sweeps, by the local clock and in UNIX time
        self._linear: bool | None = None

    def feed(self, chunk: Chunk) -> Iterator[Block | Gap]:
        self._rest += chunk.content
        size = self._rest.rfind(b"\n") + 1
        if len(self._rest) - size > MAX_LINE_BYTES:
            raise InputError(f"{self._path} has a line of more than {MAX_LINE_BYTES >> 20} MiB, which is the limit")
        return self._take(size, ended=False)

    def flush(self) -> Iterator[Block | Gap]:
        """The input has ended, perhaps within a sweep."""
        return self._take(len(self._rest), ended=True)

    def _take(self, size: int, *, ended: bool) -> Iterator[Block | Gap]:
        try:
            finished = self._rest.rfind(b"\n", 0, size) + 1
            if finished and not self._sort(finished, wait=not ended):
                return
            if size > finished:
                self._sort(size - finished, wait=False)
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"{self._path}: {error}") from None
        if ended and self._sorter.damaged and not self._sorter.lines and not self._first_row:
            raise self._no_sweep()
        if self._sweeps:
            yield from self._complete(ended)

    def _sort(self, size: int, *, wait: bool) -> bool:
        """False if it has to `wait`, as the first lines do until a hop repeats: only then is their order known."""
        lines = parse_block(self._rest[:size])
        if not self._sorter.lines:
            lows = lines.headers[0, np.isfinite(lines.headers).all(0) & (lines.counts > 0)]
            if not len(lows) and (not wait or len(lines.counts) > _MOST_LINES_WITHOUT_A_HOP) and not self._first_row:
                raise self._no_sweep()
            if wait and len(np.unique(lows)) == len(lows):
                return False
        found = self._sorter.sort(lines)
        if wait and self._sorter.damaged > self._sorter.lines + _MOST_LINES_WITHOUT_A_HOP:
            raise self._no_sweep()
        if found.dates:
            walls = np.concatenate([self._walls, midnights(found.dates) + found.seconds])
            times = from_wall_clock(walls, time_zone(self._options.timezone))[len(self._walls) :]
            set_back = np.flatnonzero(np.diff(walls) < 0)[-1:]  # kept, to tell autumn's repeated hour from the first
            self._walls = walls[np.unique([*set_back, *(set_back + 1), len(walls) - 1])]
            self._sweeps += map(_Sweep, times.tolist(), (self._offset + offset for offset in found.offsets))
        self._lines += found.blocks
        self._rest, self._offset = self._rest[size:], self._offset + size
        return True

    def _complete(self, ended: bool) -> Iterator[Block | Gap]:
        """Give out the complete sweeps, split wherever they pause or their hops change."""
        row, hop = (np.concatenate([getattr(lines, name) for lines in self._lines]) for name in ("row", "hop"))
        order = np.argsort(row, kind="stable")
        parts = np.split(hop[order], np.searchsorted(row[order], self._given + np.arange(len(self._sweeps))))
        used, hops = [], self._hops
        for part in parts[1:]:
            heard = frozenset(part.tolist())
            used.append(hops := hops | heard if hops & heard else heard)
        for index in reversed(range(len(used) - 1)):  # hops that the first sweeps lack were lost or cut off
            used[index] = used[index + 1] if used[index] < used[index + 1] else used[index]
        # Of hops that are new, nobody knows yet how many there will be.
        is_whole = len(parts[-1]) == len(used[-1]) and used[-1] == [self._hops, *used][-2]
        count = len(used) - (not ended and not is_whole)

        times = np.concatenate([self._times, [sweep.time for sweep in self._sweeps]])
        earlier, spans = len(self._times), stretches(times)
        row_seconds, pauses = spans[0][2], {start - earlier for start, _, _ in spans[1:]}
        changes = {index for index in range(1, count) if used[index] != used[index - 1]}
        ends = [sweep.offset for sweep in self._sweeps[1:]] + [self._offset]
        for start, stop in itertools.pairwise(sorted({0, count} | changes | {at for at in pauses if 0 < at < count})):
            if start in pauses and (resumed := times[earlier + start]) > (last := times[earlier + start - 1]):
                yield Gap("paused", str(self._path), last + (row_seconds or 0.0), resumed - last - (row_seconds or 0.0))
            continues = used[start] == self._hops and start not in pauses
            block_times = times[earlier + start : earlier + stop]
            yield self._block(used[start], block_times, row_seconds, continues, ends[stop - 1])
        self._sweeps, self._times = self._sweeps[count:], times[: earlier + count][-_TIMES_KEPT:]
        self._lines = [rest for lines in self._lines if len((rest := lines.of_rows(self._given, 2**31 - 1)).row)]
        self.stall_seconds = pause_seconds(row_seconds) if row_seconds else math.inf

    def _block(
        self, hops: frozenset[int], times: np.ndarray, row_seconds: float | None, continues: bool, end: int
    ) -> Block:
        if self._axis is None or hops != self._hops:
            self._hops, self._axis = hops, frequency_axis(self._sorter.hops.known, hops)
        power = np.full((len(times), len(self._axis.frequencies_hz)), np.nan, np.float32)
        for lines in self._lines:
            if len((own := lines.of_rows(self._given, self._given + len(times))).row):
                own.lay_into(power, self._given, self._axis)
        segment = dataclasses.replace(
            self._axis.segment(str(self._path), len(times), lambda start, stop: power[start:stop]),
            first_row=self._first_row + self._given,
            times=times.__getitem__,
            row_seconds=row_seconds,
            dated=True,
        )
        self._given += len(times)
        self._linear = holds_linear_power([segment]) if self._linear is None else self._linear
        return Block(calibrated_segment(segment, self._options, self._linear), continues, end)

    def _no_sweep(self) -> InputError:
        cause = self._sorter.hops.mismatch or f"its lines must be {LAYOUT}, as the sweeping tool writes them"
        return InputError(
            f"{self._path} is no sweep: {cause}; for IQ, give --config.data.format=cu8, cs8, cs16 or cf32"
        )
