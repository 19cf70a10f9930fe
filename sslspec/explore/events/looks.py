"""A stream of rows as looks: a sweep each, or the mean of a fifth of a second of faster rows."""

import dataclasses
import datetime as dt
import math
import weakref
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sslspec.io.clock import time_zone
from sslspec.io.power import LOG_PER_DB, Power
from sslspec.io.recording import Segment

ANY_HOUR = -1
_LOOK_SECONDS = 0.2
_SLOW_ROW_SECONDS = 0.05
_UNTIMED_ROWS = 32
_MOST_LOOKS = 1 << 17  # 7 hours of IQ, or 15 days of sweeps of 10 s
_MOST_SLOW_ROWS = 4  # in a longer look a brief burst is lost, so the tracker must tell of it


@dataclasses.dataclass(frozen=True)
class Pace:
    """That of the recording that was learnt from. Faster rows are averaged down to it."""

    row_seconds: float
    slow: bool  # a look is one row or few, and so shows all that the tracker does, a window sooner
    look_seconds: float

    @classmethod
    def of(cls, segments: Sequence[Segment]) -> "Pace":
        """A very long recording gets longer looks, since learning a baseline holds something of each."""
        longest = max(segments, key=lambda segment: segment.rows)
        seconds = longest.row_seconds or _LOOK_SECONDS / _UNTIMED_ROWS
        slow = longest.samples is None and seconds >= _SLOW_ROW_SECONDS
        look_seconds = seconds if slow else _LOOK_SECONDS
        stretch = math.ceil(
            sum(one.rows * (one.row_seconds or seconds) for one in segments) / look_seconds / _MOST_LOOKS
        )
        return cls(seconds, slow and stretch <= _MOST_SLOW_ROWS, look_seconds * stretch)


class Look(NamedTuple):
    segment: Segment
    row: int  # its first, within the segment
    time: float  # NaN if the recording has none
    hour: int  # of the local day
    clock: float  # the seconds that had been watched at its end, pauses left out
    seconds: float
    power_db: np.ndarray  # (bins,) NaN where missing


class Spectra(NamedTuple):
    """The means of some rows, parted where a look ends."""

    rows: np.ndarray  # (n,)
    power_db: np.ndarray  # (n, bins)
    counts: np.ndarray  # (n, 1 or bins) of the values that were not missing


class Looks:
    """The result does not depend on how the rows are cut into blocks."""

    def __init__(self, pace: Pace, timezone: str) -> None:
        self.clock = 0.0  # at the end of the rows that were fed
        self._pace, self._zone = pace, time_zone(timezone)
        self._began: weakref.WeakKeyDictionary[Segment, float] = weakref.WeakKeyDictionary()
        self._segment: Segment | None = None
        self._held: list[tuple[np.ndarray, np.ndarray]] = []
        self._row = self._rows_fed = 0

    def clock_at(self, segment: Segment, row: float) -> float:
        return self._began[segment] + row * (segment.row_seconds or self._pace.row_seconds)

    def feed(self, segment: Segment, power: Power) -> list[Look]:
        """Take the next rows of a segment, or the first of another."""
        return self.take(segment, self.summarise(segment, self._rows_fed * (segment is self._segment), power))

    def summarise(self, segment: Segment, start: int, power: Power) -> Spectra:
        """Of the rows from `start` on. It changes nothing, so that any worker may call it."""
        per_look, rows = self._per_look(segment), len(power.values)
        starts = np.unique(np.arange(-(start % per_look), rows, per_look).clip(0))
        means, counts = power.means(starts)
        return Spectra(np.diff(starts, append=rows), means.db, counts)

    def take(self, segment: Segment, spectra: Spectra) -> list[Look]:
        """`feed`, for rows that have been summarised."""
        looks, per_look = [], self._per_look(segment)
        if segment is not self._segment:
            looks, self._segment, self._began[segment] = self.flush(), segment, self.clock
            self._row = self._rows_fed = 0
        for rows, power_db, count in zip(spectra.rows.tolist(), spectra.power_db, spectra.counts, strict=True):
            self._held.append((power_db, count))
            self._rows_fed += rows
            if self._rows_fed % per_look == 0:
                looks += self.flush()
        self.clock = self.clock_at(segment, self._rows_fed)
        return looks

    def flush(self) -> list[Look]:
        """End the look. The last few rows of a segment are too noisy for a spectrum, but count as time."""
        held, segment, row = self._held, self._segment, self._row
        if not held or segment is None:
            return []
        self._held, self._row, power_db = [], self._rows_fed, _mean_db(held)
        if 4 * (self._row - row) < self._per_look(segment):
            power_db = np.full_like(power_db, np.nan)
        time = float(segment.times(np.array([row]))[0]) if segment.times else np.nan
        hour = dt.datetime.fromtimestamp(time, self._zone).hour if segment.dated else ANY_HOUR
        clock = self.clock_at(segment, self._row)
        return [Look(segment, row, time, hour, clock, clock - self.clock_at(segment, row), power_db)]

    def _per_look(self, segment: Segment) -> int:
        return max(int(self._pace.look_seconds / (segment.row_seconds or self._pace.row_seconds) + 0.1), 1)


def _mean_db(parts: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Of spectra that are each the mean of so many rows."""
    if len(parts) == 1:
        return parts[0][0]
    total = sum(np.nan_to_num(np.exp(power_db.astype(float) * LOG_PER_DB)) * count for power_db, count in parts)
    count = sum(~np.isnan(power_db) * count for power_db, count in parts)
    with np.errstate(invalid="ignore"):
        return (np.log(total / count) / LOG_PER_DB).astype(np.float32)


def axis_of(segment: Segment) -> tuple[np.ndarray, float]:
    """The centres (bins,) of its bins and their width, in the unit of `Transmission.place`."""
    step = segment.bin_width_hz or 1.0
    return (np.arange(segment.bins) + 0.5) * step if segment.frequencies_hz is None else segment.frequencies_hz, step


class Regrid:
    """Moves a segment's spectra to the axis that was learnt. Power is conserved, so another resolution is a gain."""

    def __init__(self, segment: Segment, centres: np.ndarray, step: float) -> None:
        own, own_step = axis_of(segment)
        self.foreign = len(own) != len(centres) or bool(np.abs(own - centres).max() > step / 2)
        self.blur = max(own_step / step, 1.0)
        self._edges = np.maximum.accumulate((own[:, None] + np.array([-0.5, 0.5]) * own_step).ravel())
        self._wanted = np.stack([centres - step / 2, centres + step / 2])
        self._least = 0.5 * step / own_step
        self._spikes = np.clip(np.add.outer(np.array(segment.centre_bins, int), np.arange(-2, 3)), 0, len(own) - 1)
        self.covered = float((self._sums(np.ones(len(own))) >= self._least).mean())

    def __call__(self, power_db: np.ndarray) -> np.ndarray:
        if not self.foreign:
            return power_db
        known = np.isfinite(power_db)
        known[self._spikes] = False
        peak = power_db[known].max(initial=-np.inf)
        power = np.exp(np.where(known, power_db.astype(float) - peak, -np.inf) * LOG_PER_DB)
        count = self._sums(known)
        mean = np.maximum(self._sums(power), 1e-15) / np.where(count >= self._least, count, np.nan)
        return (peak + np.log(mean) / LOG_PER_DB).astype(np.float32)

    def _sums(self, values: np.ndarray) -> np.ndarray:
        total = np.repeat(np.append(0, np.cumsum(values)), 2)[1:-1]
        low, high = np.interp(self._wanted, self._edges, total)
        return high - low
