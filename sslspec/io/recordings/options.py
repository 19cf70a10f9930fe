"""What the user may add to a file, and what no file may exceed."""

import dataclasses
import math
from pathlib import Path
from typing import Any

from sslspec.errors import InputError
from sslspec.io.clock import time_zone

MAX_BINS = 1 << 21  # 24 MHz to 1.7 GHz in steps of 1 kHz fits
MAX_VALUES = 1 << 38  # 40 times the clustering paper's 15 days
_MAX_SAMPLES_PER_ROW = 1 << 25
_MAX_OFFSET_DB, _MAX_PPM = 200, 10_000


@dataclasses.dataclass(frozen=True)
class ReadOptions:
    """As `load_recording` describes them."""

    fft_size: int | None = None
    average: int = 1
    sample_rate_hz: float | None = None
    center_hz: float | None = None
    timezone: str = ""
    format: str = ""
    level_offset_db: float = 0.0
    ppm: float = 0.0

    def __post_init__(self) -> None:
        most = _MAX_SAMPLES_PER_ROW // (self.fft_size or 4096)
        if self.fft_size is not None and not 2 <= self.fft_size <= MAX_BINS:
            raise InputError(f"fft_size must be from 2 to {MAX_BINS:,}, not {self.fft_size}")
        if not 1 <= self.average <= most:
            raise InputError(f"average must be from 1 to {most:,}, not {self.average}")
        if self.sample_rate_hz is not None and not 0 < self.sample_rate_hz < math.inf:
            raise InputError(f"sample_rate_hz must be above 0, not {self.sample_rate_hz}")
        if self.center_hz is not None and not math.isfinite(self.center_hz):
            raise InputError(f"center_hz must be a frequency in hertz, not {self.center_hz}")
        if not abs(self.level_offset_db) <= _MAX_OFFSET_DB:
            raise InputError(f"level_offset_db must be within ±{_MAX_OFFSET_DB}, not {self.level_offset_db}")
        if not abs(self.ppm) <= _MAX_PPM:
            raise InputError(f"ppm must be within ±{_MAX_PPM:,}, not {self.ppm}")
        time_zone(self.timezone)

    @property
    def clock_ratio(self) -> float:
        """True frequencies over those that the receiver states."""
        return 1 + self.ppm * 1e-6

    def for_fingerprint(self) -> dict[str, Any]:
        """Options that stored runs may lack count only when they are set, so that those runs still know their data."""
        optional = ("format", "level_offset_db", "ppm")
        return {key: value for key, value in dataclasses.asdict(self).items() if value or key not in optional}


class NoRecordingError(InputError):
    """A file is in no format of recordings, as opposed to being a broken one."""

    looks_like_signals = False


def holds_signals(path: Path) -> NoRecordingError:
    error = NoRecordingError(f"{path} holds a set of signals, not a recording; it is for --config=classify or sgssc")
    error.looks_like_signals = True
    return error


def check_size(path: Path, rows: int, bins: int) -> None:
    if bins > MAX_BINS:
        raise InputError(f"{path} has more than {MAX_BINS:,} bins a row, which is the limit; record with wider bins")
    if rows * bins > MAX_VALUES:
        raise InputError(f"{path} has more than {MAX_VALUES:,} values, which is the limit; split it")
