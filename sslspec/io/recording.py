"""A lazy waterfall with true times and frequencies, whatever file it came from."""

import dataclasses
import datetime
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.errors import InputError
from sslspec.io.captures import Capture
from sslspec.io.clock import time_zone
from sslspec.io.levels import is_linear, to_db
from sslspec.io.power import Power

_VALUES_PER_READ = 1 << 20


@dataclasses.dataclass(frozen=True, eq=False)
class Samples:
    """The IQ samples behind a segment. Row `r` of the segment is made of samples `r * per_row` onwards."""

    read: Callable[[int, int], np.ndarray]  # (start, stop) within the segment -> a new complex64 array, full scale 1
    count: int
    per_row: int
    first_sample: int = 0  # within the source
    rate_hz: float | None = None
    center_hz: float | None = None
    full_scale: float | None = None  # the size of I or Q at which the receiver clips; None for float samples
    is_complex: bool = True  # if not, Q is 0 and the band runs from `center_hz`, or 0 Hz, to half the rate above it


@dataclasses.dataclass(frozen=True)
class InDecibels:
    """The `read` of a segment whose rows are computed as linear power."""

    power: Callable[[int, int], Power]

    def __call__(self, start: int, stop: int) -> np.ndarray:
        return self.power(start, stop).db


@dataclasses.dataclass(frozen=True, eq=False)
class Segment:
    """Rows of one source that follow one another without a pause, on one frequency axis."""

    source: str
    rows: int
    bins: int
    read: Callable[[int, int], np.ndarray]  # (start, stop) within the segment -> float32 dB (n, bins), NaN if missing
    first_row: int = 0  # within the source
    frequencies_hz: np.ndarray | None = None  # (bins,) rising centres
    bin_width_hz: float | None = None
    times: Callable[[np.ndarray], np.ndarray] | None = None  # rows within the segment -> float64 seconds at their start
    row_seconds: float | None = None
    dated: bool = False  # whether times count from 1970 UTC, and not from the start of the source
    hop_starts: tuple[int, ...] = (0,)  # the first bin of each tuning of the receiver
    centre_bins: tuple[int, ...] = ()  # where the receiver's own centre spike may lie
    samples: Samples | None = None

    def read_power(self, start: int, stop: int) -> Power:
        """The rows that `read` gives."""
        return self.read.power(start, stop) if isinstance(self.read, InDecibels) else Power.of(self.read(start, stop))


class LazyPower:
    """The rows of all segments as one read-only float32 array (rows, bins). Only the rows asked for are read."""

    ndim = 2
    dtype = np.dtype(np.float32)

    def __init__(self, segments: tuple[Segment, ...]) -> None:
        self._segments = segments
        self._starts = np.cumsum([0] + [segment.rows for segment in segments])
        self.shape = int(self._starts[-1]), max(segment.bins for segment in segments)
        self.size = self.shape[0] * self.shape[1]

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"LazyPower(shape={self.shape})"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def __getitem__(self, key: Any) -> np.ndarray:
        rows, *bins = key if isinstance(key, tuple) else (key,)
        rows = slice(None) if rows is Ellipsis else rows
        if isinstance(rows, slice):
            wanted = np.arange(*rows.indices(len(self)))
            return self._rows(wanted[:: np.sign(rows.step or 1)])[:: np.sign(rows.step or 1), *bins]
        rows = np.asarray(rows)
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        if rows.size and not -len(self) <= rows.min() <= rows.max() < len(self):
            raise IndexError(f"the recording has {len(self)} rows")
        wanted, order = np.unique(rows % len(self), return_inverse=True)
        return self._rows(wanted)[order.reshape(rows.shape), *bins]

    def _rows(self, wanted: np.ndarray) -> np.ndarray:
        """Read rising rows, a bounded stretch at a time."""
        power = np.empty((len(wanted), self.shape[1]), np.float32)
        done = 0
        while done < len(wanted):
            index = np.searchsorted(self._starts, wanted[done], "right") - 1
            segment, first = self._segments[index], self._starts[index]
            end = min(first + segment.rows, wanted[done] + max(1, _VALUES_PER_READ // segment.bins))
            rows = wanted[done : np.searchsorted(wanted, end)] - first
            stretch = segment.read(int(rows[0]), int(rows[-1]) + 1)
            power[done : done + len(rows), : segment.bins] = (
                stretch if len(stretch) == len(rows) else stretch[rows - rows[0]]
            )
            power[done : done + len(rows), segment.bins :] = np.nan
            done += len(rows)
        return power


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """A waterfall that is read when its rows are asked for. `load_recording` and `from_array` make one.

    Attributes:
        segments: Its stretches of rows. A new file, a pause or a retuning starts a new one.
        format: The name of the files' format.
        timezone: The zone in which dated times are shown.
        fft_size: For IQ, the samples in an FFT.
        files: Every file that it is read from.

    Example:
        >>> import numpy as np, sslspec
        >>> recording = sslspec.Recording.from_array(np.full((300, 64), -90.0))
        >>> recording.power_db[:10, 32:].shape, recording.times
        ((10, 32), None)
    """

    segments: tuple[Segment, ...]
    format: str
    digest: Callable[[], str]
    timezone: str = "UTC"
    fft_size: int | None = None
    files: tuple[Path, ...] = ()
    captures: tuple[Capture, ...] = ()  # where the samples of IQ files lie

    def __repr__(self) -> str:
        return f"Recording({self.format}, shape={self.power_db.shape}, segments={len(self.segments)})"

    @functools.cached_property
    def power_db(self) -> LazyPower:
        """(rows, bins) in dB, NaN where missing. Segments follow one another; a narrower one is filled with NaN."""
        return LazyPower(self.segments)

    @functools.cached_property
    def times(self) -> np.ndarray | None:
        """(rows,) seconds at each row's start, from 1970 UTC if the file is dated, else from the file's start.

        NaN for a file that gives no times, and None if none does.
        """
        if all(segment.times is None for segment in self.segments):
            return None
        return np.concatenate(
            [s.times(np.arange(s.rows)) if s.times else np.full(s.rows, np.nan) for s in self.segments]
        )

    @functools.cached_property
    def frequencies_hz(self) -> np.ndarray | None:
        """(bins,) centres in Hz, or (rows, bins) if the tuning changes. None if no file gives them."""
        if all(segment.frequencies_hz is None for segment in self.segments):
            return None
        axes = np.full((len(self.segments), self.power_db.shape[1]), np.nan)
        for axis, segment in zip(axes, self.segments, strict=True):
            axis[: segment.bins] = np.nan if segment.frequencies_hz is None else segment.frequencies_hz
        if (axes == axes[0]).all():
            return axes[0]
        return np.repeat(axes, [segment.rows for segment in self.segments], axis=0)

    @property
    def zone(self) -> datetime.tzinfo:
        return time_zone(self.timezone)

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes with the content and with every setting that was used to read it."""
        return self.digest()

    @classmethod
    def from_array(cls, power_db: np.ndarray, source: str = "array") -> "Recording":
        """Wrap a waterfall of shape (rows, bins), in dB or as linear power. `source` names it in tables."""
        power = np.ascontiguousarray(power_db, np.float32)
        if power.ndim != 2 or not power.size:
            raise InputError(f"a waterfall has the shape (rows, bins), not {power.shape}")
        power = to_db(power) if is_linear(power[:: max(1, power.size // _VALUES_PER_READ)]) else power
        segment = Segment(source, power.shape[0], power.shape[1], read=lambda start, stop: power[start:stop])
        return cls((segment,), "array", lambda: hashlib.sha256(power.data).hexdigest()[:20] + str(power.shape[1]))
