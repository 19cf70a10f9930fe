"""How the noise of a recording is distributed, found without labels.

Signals only ever add power, so the lower half of every distribution is noise alone, and spreads are read from it.
"""

import dataclasses
import functools
import math

import numpy as np

from sslspec.activity.thresholds import THRESHOLDS
from sslspec.activity.units import LOG_PER_DB, ratio_of

RUN = 32  # rows and bins over which correlation is measured
_LEAST_SPREAD_DB = 0.05
_WIDEST_AVERAGE = 128  # bins; a flickering gain lifts any more than these alike


@dataclasses.dataclass(frozen=True, eq=False)
class NoiseStatistics:
    """The power of a pixel of noise, whose mean is 1."""

    spread: float  # its standard deviation
    gamma: bool  # whether it is a mean of few FFTs; if not, it is Gaussian in dB
    row_inflation: tuple[float, ...]  # the variance of a mean of 1, 2, 4 and more rows, over that of independent ones
    bin_inflation: tuple[float, ...]
    from_samples: bool = False
    flicker: float = 0.0  # the standard deviation of what lifts a whole row of IQ, such as impulses from a power supply

    @classmethod
    def of_hann_ffts(cls, average: int, flicker: float = 0.0) -> "NoiseStatistics":
        """From theory: the power in bins one apart correlates by 4/9, and two apart by 1/36."""
        inflation = tuple(1 + 8 / 9 * (1 - 1 / n) + max(1 - 2 / n, 0) / 18 for n in (2**octave for octave in range(8)))
        return cls(average**-0.5, True, (1.0,), inflation, from_samples=True, flicker=flicker)

    @functools.cached_property
    def least_contrast(self) -> float:
        """The least power over the floor that is no error of the floor, which noisier bins make larger."""
        return ratio_of(THRESHOLDS.least_contrast_db + 0.5 * min(self.spread, 1) ** 2) + 2 * self.flicker

    def looks(self, rows: int, bins: int) -> float:
        """How many independent FFT bins the mean over a box is worth: the shape of its gamma distribution."""
        bins = bins if self.from_samples else min(bins, _WIDEST_AVERAGE)
        variance = self.spread**2 * _at(self.row_inflation, rows) * _at(self.bin_inflation, bins) / bins
        return rows / (variance + self.flicker**2)

    def looks_per_row(self, bins: int) -> float:
        return self.looks(8, bins) / 8

    def looks_per_bin(self, rows: int) -> float:
        return self.looks(rows, 4) / 4

    def threshold(self, rows: int, bins: int, sigmas: float, floor_error_db: float = 0.0) -> float:
        """The mean over a box that noise passes as seldom as a Gaussian passes `sigmas` (Wilson and Hilferty)."""
        looks = 1 / (1 / self.looks(rows, bins) + (floor_error_db * (1 + min(self.spread, 1)) * LOG_PER_DB) ** 2)
        if self.gamma:
            return (1 - 1 / (9 * looks) + sigmas / (3 * looks**0.5)) ** 3
        variance = math.log1p(1 / looks)
        return math.exp(sigmas * variance**0.5 - variance / 2)


def _at(inflation: tuple[float, ...], count: int) -> float:
    return inflation[min(int(count - 1).bit_length(), len(inflation) - 1)]


def measure_noise(excess_db: np.ndarray, step_db: float) -> NoiseStatistics:
    """Measure the noise in patches (n, rows, bins) of dB that are NaN wherever they are not fit for it.

    `step_db` is the resolution of the stored values.
    """
    values = excess_db[np.isfinite(excess_db)]
    sample = values[:: len(values) // 20_000 | 1] if len(values) else np.zeros(1)
    lowest, low, quartile, median = np.quantile(sample, np.array([0.02, 0.16, 0.25, 0.5])).tolist()
    gamma = bool(median - low > 2 and quartile - lowest > 2.4 * (median - quartile))
    # On either scale noise is near Gaussian, and a small step is a share of the power.
    scaled = np.clip(excess_db - median, -300, 300) * LOG_PER_DB
    scaled = 3 * np.exp(scaled / 3) if gamma else scaled
    deviations = scaled - _centre(scaled)
    spread = max(_lower_spread(deviations), max(_LEAST_SPREAD_DB, step_db / 2) * LOG_PER_DB)
    scores = deviations / spread
    spread = spread if gamma else math.expm1(min(spread, 3.0) ** 2) ** 0.5
    return NoiseStatistics(spread, gamma, _inflation(scores), _inflation(scores.swapaxes(1, 2)))


def resolution_db(power_db: np.ndarray) -> float:
    """The step between stored values, such as the whole dB of some sensors; near zero for floats."""
    steps = np.diff(np.unique(power_db[np.isfinite(power_db)]))
    # A few distinct levels may be signals on a floor without noise.
    return min(float(steps.min()), 2.0) if len(steps) else 0.0


def _centre(tiles: np.ndarray) -> float:
    """The mean of the noise: that of the runs of 16 bins whose means are not outliers."""
    runs = tiles.reshape(-1, 16)
    known = np.isfinite(runs)
    counts = known.sum(axis=1)
    means = np.where(known, runs, 0).sum(axis=1)[counts > 0] / counts[counts > 0]
    if not len(means):
        return 1.0
    centre = float(np.median(means))
    for _ in range(3):
        near = means[np.abs(means - centre) <= 2.5 * _lower_spread(means - centre)]
        centre = float(near.mean()) if len(near) else centre
    return centre


def _lower_spread(deviations: np.ndarray) -> float:
    """A Gaussian's standard deviation from its lower half, with the deepest tenth of that capped against dropouts."""
    depths = -np.extract(deviations <= 0, deviations)  # unlike indexing by a mask, it does not branch on each value
    if not len(depths):
        return 0.0
    depths = depths[:: len(depths) // 20_000 | 1]
    capped = np.minimum(depths, np.partition(depths, len(depths) * 9 // 10)[len(depths) * 9 // 10])
    return float(np.sqrt(np.mean(capped**2))) / 0.912  # what the cap leaves of a Gaussian's


def _inflation(scores: np.ndarray) -> tuple[float, ...]:
    """Noise that correlates along axis 1 (windows, overlap, a flickering gain) averages out more slowly."""
    counts = np.isfinite(scores).astype(np.float32)
    sums, inflation = np.nan_to_num(scores), [1.0]
    while sums.shape[1] > 1:
        sums, counts = sums[:, ::2] + sums[:, 1::2], counts[:, ::2] + counts[:, 1::2]
        measured = _lower_spread(sums[counts > 0] / np.sqrt(counts[counts > 0])) ** 2
        inflation.append(float(np.clip(measured, inflation[-1], 2 * inflation[-1])))
    return tuple(inflation)
