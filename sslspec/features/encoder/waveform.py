"""A transmission's samples, freed of noise, gain and tuning. Frequencies are in cycles a sample."""

import dataclasses
import functools

import numpy as np
from scipy import fft

TINY = np.float32(1e-12)
DENSITY_BINS = 128
FEWEST_SAMPLES = 64
# arctan(x) / x in powers of x², highest first, to 1e-5 rad (Abramowitz and Stegun, 4.4.47).
_ARCTAN = (0.0208351, -0.0851330, 0.1801410, -0.3302995, 0.9998660)
_SHARING = np.array([1, 2, 3, 4, 3, 2, 1]) / 4

type Tone = tuple[np.ndarray, np.ndarray]  # an instantaneous frequency (n,), and its weight


@dataclasses.dataclass(frozen=True, eq=False)
class Waveform:
    z: np.ndarray  # complex64 (n,), denoised, centred on 0 Hz, of power about 1 while it is on
    envelope: np.ndarray  # its magnitude
    density: np.ndarray  # (DENSITY_BINS,) as received, over the noise, with the signal's centre in the middle
    snr: float  # the signal's mean power over that of the noise which is left in `z`
    _tones: dict[tuple[int, int], Tone] = dataclasses.field(default_factory=dict)

    def excerpt(self, length: int) -> "Waveform":
        """The stretch of at most `length` samples that holds the most power."""
        step = length // 8
        if len(self.z) <= length:
            return self
        energy = np.square(rows_of(self.envelope, step)).sum(1)
        first = int(np.convolve(energy, np.ones(8), "valid").argmax()) * step
        z = _at_unit_level(self.z[first : first + length])
        return Waveform(z, np.abs(z), self.density, self.snr)

    def tone(self, lag: int, over: int) -> Tone:
        """The instantaneous frequency (n,) from the turn across `lag` samples, averaged `over` some; and its weight."""
        if (lag, over) not in self._tones:
            turn = moving_mean(self._turn if lag == 1 else lag_product(self.z, lag), over)
            self._tones[lag, over] = angle(turn) * np.float32(1 / (2 * np.pi * lag)), np.abs(turn).clip(0, 1)
        return self._tones[lag, over]

    @functools.cached_property
    def keying(self) -> tuple[np.ndarray, np.ndarray]:
        """The lengths of its marks and spaces."""
        return runs(moving_mean(self.envelope, 2) > 0.5)

    @functools.cached_property
    def _turn(self) -> np.ndarray:
        return lag_product(self.z, 1)


def clean(samples: np.ndarray, noise_power: float) -> Waveform:
    """Apply a Wiener filter, which follows the signal's own spectrum, so that a box's margins hardly matter."""
    peak = max(float(np.abs(samples).max(initial=0)), 1e-30)
    z = np.zeros(max(len(samples), FEWEST_SAMPLES), np.complex64)
    z[: len(samples)] = samples * (1 / peak)
    size = fft.next_fast_len(max(len(z) + 16, DENSITY_BINS))
    spectrum = fft.fft(z, size)
    edges = np.arange(DENSITY_BINS) * size // DENSITY_BINS
    counts = np.diff(edges, append=size)
    density = np.add.reduceat(power(spectrum), edges) / (counts * len(z)) + TINY
    # A signal that fills the band may have been taken for the floor.
    noise = np.clip(noise_power / peak**2, 1e-6 * density.mean(), max(density.mean() / 1.1, TINY))
    smooth = _blurred(density, int(12 / counts[0]))
    gain = np.maximum(1 - (1.1 + counts[0] ** -0.5) * noise / smooth, 0)
    gain = _blurred(gain, 1) + 0.02 * gain.max() + 1e-3
    centre = np.angle(np.sum(gain**2 * density * np.exp(2j * np.pi * (edges + counts / 2) / size))) / (2 * np.pi)
    spectrum *= np.repeat(gain, counts).astype(np.float32)
    z = _at_unit_level(fft.ifft(np.roll(spectrum, -round(centre * size)))[: len(z)])
    snr = np.sum(gain**2 * np.maximum(density / noise - 1, 0)) / np.sum(gain**2)
    around = np.roll(density / noise, DENSITY_BINS // 2 - round(centre * DENSITY_BINS))
    return Waveform(z, np.abs(z), around, float(snr))


def power(z: np.ndarray) -> np.ndarray:
    return np.square(np.abs(z))


def angle(z: np.ndarray) -> np.ndarray:
    """`np.angle` to 2e-5 rad, several times faster: NumPy vectorises its arctangent only with AVX-512."""
    x, y = z.real + np.float32(1e-37), z.imag.copy()  # so that 0 has the angle 0
    across, up = np.abs(x), np.abs(y)
    ratio = up - across
    ratio /= np.add(up, across, out=up)  # the tangent of the angle from the diagonal
    square = ratio * ratio
    series = _ARCTAN[0] * square
    for coefficient in _ARCTAN[1:-1]:
        series += coefficient
        series *= square
    series += _ARCTAN[-1]
    series *= ratio
    series -= np.pi / 4  # the angle from the vertical, negated
    series *= np.divide(x, across, out=x)
    series += np.pi / 2
    return np.copysign(series, y, out=series)


def lag_product(z: np.ndarray, lag: int) -> np.ndarray:
    """Each sample times the conjugate of that `lag` before it, circularly."""
    lag %= len(z)
    return z * np.concatenate([z[len(z) - lag :], z[: len(z) - lag]]).conj()


def rows_of(values: np.ndarray, length: int) -> np.ndarray:
    """(n // length, length); one shorter row if there are too few values."""
    length = min(length, len(values))
    return values[: len(values) // length * length].reshape(-1, length)


def moving_mean(values: np.ndarray, length: int) -> np.ndarray:
    """Centred and circular, over a power of two of samples. Doubling is several times faster than a running sum."""
    if length == 1:
        return values
    if length > len(values):
        return np.full_like(values, values.mean())
    padded, span = np.concatenate([values[len(values) - length // 2 :], values, values[: length // 2]]), 1
    while span < length:
        padded, span = padded[span:] + padded[:-span], 2 * span
    return padded[: len(values)] * (1 / length)


def soft_histogram(places: np.ndarray, weights: np.ndarray, bins: int) -> np.ndarray:
    """The root of each bin's share of the `weights`. A place, counted in bins, is shared by the two nearest."""
    fine = np.bincount((places * 4 + 0.5).clip(0, 4 * (bins - 1)).astype(np.intp), weights, 4 * bins - 3)
    return np.sqrt(np.convolve(fine, _SHARING)[3:-3:4] / (fine.sum() + TINY))


def weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return values @ weights / (weights.sum() + TINY)


def runs(on: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lengths of the marks, and of the spaces between them."""
    padded = np.concatenate([[False], on, [False]])
    edges = np.flatnonzero(padded[1:] != padded[:-1])
    lengths = edges[1:] - edges[:-1]
    return lengths[::2], lengths[1::2]


def spectrum_and_autocorrelation(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of real `values` (n,): the power from 0 to half the rate, and the lags from 0 to n - 1, which start at 1."""
    size = 2 * fft.next_fast_len(len(values), real=True)
    spectrum = power(fft.rfft(values, size))
    lagged = fft.irfft(spectrum, size)[: len(values)]
    return spectrum, lagged / (lagged[0] + TINY)


def pooled(values: np.ndarray, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the greatest of `values` between rising fractional `edges`; 0 where a bin lies beyond them."""
    places = (edges + 0.5).clip(0, len(values))
    first, widths = np.minimum(places.astype(int), len(values) - 1), places[1:] - places[:-1]
    whole = np.add.reduceat(values, first)[:-1] * (first[1:] > first[:-1])
    before = (places - first) * values[first]  # the part of the value that an edge cuts through
    greatest = np.maximum.reduceat(values, first)[:-1]
    return (whole + before[1:] - before[:-1]) / np.maximum(widths, 1e-9), greatest * (widths > 0)


def _at_unit_level(z: np.ndarray) -> np.ndarray:
    """Weighting by power makes the level that of the pulses, however long the gaps are."""
    energy = moving_mean(power(z), 2)
    return z * (weighted_mean(energy, energy) + TINY**2) ** -0.5


def _blurred(values: np.ndarray, reach: int) -> np.ndarray:
    wrapped = values.take(np.arange(-reach, len(values) + reach), mode="wrap")
    return np.convolve(wrapped, np.ones(2 * reach + 1) / (2 * reach + 1), "valid")
