"""A lazy waterfall with true times and frequencies, whatever file it came from."""

import dataclasses
import functools
from collections.abc import Callable

import numpy as np

from sslspec.errors import InputError


@dataclasses.dataclass(frozen=True, eq=False)
class Samples:
    """The IQ samples behind a segment. Row `r` of the segment is made of samples `r * per_row` onwards."""

    read: Callable[[int, int], np.ndarray]  # (start, stop) within the segment -> complex64, full scale 1
    count: int
    per_row: int
    first_sample: int = 0  # within the source
    rate_hz: float | None = None
    center_hz: float | None = None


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


@dataclasses.dataclass(frozen=True, eq=False)
class Recording:
    """One or more files as segments. A new file, a pause or a retuning starts a new segment."""

    segments: tuple[Segment, ...]
    format: str
    digest: Callable[[], str]
    timezone: str = "UTC"  # in which dated times are shown

    @functools.cached_property
    def fingerprint(self) -> str:
        """Changes with the content and with every setting that was used to read it."""
        return self.digest()

    @classmethod
    def from_array(cls, power_db: np.ndarray, source: str = "array") -> "Recording":
        """Wrap a waterfall in dB of shape (rows, bins)."""
        import hashlib

        power = np.ascontiguousarray(power_db, np.float32)
        if power.ndim != 2 or not power.size:
            raise InputError(f"a waterfall has the shape (rows, bins), not {power.shape}")
        segment = Segment(source, *power.shape, read=lambda start, stop: power[start:stop])
        return cls((segment,), "array", lambda: hashlib.sha256(power.data).hexdigest()[:20] + str(power.shape[1]))
