"""The hops of a sweeping receiver: which bins each holds, and the frequency axis of a sweep."""

import collections
import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from sslspec.errors import InputError
from sslspec.io.numbers import is_word
from sslspec.io.recording import Segment
from sslspec.io.recordings.options import check_size
from sslspec.io.recordings.sweep_lines import FIRST_VALUE, Lines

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

    def number(self, hop: Hop) -> int:
        header = hop.low_hz, hop.high_hz, hop.step_hz
        if header not in self._numbers:
            self._numbers[header] = len(self.known)
            self.known.append(hop)
            self._bins += hop.bins
            check_size(self.path, 0, self._bins)
            if len(self.known) > MAX_HOPS:
                raise self._too_many()
        return self._numbers[header]

    def identify(self, lines: Lines) -> np.ndarray:
        """Each line's hop, or -1 for a line that is none."""
        hop = self._recognise(lines)
        low, high, step = headers = lines.headers[:, (new := np.flatnonzero(hop < 0))]
        new = new[np.isfinite(headers).all(0) & (high >= low) & (step > 0) & (lines.counts[new] > 0)]
        _, first = np.unique(lines.headers[0, new], return_index=True)
        if len(first) > MAX_HOPS:
            raise self._too_many()
        if len(first):
            for line in new[first].tolist():
                self._number_of(lines, line)
            hop = self._recognise(lines)
            for line in new[hop[new] < 0].tolist():  # several hops may start at one frequency
                hop[line] = self._number_of(lines, line)
        return hop

    def _recognise(self, lines: Lines) -> np.ndarray:
        """The latest known hop that starts where each line does, if the line is of that hop; else -1."""
        if not self.known:
            return np.full(len(lines.counts), -1, np.int32)
        (low, high, step), lows = lines.headers, self.column("low_hz")
        order = np.argsort(lows, kind="stable").astype(np.int32)
        hop = order[np.searchsorted(lows[order], low, "right") - 1]
        same = (lows[hop] == low) & (self.column("high_hz")[hop] == high) & (self.column("step_hz")[hop] == step)
        return np.where(same & (lines.counts > 0), hop, np.int32(-1))

    def _number_of(self, lines: Lines, line: int) -> int:
        low, high, step = header = tuple(lines.headers[:, line].tolist())
        if header in self._numbers:
            return self._numbers[header]
        check_size(self.path, 0, min((high - low) / step, 2**62))
        shape = round((high - low) / step), step
        if (width := self._widths.get(shape) or self._width(lines, line, *shape)) is None:
            return -1
        self._widths[shape] = width
        return self.number(Hop(low, high, step, *width))

    def _width(self, lines: Lines, line: int, implied: int, step: float) -> tuple[int, int] | None:
        """The values and the bins of such a hop, by a vote of its next few lines, since any one may be cut."""
        slack = int(implied * _STEP_ROUNDING_HZ / step + 0.5)
        low, high, steps = lines.headers[:, line : line + _LINES_CONSULTED]
        votes: collections.Counter[tuple[int, int] | None] = collections.Counter()
        for other in line + np.flatnonzero((steps == step) & (np.abs(high - low - implied * step) <= step)):
            values = lines.line(other).rstrip(b", ").decode(errors="replace").split(",")[FIRST_VALUE:]
            if values and is_word(values[-1]):  # a column of the user's own remarks
                values.pop()
            repeats = len(values) > max(implied - slack, 1) and values[-1].strip() == values[-2].strip()
            if len(odd := [value for value in values[:_VALUES_CONSULTED] if is_word(value)]) > 1:
                self.mismatch = f"{odd[0].strip()[:40]!r} is not a power in dB"
                votes[None] += 1
            elif values and -slack <= len(values) - implied <= (_MOST_EXTRA_VALUES if repeats else 1) + slack:
                votes[len(values), len(values) - repeats] += 1
            else:
                self.mismatch = f"a line has {len(values)} values where its Hz low, high and step imply {implied}"
        return votes.most_common(1)[0][0] if votes else None

    def _too_many(self) -> InputError:
        return InputError(f"{self.path} has more than {MAX_HOPS:,} different hops, which is the limit")


def same_step(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.abs(one - other) <= 1e-3 * other


@dataclasses.dataclass(frozen=True, eq=False)
class Axis:
    frequencies_hz: np.ndarray  # (bins,)
    step_hz: float
    first_bin: np.ndarray  # of each of the file's hops
    hop_starts: tuple[int, ...]
    centre_bins: tuple[int, ...]

    def segment(self, source: str, rows: int, read: Callable[[int, int], np.ndarray]) -> Segment:
        return Segment(
            source,
            rows,
            len(self.frequencies_hz),
            read,
            frequencies_hz=self.frequencies_hz,
            bin_width_hz=self.step_hz,
            hop_starts=self.hop_starts,
            centre_bins=self.centre_bins,
        )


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
