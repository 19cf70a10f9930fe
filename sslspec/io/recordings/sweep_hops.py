"""The hops of a sweeping receiver: which bins each holds, where a sweep ends, and the frequency axis of a sweep."""

import collections
import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sslspec.errors import InputError
from sslspec.io.numbers import parse_number
from sslspec.io.recordings.options import check_size
from sslspec.io.recordings.sweep_lines import FIRST_VALUE, HIGH, LOW, STEP, Lines

MAX_HOPS = 1 << 15  # rtl_power makes at most 3,000
_STEP_ROUNDING_HZ = 0.005  # the tools print two decimals
_MOST_EXTRA_VALUES = 3  # rtl_power's duplicate, and up to two bins more than its header says when it crops
_LINES_CONSULTED, _VALUES_CONSULTED = 25, 8


@dataclasses.dataclass(frozen=True)
class Hop:
    low_hz: float
    high_hz: float
    step_hz: float
    values: int  # on a whole line
    bins: int  # without rtl_power's duplicate

    def frequencies_hz(self) -> np.ndarray:
        """The bins lie around the hop's middle as an FFT's do, which holds for all three tools, cropped or not."""
        exact = (self.high_hz - self.low_hz) / self.bins
        step = exact if abs(exact - self.step_hz) <= _STEP_ROUNDING_HZ else self.step_hz
        return (self.low_hz + self.high_hz) / 2 + (np.arange(self.bins) - self.bins // 2) * step


class Hops:
    """A file's hops, numbered in the order in which they turn up."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.known: list[Hop] = []
        self.mismatch = ""  # why a line's values did not fit its header
        self._numbers: dict[tuple[float, float, float], int] = {}
        self._widths: dict[tuple[int, float], tuple[int, int]] = {}
        self._bins = 0
        self._columns: dict[str, np.ndarray] = {}

    def column(self, name: str) -> np.ndarray:
        if len(self._columns.get(name, ())) < len(self.known):
            self._columns[name] = np.array([getattr(hop, name) for hop in self.known])
        return self._columns[name]

    def identify(self, lines: Lines) -> np.ndarray:
        """Each line's hop, or -1 for a line that is none."""
        headers = np.stack([lines.field(LOW), lines.field(HIGH), lines.field(STEP)])
        low, high, step = headers
        sound = np.flatnonzero(np.isfinite(headers).all(0) & (high >= low) & (step > 0) & (lines.fields > FIRST_VALUE))
        _, first, same_low = np.unique(low[sound], return_index=True, return_inverse=True)
        if len(first) > MAX_HOPS:
            raise self._too_many()
        hop = np.full(len(low), -1, np.int32)
        distinct = zip(sound[first].tolist(), map(tuple, headers[:, sound[first]].T.tolist()), strict=True)
        numbers = [self._numbers.get(header) or self._number(lines, headers, line) for line, header in distinct]
        hop[sound] = np.array(numbers, int)[same_low]
        like = sound[first][same_low]
        for line in sound[(high[sound] != high[like]) | (step[sound] != step[like])].tolist():
            hop[line] = self._number(lines, headers, line)
        return hop

    def _number(self, lines: Lines, headers: np.ndarray, line: int) -> int:
        low, high, step = header = tuple(headers[:, line].tolist())
        if header not in self._numbers:
            check_size(self.path, 0, min((high - low) / step, 2**62))
            shape = round((high - low) / step), step
            width = self._widths.get(shape) or self._width(lines, headers, line, *shape)
            if width is None:
                return -1
            self._widths[shape], self._numbers[header] = width, len(self.known)
            self.known.append(Hop(low, high, step, *width))
            self._bins += width[1]
            check_size(self.path, 0, self._bins)
            if len(self.known) > MAX_HOPS:
                raise self._too_many()
        return self._numbers[header]

    def _width(self, lines: Lines, headers: np.ndarray, line: int, implied: int, step: float) -> tuple[int, int] | None:
        """The values and the bins of such a hop, by a vote of its next few lines, since any one may be cut."""
        slack = int(implied * _STEP_ROUNDING_HZ / step + 0.5)
        low, high, steps = headers[:, line : line + _LINES_CONSULTED]
        votes: collections.Counter[tuple[int, int] | None] = collections.Counter()
        for other in line + np.flatnonzero((steps == step) & (np.abs(high - low - implied * step) <= step)):
            values = lines.line(other).rstrip(b", ").decode(errors="replace").split(",")[FIRST_VALUE:]
            if values and not _is_value(values[-1]):  # a column of the user's own remarks
                values.pop()
            repeats = len(values) > max(implied - slack, 1) and values[-1].strip() == values[-2].strip()
            if len(odd := [value for value in values[:_VALUES_CONSULTED] if not _is_value(value)]) > 1:
                self.mismatch = f"{odd[0].strip()[:40]!r} is not a power in dB"
                votes[None] += 1
            elif values and -slack <= len(values) - implied <= (_MOST_EXTRA_VALUES if repeats else 1) + slack:
                votes[len(values), len(values) - repeats] += 1
            else:
                self.mismatch = f"a line has {len(values)} values where its Hz low, high and step imply {implied}"
        return votes.most_common(1)[0][0] if votes else None

    def _too_many(self) -> InputError:
        return InputError(f"{self.path} has more than {MAX_HOPS:,} different hops, which is the limit")


def _is_value(text: str) -> bool:
    try:
        parse_number(text, ".")
    except ValueError:
        return False
    return True


class SweepFinder:
    """Finds the lines that start a sweep, a block at a time.

    A sweep ends when a hop repeats. If that were all, one lost first hop would shift every later sweep; so in a file
    whose hops rise, as they do but for hackrf_sweep's steps back by one, a sweep also ends where they start over.
    """

    def __init__(self, hops: Hops) -> None:
        self._hops = hops
        self._open = np.zeros(0, np.int32)  # the hops of the sweep that the last block ended in
        self._seen = np.zeros(MAX_HOPS, np.int64)
        self._restarts = 0

    def starts(self, new: np.ndarray) -> np.ndarray:
        """bool (lines,) from each line's hop."""
        carried, hop = len(self._open), np.concatenate([self._open, new])
        lows, steps = self._hops.column("low_hz"), self._hops.column("step_hz")
        low, width = lows[hop], (self._hops.column("high_hz") - lows)[hop]
        restart = np.concatenate([[False], (low[1:] < low[:-1] - 1.5 * width[1:]) | (low[1:] == lows.min())])
        restart[:carried] = False
        self._restarts += restart.sum()
        self._seen += np.bincount(new, minlength=MAX_HOPS)
        start = restart & (self._restarts <= 1.5 * (self._seen.max() - 1))
        start[1:] |= ~same_step(steps[hop[1:]], steps[hop[:-1]])
        start[0] = True

        order = np.argsort(hop.astype(np.uint16), kind="stable")
        previous = np.full(len(hop), -1)  # the last line before with the same hop
        previous[order[1:]] = np.where(hop[order[1:]] == hop[order[:-1]], order[:-1], -1)
        sweep_start = np.maximum.accumulate(np.where(start, np.arange(len(hop)), 0))
        added = 0
        for line in np.flatnonzero(previous >= sweep_start).tolist():
            if previous[line] >= added:
                start[line], added = True, line
        self._open = hop[np.flatnonzero(start)[-1] :]
        return start[carried:]


def same_step(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.abs(one - other) <= 1e-3 * other


@dataclasses.dataclass(frozen=True, eq=False)
class Axis:
    frequencies_hz: np.ndarray  # (bins,)
    step_hz: float
    first_bin: np.ndarray  # of each of the file's hops
    hop_starts: tuple[int, ...]
    centre_bins: tuple[int, ...]


def frequency_axis(hops: Sequence[Hop], used: frozenset[int]) -> Axis:
    """Lay the `used` hops side by side. Where they overlap they share bins, so that no frequency occurs twice."""
    axis = np.empty(sum(hops[number].bins for number in used))
    first_bin, size, centres = np.zeros(len(hops), np.int64), 0, set()
    for number in sorted(used, key=lambda number: hops[number].low_hz):
        hop, frequencies = hops[number], hops[number].frequencies_hz()
        first = first_bin[number] = int(np.searchsorted(axis[:size], frequencies[0] - hop.step_hz / 2))
        axis[size : first + hop.bins] = frequencies[size - first :]
        size = max(size, first + hop.bins)
        if hop.bins % 2 == 0:  # hackrf_sweep's hops, whose bins are odd in number, leave out the receiver's centre
            centres.add(first + hop.bins // 2)
    starts = sorted({int(first_bin[number]) for number in used})
    return Axis(axis[:size], hop.step_hz, first_bin, tuple(starts), tuple(sorted(centres)))
