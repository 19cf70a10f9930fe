"""The noise floor of a waterfall.

The spectrum is found in two steps. Each bin's level in the quietest rows leaves out whatever comes and goes. What is
always on remains in it, and is then cut off across frequency, by its shape.
"""

import dataclasses

import numpy as np

from sslspec.activity.envelope import RIPPLE_DB, fill_gaps
from sslspec.activity.noise_statistics import RUN, NoiseStatistics, measure_noise, resolution_db
from sslspec.activity.spectrum_floor import centre_spike, floor_across_frequency
from sslspec.activity.units import LOG_PER_DB
from sslspec.io.recording import Segment

_SAMPLED_ROWS = 512
_SAMPLED_BINS = 128
_BINS_AT_ONCE = 4096
_PATCH_BINS, _PATCHES = 128, 24
_MOST_FLICKER = 0.5
_STOPBAND_DB = 10.0
_DYNAMIC_RANGE_DB = 120.0  # beneath the strongest bin lies only rounding, as in digital silence


@dataclasses.dataclass(frozen=True, eq=False)
class NoiseFloor:
    spectrum_db: np.ndarray  # (bins,) the shape of the noise; the gain of a window gives its mean power
    quiet_bins: np.ndarray  # bool (bins,): nothing is always on there
    spike_bins: np.ndarray  # indices of the bins in which the receiver's centre spike stands
    spike_top: np.ndarray  # for each of them, the power over the floor that the spike itself may reach
    noise: NoiseStatistics

    @classmethod
    def flat(cls, segment: Segment) -> "NoiseFloor":
        """For rows in which nothing was measured."""
        bins, none = segment.bins, np.zeros(0, int)
        return cls(np.zeros(bins, np.float32), np.ones(bins, bool), none, none, NoiseStatistics.of_hann_ffts(1))


def estimate_floor(power_db: np.ndarray, segment: Segment) -> NoiseFloor | None:
    """Estimate the floor from some rows (rows, bins) of `segment`; None if all their values are missing."""
    if np.isinf(power_db).any():
        power_db = np.where(np.isinf(power_db), np.float32(np.nan), power_db)
    peak = np.fmax.reduce(power_db, axis=1)
    if np.isnan(peak).all():
        return None
    level = _middle(power_db.take(_spread_over(power_db.shape[1], _SAMPLED_BINS // 2), 1))
    sounding = level > np.nanmax(peak) - _DYNAMIC_RANGE_DB
    quiet_rows = _quiet_rows(peak, np.where(sounding, level, np.nan))
    sampled = quiet_rows[_spread_over(len(quiet_rows), _SAMPLED_ROWS)]
    chunks = range(0, power_db.shape[1], _BINS_AT_ONCE)
    steady = np.concatenate([_middle(power_db[sampled, left : left + _BINS_AT_ONCE].T) for left in chunks])
    known, steady = np.isfinite(steady), fill_gaps(steady)
    steady = np.maximum(steady, steady.max() - _DYNAMIC_RANGE_DB)

    error = _random_error(steady)
    if len(sampled) > 4:  # signals side by side pass for noise across frequency, but not across time
        in_time = power_db[np.ix_(sampled, _spread_over(len(steady), 16))]
        error = min(error, 1.5 * _random_error(in_time.T.ravel()) / len(sampled) ** 0.5)

    spike = centre_spike(steady, error, segment)
    spectrum = np.minimum(floor_across_frequency(steady - spike, error, segment) + spike, steady + 4 * error + 0.1)
    height = np.where(known & (spike == 0), steady - spectrum, np.inf)
    quiet_bins = height <= max(RIPPLE_DB / 2 + 4 * error, np.quantile(height, 0.1, method="lower"))

    if segment.samples and not segment.samples.is_complex:  # a receiver's gain does not reach beyond its audio filter
        quiet_bins &= spectrum >= np.quantile(spectrum[quiet_bins], 0.9) - _STOPBAND_DB
    spike_bins = np.flatnonzero(spike)
    wander = power_db[np.ix_(sampled, spike_bins)] - spectrum[spike_bins]
    spike_top = np.exp(np.minimum(np.quantile(np.nan_to_num(wander), 0.95, axis=0) * 1.5 + 3, 100) * LOG_PER_DB)
    if samples := segment.samples:
        noise = NoiseStatistics.of_hann_ffts(max(1, samples.per_row // (segment.bins * (2 - samples.is_complex))))
        calm = np.flatnonzero(peak <= peak[quiet_rows].max() + 2)
        excess_db = power_db[calm[:_SAMPLED_ROWS]].compress(quiet_bins, 1) - np.float32(spectrum[quiet_bins])
        noise = dataclasses.replace(noise, flicker=_flicker(np.exp(excess_db * np.float32(LOG_PER_DB)), noise))
    else:
        patches = _noise_patches(power_db, spectrum, quiet_rows, np.flatnonzero(quiet_bins))
        noise = measure_noise(patches, resolution_db(power_db[quiet_rows[:16], :1024]))
    return NoiseFloor(spectrum.astype(np.float32), quiet_bins, spike_bins, spike_top, noise)


def _flicker(ratio: np.ndarray, noise: NoiseStatistics) -> float:
    """How much more the rows (n, bins) of noise differ from one to the next than theory has it."""
    steps = np.diff(np.log(ratio.mean(axis=1).astype(float) + 1e-300))
    steps = np.abs(steps[np.isfinite(steps)])
    if len(steps) < RUN:
        return 0.0
    variance = np.mean(np.minimum(steps, np.quantile(steps, 0.95)) ** 2) / 2  # the edges of a burst are few
    return float(min(np.sqrt(max(variance - 1.1 / noise.looks(1, ratio.shape[1]), 0)), _MOST_FLICKER))


def _noise_patches(power_db: np.ndarray, spectrum_db: np.ndarray, rows: np.ndarray, bins: np.ndarray) -> np.ndarray:
    """Patches of dB above the floor, spread over the quiet rows and bins, NaN where those run out."""
    down, across = -(-len(rows) // RUN), -(-len(bins) // _PATCH_BINS)
    patches = np.full((min(down * across, _PATCHES), RUN, _PATCH_BINS), np.nan, np.float32)
    for patch, place in zip(patches, _spread_over(down * across, len(patches)), strict=True):
        r, b = rows[place // across * RUN :][:RUN], bins[place % across * _PATCH_BINS :][:_PATCH_BINS]
        patch[: len(r), : len(b)] = power_db[np.ix_(r, b)] - spectrum_db[b]
    # Each patch has the gain of its own time.
    return patches - np.nan_to_num(_middle(patches[:, ::2, ::4].reshape(len(patches), -1)))[:, None, None]


def _spread_over(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _middle(values: np.ndarray) -> np.ndarray:
    """Each row's mean between its quartiles, NaN left out. Unlike a median it sees between the steps of whole dB."""
    ranked = np.sort(np.ascontiguousarray(values), axis=1)
    quarter = ranked.shape[1] // 4
    middle = ranked[:, quarter : ranked.shape[1] - quarter].mean(axis=1, dtype=np.float64)
    holed = np.flatnonzero(np.isnan(ranked[:, -1]))
    count, rank = np.isfinite(ranked[holed]).sum(axis=1, keepdims=True), np.arange(ranked.shape[1])
    inside = (rank >= count // 4) & (rank < count - count // 4)
    with np.errstate(invalid="ignore"):
        middle[holed] = np.where(inside, ranked[holed], 0).sum(axis=1) / inside.sum(axis=1)
    return middle


def _random_error(profile: np.ndarray) -> float:
    """The noise on a profile, from its second differences. Every second value is used, as neighbours correlate."""
    bends = np.abs(np.diff(profile[np.isfinite(profile)][::2], 2))
    return float(np.median(bends)) / (0.6745 * 6**0.5) if len(bends) else 0.0


def _quiet_rows(peak: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Rows whose strongest bin, and then whose general level, are near the lowest.

    The peak comes first because a receiver that clips shows less noise during a burst than between bursts.
    """
    rows = np.flatnonzero(np.isfinite(peak) & np.isfinite(level))
    if not len(rows):
        return np.arange(len(peak))
    for values, margin_db in ((peak, 4.0), (level, 2.5)):
        enough = np.sort(values[rows])[max(len(rows) // 25, min(len(rows) // 3, 6))]
        rows = rows[values[rows] <= enough + margin_db]
    return rows
