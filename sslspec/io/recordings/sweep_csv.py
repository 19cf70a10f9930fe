"""Sweep CSV from rtl_power, hackrf_sweep and soapy_power: a line per hop, and a row of the waterfall per sweep."""

import sys
from array import array
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sslspec.errors import InputError
from sslspec.io.clock import from_wall_clock, midnights, seconds_of_day, time_zone
from sslspec.io.recording import Segment
from sslspec.io.recordings.options import ReadOptions
from sslspec.io.recordings.sweep_hops import Hops
from sslspec.io.recordings.sweep_lines import FIRST_VALUE, LAYOUT, Lines, parse_lines
from sslspec.io.recordings.sweep_order import SweepFinder
from sslspec.io.recordings.sweep_rows import HopBlock, SweepRows
from sslspec.io.spool import Spool


def read_sweep_csv(path: Path, options: ReadOptions, spool: Spool) -> list[Segment]:
    sorter = SweepSorter(path)
    rows, dates, seconds, steps_hz = SweepRows(sorter.hops, spool), [], array("d"), array("d")
    try:
        for lines in parse_lines(path):
            found = sorter.sort(lines)
            dates += found.dates
            seconds.extend(found.seconds)
            steps_hz.extend(found.steps_hz)
            for block in found.blocks:
                rows.add(block)
        if not sorter.lines or sorter.damaged > sorter.lines:
            raise ValueError(sorter.hops.mismatch or f"it has too few whole lines of {LAYOUT}")
        if not rows.values:
            raise ValueError("no power value in it is a number")
        times = from_wall_clock(midnights(dates) + seconds, time_zone(options.timezone))
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    return rows.segments(np.asarray(steps_hz), times, sorter.damaged)


class Sorted(NamedTuple):
    """A block's hops. The other fields have an entry for each sweep that starts in it."""

    blocks: list[HopBlock]
    dates: list[str]
    seconds: list[float]  # of the day
    steps_hz: list[float]
    offsets: list[int]  # of its first line, in the block's text


class SweepSorter:
    """Gives each line of a file, a block at a time, its hop and its sweep."""

    def __init__(self, path: Path) -> None:
        self.hops = Hops(path)
        self.sweeps = self.lines = self.damaged = 0
        self._finder = SweepFinder(self.hops)

    def sort(self, lines: Lines) -> Sorted:
        """Raises ValueError for a time that cannot be read."""
        hop = self.hops.identify(lines)
        whole = self._whole(lines, hop)
        kept = np.flatnonzero(whole | (lines.unfinished & (hop >= 0)))
        self.damaged += sum(lines.line(line)[:1].isdigit() for line in np.flatnonzero(~whole).tolist())
        if not len(kept):
            return Sorted([], [], [], [], [])
        hop = hop[kept]
        starts = self._finder.starts(hop, lambda line: seconds_of_day(lines.stamps(kept[[line]])[0][1]))
        row = self.sweeps - 1 + np.cumsum(starts, dtype=np.int32)
        self.sweeps, self.lines = int(row[-1]) + 1, self.lines + len(kept)
        widths, blocks = self.hops.column("bins"), []
        for bins in np.unique(widths).tolist():
            if len(same := np.flatnonzero((widths == bins)[hop])):
                blocks.append(HopBlock(row[same], hop[same], lines.power(kept[same], bins)))
                if lines.unfinished:
                    blocks[-1].power[-1, _trusted_values(lines, bool(whole[-1])) :] = np.nan
        stamps = lines.stamps(kept[starts])
        return Sorted(
            blocks,
            [sys.intern(date) for date, _ in stamps],
            [seconds_of_day(time) for _, time in stamps],
            self.hops.column("step_hz")[hop[starts]].tolist(),
            lines.bounds[kept[starts]].tolist(),
        )

    def _whole(self, lines: Lines, hop: np.ndarray) -> np.ndarray:
        """Which lines have all their values, and after them nothing but empty fields."""
        if not self.hops.known:
            return hop >= 0
        extra = np.where(hop >= 0, lines.counts - self.hops.column("values")[hop], -1)
        whole, longer = extra >= 0, np.flatnonzero(extra > 0)
        whole[longer] = lines.end_empty(longer, extra[longer])
        return whole


def _trusted_values(lines: Lines, whole: bool) -> int:
    """How many values of a file's unfinished last line are not cut: -31.25 may have become -3."""
    *others, last = lines.line(len(lines.counts) - 1).split(b",")[FIRST_VALUE:]
    decimals = {len(value.partition(b".")[2]) for value in others if b"." in value}
    shortened = len(decimals) == 1 and len(last.partition(b".")[2]) < min(decimals)
    return len(others) + (whole and not shortened)
