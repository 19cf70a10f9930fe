"""Runs of IQ samples on disk, and the waterfall made from them."""

import dataclasses
import functools
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.errors import InputError
from sslspec.io.recording import Samples, Segment
from sslspec.io.text import file_errors
from sslspec.io.tiles import TILE

_ROW_SECONDS = 0.5e-3  # about one pulse of a remote control or a sensor, and so bins of about 2 kHz
_LARGEST_DEFAULT_FFT = 4096
_SAMPLES_PER_STEP = 1 << 17  # small enough to stay in the processor's cache
_LEAST_POWER = 1e-20

_log = logging.getLogger(__name__)

ReadValues = Callable[[int, Any, int], np.ndarray]  # (offset in bytes, dtype, count)


@dataclasses.dataclass(frozen=True)
class Encoding:
    """How samples are stored. Of several channels, the first is read."""

    component: np.dtype  # of I or of Q
    is_complex: bool = True
    channels: int = 1

    @property
    def sample_bytes(self) -> int:
        return self.component.itemsize * (1 + self.is_complex) * self.channels

    def decode(self, stored: np.ndarray) -> np.ndarray:
        """complex64 at full scale 1, from the stored components."""
        parts = 1 + self.is_complex
        values = stored.reshape(-1, self.channels * parts)[:, :parts].astype(np.float32, order="C", copy=False)
        if self.component.kind != "f":
            half = 2.0 ** (8 * self.component.itemsize - 1)
            if self.component.kind == "u":
                half -= 0.5
                values -= half
            values /= half
        return (values.view(np.complex64) if self.is_complex else values.astype(np.complex64))[:, 0]


@dataclasses.dataclass(frozen=True, eq=False)
class Capture:
    """Samples of one source that were taken without a pause at one tuning."""

    source: str
    read_values: ReadValues
    encoding: Encoding
    offset: int  # in bytes
    count: int
    rate_hz: float | None
    center_hz: float | None
    start_time: float | None = None  # UNIX seconds
    first_sample: int = 0  # within the source
    file: Path | None = None  # in which the samples lie at `offset`; None if they have to be unpacked

    def read(self, start: int, stop: int) -> np.ndarray:
        size, component = self.encoding.sample_bytes, self.encoding.component
        values = max(min(stop, self.count) - start, 0) * size // component.itemsize
        stored = self.read_values(self.offset + start * size, component, values)
        if len(stored) < values:
            raise InputError(f"{self.source} has become shorter since it was opened")
        return self.encoding.decode(stored)


def values_of(path: Path) -> ReadValues:
    """Opens the file for each read, so that a folder of any size holds none open."""

    def read(offset: int, dtype: Any, count: int) -> np.ndarray:
        with file_errors(path):
            return np.fromfile(path, dtype, count, offset=offset)

    return read


def whole_samples(path: Path, size: int, encoding: Encoding) -> int:
    count, rest = divmod(size, encoding.sample_bytes)
    if count < 1:
        raise InputError(f"{path} holds no samples")
    if rest:
        _log.warning("%s ends in the middle of a sample, which is left out", path)
    return count


def default_fft_size(captures: Sequence[Capture], average: int) -> int:
    """Rows of about half a millisecond, or shorter ones if a typical capture would not fill a tile."""
    rate_hz = np.median([capture.rate_hz for capture in captures if capture.rate_hz] or [0.0])
    size = min(2 ** round(np.log2(max(rate_hz * _ROW_SECONDS, TILE))), _LARGEST_DEFAULT_FFT)
    length = np.median([capture.count for capture in captures])
    while size > TILE and size * average * TILE > length:
        size //= 2
    return size if captures[0].encoding.is_complex else max(size, 2 * TILE)


def waterfall_segments(captures: Sequence[Capture], fft_size: int, average: int) -> list[Segment]:
    """One source's captures as segments. Samples after a capture's last whole row belong to no row."""
    per_row = fft_size * average
    usable = [capture for capture in captures if capture.count >= per_row]
    if not usable:
        longest = max(capture.count for capture in captures)
        raise InputError(f"{captures[0].source} has {longest} samples, too few for a row of {per_row}; lower fft_size")
    if len(usable) < len(captures):
        _log.warning("%s: %d captures shorter than a row are left out", usable[0].source, len(captures) - len(usable))
    first_rows = np.cumsum([0] + [capture.count // per_row for capture in usable]).tolist()
    return [_segment(capture, first, fft_size, average) for capture, first in zip(usable, first_rows, strict=False)]


def _segment(capture: Capture, first_row: int, fft_size: int, average: int) -> Segment:
    per_row, rate_hz, is_complex = fft_size * average, capture.rate_hz, capture.encoding.is_complex
    bins = fft_size if is_complex else fft_size // 2
    centre = fft_size // 2 if is_complex else 0
    segment = Segment(
        capture.source,
        capture.count // per_row,
        bins,
        functools.partial(_power_db, capture, fft_size, average),
        first_row,
        centre_bins=(centre,),
        samples=Samples(capture.read, capture.count, per_row, capture.first_sample, rate_hz, capture.center_hz),
    )
    if rate_hz is None:
        return segment
    center_hz = capture.center_hz if is_complex else capture.center_hz or 0.0
    start = capture.first_sample / rate_hz if capture.start_time is None else capture.start_time
    return dataclasses.replace(
        segment,
        frequencies_hz=None if center_hz is None else center_hz + (np.arange(bins) - centre) * rate_hz / fft_size,
        bin_width_hz=rate_hz / fft_size,
        times=lambda rows: start + rows * (per_row / rate_hz),
        row_seconds=per_row / rate_hz,
        dated=capture.start_time is not None,
    )


@functools.cache
def _window(fft_size: int, centred: bool) -> np.ndarray:
    """A Hann window under which a full-scale tone reads 0 dB. `centred` makes the FFT come out already shifted."""
    turns = np.arange(fft_size) / fft_size
    hann = np.sin(np.pi * turns) ** 2
    return (hann / hann.sum() * np.exp(2j * np.pi * turns * (fft_size // 2) * centred)).astype(np.complex64)


def _power_db(capture: Capture, fft_size: int, average: int, start: int, stop: int) -> np.ndarray:
    from scipy import fft

    per_row, is_complex = fft_size * average, capture.encoding.is_complex
    power_db = np.empty((stop - start, fft_size if is_complex else fft_size // 2), np.float32)
    step = max(1, _SAMPLES_PER_STEP // per_row)
    with np.errstate(invalid="ignore", over="ignore"):
        for row in range(start, stop, step):
            samples = capture.read(row * per_row, min(row + step, stop) * per_row).reshape(-1, average, fft_size)
            samples *= _window(fft_size, is_complex)
            power = np.square(np.abs(fft.fft(samples, overwrite_x=True)[..., : power_db.shape[1]]))
            power = power.mean(1) if average > 1 else power[:, 0]
            peak = power.max(1)
            power[(peak == 0) | ~np.isfinite(peak)] = np.nan  # a dropout filled with zeros is no measurement
            power_db[row - start :][:step] = 10 * np.log10(np.maximum(power, _LEAST_POWER))
    return power_db
