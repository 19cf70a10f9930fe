"""What tells protocols of one modulation apart: their timing and widths, on one logarithmic axis in seconds.

A frequency lies on that axis at its period. A protocol sent twice as fast then only moves along it.
"""

import numpy as np
from scipy import fft

from sslspec.features.encoder.clock import Lines
from sslspec.features.encoder.waveform import (
    TINY,
    Waveform,
    pooled,
    power,
    runs,
    soft_histogram,
    spectrum_and_autocorrelation,
    weighted_mean,
)

BINS, BINS_AN_OCTAVE, CHANNELS = 168, 6, 14
ENVELOPE_SPECTRUM = 2  # which channel
_SHORTEST_S = 2.0**-24  # 60 ns; the axis ends at 16 s
_EDGES_S = _SHORTEST_S * 2 ** ((np.arange(BINS + 1) - 0.5) / BINS_AN_OCTAVE)


def rhythm_profile(wave: Waveform, lines: Lines, rate_hz: float) -> np.ndarray:
    """(BINS, CHANNELS), each of about unit size, and 0 at the scales that the samples do not reach."""
    count, lag_edges = len(wave.z), _EDGES_S * rate_hz
    reached = (lag_edges[1:] > 1) & (lag_edges[:-1] < count)

    def by_period(spectrum: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
        mean, greatest = pooled(spectrum, size / lag_edges[::-1])
        return mean[::-1] * size / lag_edges[1:], greatest[::-1]

    def shares(spectrum: np.ndarray, size: int) -> np.ndarray:
        mass = np.maximum(by_period(spectrum, size)[0], 0)
        return 3 * np.sqrt(mass / (mass.sum() + TINY))

    def widths(lengths: np.ndarray) -> np.ndarray:
        counts = np.bincount(lengths)  # noise makes thousands of short runs
        lengths = counts.nonzero()[0]
        return 2 * soft_histogram(place_of(lengths / rate_hz), lengths**0.75 * counts[lengths], BINS)

    level = wave.envelope.clip(0, 1) ** 2
    tone, weight = wave.tone(1, 4)
    tone = (tone - weighted_mean(tone, weight**2)) * weight**2
    channels: list[np.ndarray] = []
    for values in (level - level.mean(), tone):
        spectrum, lagged = spectrum_and_autocorrelation(values)
        mean, greatest = pooled(lagged, lag_edges)
        channels += [2 * mean, 2 * (greatest - mean), shares(spectrum, 2 * len(spectrum) - 2)]
    spectrum = power(fft.fft(wave.z, 2 * fft.next_fast_len(-(-count // 2))))
    half = len(spectrum) // 2
    channels += [
        shares(spectrum[:half] + spectrum[::-1][:half], 2 * half),
        pooled(np.abs(fft.rfft(spectrum)) / (spectrum.sum() + TINY), lag_edges)[0],
        by_period(lines.prominence_db.max(0), lines.size)[1] / 15,
        *map(widths, wave.keying),
        widths(np.concatenate(runs(tone > 0))),
        widths(np.array([count])),
        np.ones(BINS),
    ]
    return (np.stack(channels, axis=1) * reached[:, None]).astype(np.float32)


def place_of(seconds: np.ndarray | float) -> np.ndarray:
    """Where a time lies on the axis, in bins."""
    return BINS_AN_OCTAVE * np.log2(seconds / _SHORTEST_S)
