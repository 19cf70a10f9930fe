"""The waterfall of IQ samples."""

import dataclasses
import functools
import logging
from collections.abc import Sequence

import numpy as np

from sslspec.errors import InputError
from sslspec.io.captures import Capture
from sslspec.io.power import Power, reference_for
from sslspec.io.recording import InDecibels, Samples, Segment
from sslspec.io.tiles import TILE

_ROW_SECONDS = 0.5e-3  # about one pulse of a remote control or a sensor, and so bins of about 2 kHz
_AUDIO_RATE_HZ, _AUDIO_BIN_HZ = 48e3, 6.0  # short-wave modes in a receiver's audio lie tens of hertz apart
_LARGEST_DEFAULT_FFT = 4096
_SAMPLES_PER_STEP = 1 << 17  # small enough to stay in the processor's cache
_LEAST_POWER = np.float32(1e-20)  # of a row's peak: an exact zero has no level in dB

_log = logging.getLogger(__name__)


def default_fft_size(captures: Sequence[Capture], average: int) -> int:
    """Rows of about half a millisecond, or shorter ones if a typical capture would not fill a tile.

    What is no wider than audio gets bins of about 6 Hz instead.
    """
    rate_hz = np.median([capture.rate_hz for capture in captures if capture.rate_hz] or [0.0])
    is_complex, size = (
        captures[0].encoding.is_complex,
        min(2 ** round(np.log2(max(rate_hz * _ROW_SECONDS, TILE))), _LARGEST_DEFAULT_FFT),
    )
    if 0 < rate_hz * (1 + is_complex) <= _AUDIO_RATE_HZ:
        size = max(2 ** round(np.log2(rate_hz / _AUDIO_BIN_HZ)), TILE)
    length = np.median([capture.count for capture in captures])
    while size > TILE and size * average * (TILE if is_complex else TILE // 2) > length:
        size //= 2
    return size if is_complex else max(size, 2 * TILE)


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
        InDecibels(functools.partial(_power, capture, fft_size, average)),
        first_row,
        centre_bins=(centre,),
        samples=Samples(
            capture.read,
            capture.count,
            per_row,
            capture.first_sample,
            rate_hz,
            capture.center_hz,
            capture.full_scale,
            is_complex,
        ),
    )
    if rate_hz is None:
        return segment
    center_hz = capture.center_hz if is_complex else capture.center_hz or 0.0
    start = (
        (capture.first_sample + capture.lost_samples) / rate_hz if capture.start_time is None else capture.start_time
    )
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


def _power(capture: Capture, fft_size: int, average: int, start: int, stop: int) -> Power:
    from scipy import fft

    per_row, is_complex = fft_size * average, capture.encoding.is_complex
    bins, step = fft_size if is_complex else fft_size // 2, max(1, _SAMPLES_PER_STEP // per_row)
    values = np.empty((stop - start, bins), np.float32)
    with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
        # First magnitudes, because float samples come at any scale and their squares can leave the range of float32.
        for row in range(start, stop, step):
            frames = capture.read(row * per_row, min(row + step, stop) * per_row).reshape(-1, average, fft_size)
            frames *= _window(fft_size, is_complex)
            spectra, rows = fft.fft(frames, overwrite_x=True)[..., :bins], values[row - start :][:step]
            if average == 1:
                np.abs(spectra[:, 0], out=rows)
            else:
                peak = (magnitude := np.abs(spectra)).max((1, 2))[:, None]
                rows[:] = np.sqrt(np.square(magnitude / peak[..., None]).mean(1)) * peak
        peak = values.max(1)
        if reference_db := reference_for(20 * np.log10(peak)):
            for part in (values, peak) * 2:  # in two steps, as the whole factor may not fit float32
                part *= np.float32(10 ** (-reference_db / 40))
        peak *= peak
        values *= values
        # A dropout filled with zeros is no measurement.
        values += np.where((peak > 0) & (peak < np.inf), peak * _LEAST_POWER, np.float32(np.nan))[:, None]
    return Power(values, reference_db)
