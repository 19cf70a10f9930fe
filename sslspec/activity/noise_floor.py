"""The noise floor of a waterfall: a spectrum, plus a level that drifts in time.

The spectrum is found in two steps. Each bin's level in the quietest rows leaves out whatever comes and goes. What is
always on remains in it, and is then cut off across frequency, by its shape.
"""

import dataclasses
import itertools

import numpy as np
from scipy import ndimage

from sslspec.activity.envelope import RIPPLE_DB, fill_gaps, lower_envelope, smoothed, without_blocks
from sslspec.io.recording import Segment

_SAMPLED_ROWS = 512
_SAMPLED_BINS = 128
_BINS_AT_ONCE = 4096
_DRIFT_ROWS = 256  # a rise of the whole spectrum that lasts longer is drift, unless it is as high as _BLAST_DB
_BLAST_DB = 10.0
_BLOCK_DB = 6.0  # a plateau over frequency that stands higher is a wide signal, not a change of gain
_WIDEST_SIGNAL_HZ = 50e6
_ROLL_OFF_SHARE = 1 / 8  # of a passband, at either edge
_PASSBAND_BINS = 64  # a hop with fewer bins is too short to have a floor of its own
_PATTERN_HOPS = 8
_SPIKE_REACH = 2  # bins to which the FFT's window spreads the centre spike


@dataclasses.dataclass(frozen=True, eq=False)
class NoiseFloor:
    """The typical level of noise at (row, bin) is `drift_db[row] + spectrum_db[bin]`."""

    spectrum_db: np.ndarray  # (bins,)
    drift_db: np.ndarray  # (rows,)
    quiet_rows: np.ndarray  # indices of rows without a strong burst
    quiet_bins: np.ndarray  # bool (bins,): nothing is always on there
    spike_bins: np.ndarray  # indices of the bins in which the receiver's centre spike stands
    spike_top_db: np.ndarray  # for each of them, how far above the floor the spike itself may reach


def estimate_floor(power_db: np.ndarray, segment: Segment) -> NoiseFloor:
    """Estimate the floor of some rows (rows, bins) of `segment`, which are NaN where missing."""
    peak = np.fmax.reduce(power_db, axis=1)
    quiet_rows = _quiet_rows(peak, _middle(power_db[:, _spread_over(power_db.shape[1], _SAMPLED_BINS)]))
    sampled = quiet_rows[_spread_over(len(quiet_rows), _SAMPLED_ROWS)]
    chunks = range(0, power_db.shape[1], _BINS_AT_ONCE)
    steady = np.concatenate([_middle(power_db[sampled, left : left + _BINS_AT_ONCE].T) for left in chunks])
    known, steady = np.isfinite(steady), fill_gaps(steady)

    spike = _centre_spike(steady, segment)
    spectrum = _floor_across_frequency(steady - spike, segment) + spike
    height = np.where(known & (spike == 0), steady - spectrum, np.inf)
    quiet_bins = height <= max(RIPPLE_DB + 2 * _random_error(height), np.quantile(height, 0.1, method="lower"))

    columns = np.flatnonzero(quiet_bins)[_spread_over(int(quiet_bins.sum()), _SAMPLED_BINS)]
    level = _middle(power_db[:, columns] - spectrum[columns].astype(np.float32))
    drift = _drift(level, peak, quiet_rows)

    spike_bins = np.flatnonzero(spike)
    wander = power_db[np.ix_(sampled, spike_bins)] - drift[sampled, None] - spectrum[spike_bins]
    spike_top = np.quantile(np.nan_to_num(wander), 0.95, axis=0) * 1.5 + 3
    return NoiseFloor(
        spectrum.astype(np.float32), drift.astype(np.float32), quiet_rows, quiet_bins, spike_bins, spike_top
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


def _centre_spike(steady: np.ndarray, segment: Segment) -> np.ndarray:
    """How far each bin at the centre of a tuning stands above its neighbours; zero elsewhere, and if it does not."""
    reach = _SPIKE_REACH if len(steady) >= _PASSBAND_BINS / 2 * len(segment.hop_starts) else 0
    near = np.zeros(len(steady), bool)
    near[list(segment.centre_bins)] = True
    near = ndimage.maximum_filter1d(near, 2 * reach + 1)
    if near.mean() > 1 / 3:
        return np.zeros(len(steady))
    height = steady - fill_gaps(np.where(near, np.nan, steady))
    return np.where(height > RIPPLE_DB / 3, height, 0)


def _floor_across_frequency(steady: np.ndarray, segment: Segment) -> np.ndarray:
    error = _random_error(steady)
    edges = [*segment.hop_starts, len(steady)]
    hop_bins = int(np.median(np.diff(edges)))
    window = len(steady) // 2
    if segment.bin_width_hz:
        window = min(window, max(15, int(_WIDEST_SIGNAL_HZ / segment.bin_width_hz)))
    if len(edges) == 2 and window == len(steady) // 2:
        return _passband_floor(steady, error)

    pattern = _hop_pattern(steady, edges, hop_bins)
    steady = steady - pattern
    error = min(error, _random_error(steady))
    if hop_bins < _PASSBAND_BINS or len(edges) == 2:
        return pattern + lower_envelope(steady, error, window)
    hops = [_passband_floor(steady[start:stop], error) for start, stop in itertools.pairwise(edges)]
    # A television or LTE channel fills whole hops, and shows only against the hops beside it.
    levels = np.array([np.median(hop) for hop in hops])
    baseline = ndimage.grey_opening(levels, max(3, window // hop_bins | 1) if len(hops) > _PATTERN_HOPS else 15)
    lowered = np.where(levels - baseline > _BLOCK_DB, baseline + RIPPLE_DB, np.inf)
    return pattern + np.minimum(np.concatenate(hops), np.repeat(lowered, np.diff(edges)))


def _hop_pattern(steady: np.ndarray, edges: list[int], hop_bins: int) -> np.ndarray:
    """The shape that the receiver's filter gives to every hop, if there are enough hops to tell it from signals."""
    pattern = np.zeros(len(steady))
    starts = np.array(edges[:-1])[np.diff(edges) == hop_bins]
    if len(starts) >= _PATTERN_HOPS:
        places = starts[:, None] + np.arange(hop_bins)
        shape = np.median(steady[places] - np.median(steady[places], axis=1, keepdims=True), axis=0)
        # Channels on a raster that divides the hop's width are in every hop too, but they are narrow.
        pattern[places] = lower_envelope(shape, 0.0, hop_bins // 8) if hop_bins >= _PASSBAND_BINS else shape
    return pattern


def _passband_floor(steady: np.ndarray, error_db: float) -> np.ndarray:
    """The floor of one tuning: a tilted dome with steep edges, and gentle ripples on it."""
    bins = len(steady)
    if bins < 8:
        return np.full(bins, steady.min())
    x = np.linspace(-1, 1, bins)
    margin = int(bins * _ROLL_OFF_SHARE)
    inner = np.arange(margin, bins - margin)
    inner = inner[_spread_over(len(inner), 256)]
    calm = smoothed(steady, error_db, bins // 16 + 1)
    dome = np.polyval(_fit_from_below(x[inner], calm[inner], 2), x)
    floor = dome + lower_envelope(steady - dome, error_db, bins // 3)
    # A signal that fills most of the passband looks like a dome, but has cliffs where a filter has none.
    stride = max(1, len(inner) // 12)
    if np.abs(calm[inner][stride:] - calm[inner][:-stride]).max() < _BLOCK_DB:
        return floor
    line = np.polyval(_fit_from_below(x[inner], calm[inner], 1), x)
    top = line + ndimage.grey_opening(calm - line, bins // 3 | 1)
    if (top - line).max() < _BLOCK_DB:
        return floor
    return np.where(without_blocks(top, line, _BLOCK_DB) < top, line, np.minimum(floor, top + RIPPLE_DB / 2))


def _fit_from_below(x: np.ndarray, y: np.ndarray, degree: int) -> np.ndarray:
    """The coefficients of the polynomial with about a tenth of the points below it, by reweighted least squares."""
    powers, weights = np.vander(x, degree + 1), np.ones(len(x))
    for _ in range(12):
        weighted = powers.T * weights
        coefficients = np.linalg.solve(weighted @ powers, weighted @ y)
        above = y - powers @ coefficients
        weights = np.where(above > 0, 0.1, 0.9) / np.maximum(np.abs(above), 0.1)
    return coefficients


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
