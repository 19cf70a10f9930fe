"""A stream of rows as looks: a sweep each, or the mean of a fifth of a second of faster rows."""

import dataclasses
import datetime as dt
import weakref
from typing import NamedTuple

import numpy as np

from sslspec.activity.units import LOG_PER_DB
from sslspec.io.clock import time_zone
from sslspec.io.recording import Segment

ANY_HOUR = -1
_LOOK_SECONDS = 0.2
_SLOW_ROW_SECONDS = 0.05
_UNTIMED_ROWS = 32


@dataclasses.dataclass(frozen=True)
class Pace:
    """That of the recording that was learnt from. Faster rows are averaged down to it."""

    row_seconds: float
    slow: bool  # each row is a look, and so looks show all that the tracker does, a window sooner

    @classmethod
    def of(cls, segment: Segment) -> "Pace":
        seconds = segment.row_seconds or _LOOK_SECONDS / _UNTIMED_ROWS
        return cls(seconds, segment.samples is None and seconds >= _SLOW_ROW_SECONDS)

    @property
    def look_seconds(self) -> float:
        return self.row_seconds if self.slow else _LOOK_SECONDS


class Look(NamedTuple):
    segment: Segment
    row: int  # its first, within the segment
    time: float  # NaN if the recording has none
    hour: int  # of the local day
    clock: float  # the seconds that had been watched at its end, pauses left out
    seconds: float
    power_db: np.ndarray  # (bins,) NaN where missing


class Looks:
    """The result does not depend on how the rows are cut into blocks."""

    def __init__(self, pace: Pace, timezone: str) -> None:
        self.clock = 0.0  # at the end of the rows that were fed
        self._pace, self._zone = pace, time_zone(timezone)
        self._began: weakref.WeakKeyDictionary[Segment, float] = weakref.WeakKeyDictionary()
        self._segment: Segment | None = None
        self._held: list[np.ndarray] = []
        self._row = self._rows_fed = self._per_look = 0

    def clock_at(self, segment: Segment, row: float) -> float:
        return self._began[segment] + row * (segment.row_seconds or self._pace.row_seconds)

    def feed(self, segment: Segment, power_db: np.ndarray) -> list[Look]:
        """Take the next rows (rows, bins) of a segment, or the first of another."""
        looks = []
        if segment is not self._segment:
            looks, self._segment, self._began[segment] = self.flush(), segment, self.clock
            self._row = self._rows_fed = 0
            self._per_look = max(
                int(self._pace.look_seconds / (segment.row_seconds or self._pace.row_seconds) + 0.1), 1
            )
        self._held.append(power_db)
        self._rows_fed += len(power_db)
        self.clock = self.clock_at(segment, self._rows_fed)
        if whole := (self._rows_fed - self._row) // self._per_look:
            rows = np.concatenate(self._held)
            *parts, rest = np.split(rows, (1 + np.arange(whole)) * self._per_look)
            looks, self._held = looks + [self._look(part) for part in parts], [rest]
        return looks

    def flush(self) -> list[Look]:
        """The segment has ended. Its last few rows are too noisy for a spectrum, but count as time."""
        held, self._held = self._held, []
        if self._rows_fed == self._row:
            return []
        rows = np.concatenate(held)
        return [self._look(rows if 4 * len(rows) >= self._per_look else np.full_like(rows, np.nan))]

    def _look(self, rows: np.ndarray) -> Look:
        segment, row = self._segment, self._row
        assert segment is not None
        self._row += len(rows)
        time = float(segment.times(np.array([row]))[0]) if segment.times else np.nan
        hour = dt.datetime.fromtimestamp(time, self._zone).hour if segment.dated else ANY_HOUR
        clock = self.clock_at(segment, self._row)
        return Look(segment, row, time, hour, clock, clock - self.clock_at(segment, row), _mean_db(rows))


def _mean_db(rows: np.ndarray) -> np.ndarray:
    if len(rows) == 1:
        return np.where(np.isfinite(rows[0]), rows[0], np.nan).astype(np.float32)
    peak = rows.max()
    count = len(rows)
    if not np.isfinite(peak):
        known = np.isfinite(rows)
        rows, count = np.where(known, rows, -np.inf), known.sum(0)
        peak = rows.max() if known.any() else 0.0
    with np.errstate(invalid="ignore", divide="ignore"):
        level = np.log(np.exp((rows - peak) * np.float32(LOG_PER_DB)).sum(0) / count) / LOG_PER_DB + peak
    return np.where(np.isfinite(level), level, np.nan).astype(np.float32)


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
