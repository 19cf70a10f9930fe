"""The noise floor of a waterfall: a spectrum, plus a level that drifts in time.

The spectrum is found in two steps. Each bin's level in the quietest rows leaves out whatever comes and goes. What is
always on remains in it, and is then cut off across frequency, by its shape.
"""

import dataclasses

import numpy as np
from scipy import ndimage

from sslspec.activity.envelope import RIPPLE_DB, fill_gaps, humps, lower_envelope, without_blocks
from sslspec.activity.spectrum_floor import centre_spike, floor_across_frequency
from sslspec.io.recording import Segment

_SAMPLED_ROWS = 512
_SAMPLED_BINS = 128
_BINS_AT_ONCE = 4096
_DRIFT_ROWS = 256  # a rise of the whole spectrum that lasts longer is drift, unless it is as high as _BLAST_DB
_BLAST_DB = 10.0


@dataclasses.dataclass(frozen=True, eq=False)
class NoiseFloor:
    """The typical level of noise at (row, bin) is `drift_db[row] + spectrum_db[bin]`."""

    spectrum_db: np.ndarray  # (bins,)
    drift_db: np.ndarray  # (rows,)
    quiet_rows: np.ndarray  # indices of rows without a strong burst
    quiet_bins: np.ndarray  # bool (bins,): nothing is always on there
    always_on_db: np.ndarray  # (bins,): how far above the floor something always is; 0 elsewhere
    spike_bins: np.ndarray  # indices of the bins in which the receiver's centre spike stands
    spike_top_db: np.ndarray  # for each of them, how far above the floor the spike itself may reach


def estimate_floor(power_db: np.ndarray, segment: Segment) -> NoiseFloor:
    """Estimate the floor of some rows (rows, bins) of `segment`, which are NaN where missing."""
    peak = np.fmax.reduce(power_db, axis=1)
    quiet_rows = _quiet_rows(peak, _middle(power_db.take(_spread_over(power_db.shape[1], _SAMPLED_BINS // 2), 1)))
    sampled = quiet_rows[_spread_over(len(quiet_rows), _SAMPLED_ROWS)]
    chunks = range(0, power_db.shape[1], _BINS_AT_ONCE)
    steady = np.concatenate([_middle(power_db[sampled, left : left + _BINS_AT_ONCE].T) for left in chunks])
    known, steady = np.isfinite(steady), fill_gaps(steady)

    error = _random_error(steady)
    if len(sampled) > 4:  # signals side by side pass for noise across frequency, but not across time
        in_time = power_db[np.ix_(sampled, _spread_over(len(steady), 16))]
        error = min(error, 1.5 * _random_error(in_time.T.ravel()) / len(sampled) ** 0.5)

    spike = centre_spike(steady, error, segment)
    spectrum = np.minimum(floor_across_frequency(steady - spike, error, segment) + spike, steady + 4 * error + 0.1)
    height = np.where(known & (spike == 0), steady - spectrum, np.inf)
    quiet_bins = height <= max(RIPPLE_DB / 2 + 4 * error, np.quantile(height, 0.1, method="lower"))
    height[np.isinf(height)] = 0
    carriers = height * humps(height, max(RIPPLE_DB * 2 / 3, 4 * error), RIPPLE_DB + 4 * error)

    columns = np.flatnonzero(quiet_bins)[_spread_over(int(quiet_bins.sum()), _SAMPLED_BINS)]
    level = _middle(power_db.take(columns, 1) - spectrum[columns].astype(np.float32))
    drift = _drift(level, peak, quiet_rows)

    spike_bins = np.flatnonzero(spike)
    wander = power_db[np.ix_(sampled, spike_bins)] - drift[sampled, None] - spectrum[spike_bins]
    spike_top = np.quantile(np.nan_to_num(wander), 0.95, axis=0) * 1.5 + 3
    return NoiseFloor(
        spectrum.astype(np.float32), drift.astype(np.float32), quiet_rows, quiet_bins, carriers, spike_bins, spike_top
    )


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
        enough = np.sort(values[rows])[max(len(rows) // 10, min(len(rows) // 3, 16))]
        rows = rows[values[rows] <= enough + margin_db]
    return rows


def _drift(level: np.ndarray, peak: np.ndarray, quiet_rows: np.ndarray) -> np.ndarray:
    """Follow the level of the rows through slow changes and steps, but not into bursts."""
    # A strong burst leaks into all bins, or through clipping lowers them. Its rows are left out where others are near.
    contrast = np.nan_to_num(peak - level)
    loud = contrast > np.median(contrast[quiet_rows]) + 6
    loud &= ndimage.uniform_filter1d((~loud).astype(float), 4 * _DRIFT_ROWS) > 0.05
    rows = np.flatnonzero(np.isfinite(level) & ~loud)
    drift = np.full(len(level), np.nan)
    if len(rows) >= _DRIFT_ROWS // 4:
        kept = level[rows]
        floor = lower_envelope(kept, max(_random_error(kept), 0.75), _DRIFT_ROWS)
        drift[rows] = without_blocks(floor, ndimage.grey_opening(floor, 2 * len(floor) + 1, mode="nearest"), _BLAST_DB)
    return fill_gaps(drift)
