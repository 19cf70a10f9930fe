"""Single signals as `static/classification/signal.js` draws them, for a person to judge them by."""

from typing import Any, NamedTuple

import numpy as np

from sslspec.io.signals import Signals
from sslspec.report.packing import pack_image
from sslspec.report.traces import pack_traces

SHORT_FRAME = 1024  # up to so many samples, I and Q tell more than a waterfall does
_MOST_CHANNELS = 8
_SHOWN_S, _FEWEST_SHOWN = 0.06, 16_384  # of a transmission, in seconds and samples
_SHOWN_FRAMES = 3
_FFT_SIZE = 64


class Excerpt(NamedTuple):
    values: np.ndarray  # complex (n,) for radio, and otherwise (channels, n)
    rate_hz: float | None = None
    center_hz: float | None = None


def excerpt_of(signals: Signals, rows: np.ndarray) -> Excerpt:
    """The first few rows in a row, or the start of the strongest transmission as it was recorded."""
    source = signals.sources[signals.source[rows[0]]]
    if signals.boxes is None or source.file is None:
        x = np.concatenate(signals.x[rows[:_SHOWN_FRAMES]], axis=1)
        return Excerpt(x[:_MOST_CHANNELS] if signals.kind == "series" else x[0] + 1j * x[1], source.rate_hz)
    row = rows[np.nan_to_num(signals.boxes["snr_db"][rows]).argmax()]
    start, longest = int(signals.index[row]), max(round(_SHOWN_S * (source.rate_hz or 0)), _FEWEST_SHOWN)
    capture = source.file.capture_at(start)
    samples = source.file.read(start, min(int(signals.boxes["samples"][row]), longest))
    return Excerpt(samples, capture.rate_hz, capture.center_hz)


def spectrogram_db(samples: np.ndarray, most_columns: int) -> np.ndarray:
    """(_FFT_SIZE, columns), with the highest frequency first."""
    power = spectra(samples[: len(samples) // _FFT_SIZE * _FFT_SIZE].reshape(-1, _FFT_SIZE))
    starts = np.unique(np.arange(most_columns) * len(power) // most_columns)
    return 10 * np.log10(np.add.reduceat(power, starts) / np.diff(starts, append=len(power))[:, None]).T[::-1]


def spectra(frames: np.ndarray) -> np.ndarray:
    """The power of frames (n, L) by frequency, the lowest first."""
    window = np.hanning(frames.shape[1] + 2)[1:-1]
    return np.abs(np.fft.fftshift(np.fft.fft(frames * window / window.sum()), axes=1)) ** 2 + 1e-30


def pack_signal(excerpt: Excerpt, points: int) -> dict[str, Any]:
    """With at most about `points` along its time."""
    values, rate_hz, center_hz = excerpt
    about = {"samples": values.shape[-1], "rate_hz": rate_hz, "center_hz": center_hz}
    if values.ndim == 2:
        step = -(-values.shape[1] // points)
        return about | {"channels": len(values), "step": step, "lines": pack_image(values[:, ::step])}
    if len(values) <= SHORT_FRAME:
        lines, spectrum = np.stack([values.real, values.imag]), 10 * np.log10(spectra(values[None]))
        return about | {"channels": 2, "step": 1, "lines": pack_image(lines), "spectrum": pack_image(spectrum)}
    picture = spectrogram_db(values, points // 8)
    packed = pack_image(np.maximum(picture, np.median(picture)))  # the noise's dips would take most of the room
    return about | {"bins": _FFT_SIZE, "spectrogram": packed, "traces": pack_traces(values, rate_hz, points)}
