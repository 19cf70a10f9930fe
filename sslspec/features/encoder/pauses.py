"""How long the pauses of on-off keying are. The rare long ones frame its packets.

Sensors of different makes often share their pulses and differ only there, which the network has learnt to overlook.
"""

import numpy as np
from scipy import ndimage

from sslspec.features.encoder.rhythm import BINS, ENVELOPE_CORRELATION, place_of, seconds_at
from sslspec.features.encoder.waveform import runs, soft_histogram, weighted_mean

_CLEAR_LAG = 2  # samples, at which little of the autocorrelation is the noise's


def pause_profile(envelope: np.ndarray, rhythm: np.ndarray, rate_hz: float) -> np.ndarray:
    """(BINS,) of length 1, or 0 if it never pauses: the root of the share of its silence in pauses of each length."""
    smooth = ndimage.uniform_filter1d(envelope, min(_half_pulse(rhythm, rate_hz), len(envelope)))
    lengths = runs(smooth > _midway(smooth))[1]
    return soft_histogram(place_of(lengths / rate_hz), lengths, BINS).astype(np.float32)


def _half_pulse(rhythm: np.ndarray, rate_hz: float) -> int:
    """In samples: where the envelope's autocorrelation has halved. A mean over that keeps the pulses, but not noise."""
    first = int(np.clip(np.round(place_of(_CLEAR_LAG / rate_hz)), 0, BINS - 1))
    correlation = rhythm[first:, ENVELOPE_CORRELATION]
    return max(round(seconds_at(first + int(np.argmax(correlation < correlation[0] / 2))) * rate_hz), 1)


def _midway(envelope: np.ndarray) -> float:
    """Between the levels of the marks and of the spaces (Ridler and Calvard 1978)."""
    threshold = (envelope.mean() + weighted_mean(envelope, np.square(np.square(envelope)))) / 2
    for _ in range(3):
        on = (envelope > threshold).astype(np.float32)
        threshold = (weighted_mean(envelope, on) + weighted_mean(envelope, 1 - on)) / 2
    return float(threshold)
