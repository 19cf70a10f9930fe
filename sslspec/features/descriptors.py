"""A transmission as one row of numbers: what any encoder of transmissions reads, before anything is learnt."""

import numpy as np
from scipy import fft

from sslspec.activity.channeliser import ASSUMED_RATE_HZ, Baseband
from sslspec.features.encoder.inputs import network_inputs
from sslspec.features.encoder.rhythm import BINS, CHANNELS
from sslspec.io.recording import Samples

_LONGEST_EXCERPT = 1 << 17
_SHORTEST_EXCERPT = 64
_NOISE_BANDS = 16


def descriptor(baseband: Baseband, duration_s: float) -> np.ndarray:
    """float32 (D,). `duration_s` is 0 where it is that of the recording, and so says nothing."""
    inputs = network_inputs(baseband.samples, baseband.rate_hz, baseband.noise_power)
    return np.concatenate([[duration_s], inputs.shape, inputs.rhythm.ravel()], dtype=np.float32)


def unpacked(descriptors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From (n, D): the durations (n,), and the network's inputs `shape` and `rhythm`."""
    shape, rhythm = np.split(descriptors[:, 1:], [-BINS * CHANNELS], axis=1)
    return descriptors[:, 0], shape, rhythm.reshape(-1, BINS, CHANNELS)


def tuned_excerpt(samples: Samples, start: int, stop: int, low_hz: float, high_hz: float) -> Baseband:
    """A baseband without the tracker. The edges count from the centre frequency; where NaN, the band is kept whole."""
    z = np.nan_to_num(samples.read(start, min(stop, start + _LONGEST_EXCERPT)), posinf=0, neginf=0)
    z = np.pad(z / max(np.abs(z).max(), 1e-38), (0, max(_SHORTEST_EXCERPT - len(z), 0)))
    rate_hz, spectrum = samples.rate_hz or ASSUMED_RATE_HZ, fft.fft(z, norm="ortho")
    noise = min(np.mean(np.abs(band) ** 2) for band in np.array_split(spectrum, _NOISE_BANDS))
    if not (samples.rate_hz and 0 < (width_hz := high_hz - low_hz) < rate_hz / 2):
        return Baseband(z, rate_hz, rate_hz, max(float(noise), 1e-12))
    kept = max(round(2 * width_hz / rate_hz * len(z)), _SHORTEST_EXCERPT)
    bins = fft.fftfreq(kept, 1 / kept).astype(int) + round((low_hz + high_hz) / 2 / rate_hz * len(z))
    tuned = fft.ifft(spectrum.take(bins, mode="wrap"), norm="ortho")
    return Baseband(tuned, rate_hz * kept / len(z), width_hz, max(float(noise), 1e-12))
