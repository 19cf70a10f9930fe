"""Tell the receiver's own shape from the signals that are always on, in one spectrum (bins,) in dB.

`error_db` is the random error of each value of the spectrum.
"""

import numpy as np
from scipy import ndimage

from sslspec.activity.envelope import RIPPLE_DB, fill_gaps, lower_envelope, smoothed, values_to_calm, without_blocks
from sslspec.io.recording import Segment

_BLOCK_DB = 6.0  # a plateau that stands higher is a wide signal, not a change of gain
_SWELL_DB = 4.0  # and so is a broad swell in a survey, not the antenna's response
_DOME_DB = 8.0  # how far a filter may sag between its middle and its roll-off
_WIDEST_SIGNAL_HZ = 50e6
_ROLL_OFF_SHARE = 1 / 8  # of a passband, at either edge
_PASSBAND_BINS = 64  # a hop with fewer bins is too short to have a floor of its own
_STEP_BINS = 8  # and one with fewer than these to have a level of its own
_PATTERN_HOPS = 8
_SPIKE_REACH = 2  # bins to which the FFT's window spreads the centre spike


def centre_spike(steady: np.ndarray, error_db: float, segment: Segment) -> np.ndarray:
    """How far each bin at the centre of a tuning stands above its neighbours; zero elsewhere, and if it does not."""
    bins, hops = len(steady), len(segment.hop_starts)
    # A bare matrix does not say where it was tuned, but that is nearly always the middle.
    centres = np.array(segment.centre_bins or ([bins // 2] if hops == 1 and bins >= _PASSBAND_BINS else []), int)
    spike = np.zeros(bins)
    if not len(centres) or (hops >= _PATTERN_HOPS and bins < hops * _PASSBAND_BINS):  # there it is part of the pattern
        return spike
    reach = _SPIKE_REACH if bins >= hops * _PASSBAND_BINS / 2 else 0
    near = np.clip(centres[:, None] + np.arange(-reach, reach + 1), 0, bins - 1)
    beside = steady.copy()
    beside[near] = np.nan
    height = (steady - fill_gaps(beside))[near]
    if hops >= 3:  # the spike is in every hop; what one hop has beyond that is a station
        usual = np.maximum(np.median(height, axis=0), 0)
        height = np.where(height > 2 * usual + _BLOCK_DB, usual, height)
    spike[near] = np.where(height > RIPPLE_DB / 3 + 2 * error_db, height, 0)
    return spike


def floor_across_frequency(steady: np.ndarray, error_db: float, segment: Segment) -> np.ndarray:
    """The floor under a spectrum of one tuning or of many."""
    if segment.samples and not segment.samples.is_complex:
        return _audio_floor(steady, error_db)
    edges = [*segment.hop_starts, len(steady)]
    hop_bins = int(np.median(np.diff(edges)))
    window = len(steady) // 2
    if segment.bin_width_hz:
        window = min(window, max(15, values_to_calm(error_db), int(_WIDEST_SIGNAL_HZ / segment.bin_width_hz)))
    if len(edges) == 2 and window == len(steady) // 2:
        return _passband_floor(steady, error_db)

    pattern = _hop_pattern(steady, edges, hop_bins)
    steady = steady - pattern
    if len(edges) > 2 and hop_bins >= (_PASSBAND_BINS if len(edges) > _PATTERN_HOPS else _PASSBAND_BINS // 4):
        hops = [
            lower_envelope(hop, error_db, hop_bins // 2) if pattern.any() else _passband_floor(hop, error_db)
            for hop in np.split(steady, edges[1:-1])
        ]
        levels = [np.median(hop) for hop in hops]
        floor = np.concatenate(hops)
        baseline = np.repeat(ndimage.grey_opening(levels, max(5, window // hop_bins | 1)), np.diff(edges))
        # A television or LTE channel fills whole hops, and shows only against the hops beside it.
        return pattern + np.where(floor - baseline > _BLOCK_DB, baseline + RIPPLE_DB, floor)

    baseline = lower_envelope(steady, error_db, window)
    close = lower_envelope(steady, error_db, min(window, max(9, window // 5, values_to_calm(error_db))))
    floor = without_blocks(close, baseline, _SWELL_DB)
    if len(edges) > 2 and hop_bins >= _STEP_BINS:  # each hop may have a gain of its own
        lowest = np.repeat(np.minimum.reduceat(steady, edges[:-1]), np.diff(edges))
        floor = np.maximum(floor, np.where(lowest - baseline > _BLOCK_DB, baseline, lowest))
    return pattern + floor


def _audio_floor(steady: np.ndarray, error_db: float) -> np.ndarray:
    """A receiver's audio has passed a filter of any width, so only what is far narrower than the span is a signal."""
    return lower_envelope(steady, error_db, len(steady) // 12)


def _hop_pattern(steady: np.ndarray, edges: list[int], hop_bins: int) -> np.ndarray:
    """The shape that the receiver's filter gives to every hop, if there are enough hops to tell it from signals."""
    pattern = np.zeros(len(steady))
    starts = np.array(edges[:-1])[np.diff(edges) == hop_bins]
    if len(starts) >= _PATTERN_HOPS:
        places = starts[:, None] + np.arange(hop_bins)
        shape = np.quantile(steady[places] - np.quantile(steady[places], 0.2, axis=1, keepdims=True), 0.15, axis=0)
        # Channels on a raster that divides the hop's width are in every hop too, but they are narrow.
        smooth = lower_envelope(shape, 0.0, hop_bins // 6) if hop_bins > 2 * _STEP_BINS else shape
        spike = (np.abs(np.arange(hop_bins) - (hop_bins - 1) / 2) <= 1.5) & (hop_bins < _PASSBAND_BINS)
        pattern[places] = np.where(spike, shape, smooth)
    return pattern


def _passband_floor(steady: np.ndarray, error_db: float) -> np.ndarray:
    """The floor of one tuning: a tilted dome with steep edges, and gentle ripples on it."""
    bins = len(steady)
    if bins < 8:
        return np.full(bins, steady.min())
    x, margin = np.linspace(-1, 1, bins), int(bins * _ROLL_OFF_SHARE)
    inner = slice(margin, bins - margin, max(1, bins // 256))
    calm = smoothed(steady, error_db, bins // 16 + 1)
    line, dome = (np.polyval(_fit_from_below(x[inner], calm[inner], degree), x) for degree in (1, 2))
    # A filter falls ever faster towards its edges. The skirts of one station that fills the span level out.
    outer = calm - dome
    skirts = min(np.median(outer[:margin]), np.median(outer[-margin:])) > RIPPLE_DB / 4 + 2 * min(error_db, 1.0)
    if (shoulders := _shoulders(calm)) is not None:
        return np.minimum(np.interp(np.arange(bins), [0, bins - 1], shoulders), calm + RIPPLE_DB)
    is_station = skirts and dome[bins // 2] > line[bins // 2]
    floor = line + lower_envelope(steady - line, error_db, bins // 2 if is_station else bins // 3)
    if not is_station:
        floor = np.maximum(floor, dome + lower_envelope(steady - dome, error_db, bins // 3))

    # A signal that fills most of the passband looks like a dome too, but is higher than a filter's, or has cliffs.
    top = line + ndimage.grey_opening(calm - line, bins // 3 | 1)
    stride = max(1, len(top[inner]) // 12)
    cliff = np.abs(top[inner][stride:] - top[inner][:-stride]).max()
    if (top - line).max() < (_BLOCK_DB if cliff > _BLOCK_DB else _DOME_DB):
        return floor
    return np.minimum(floor, without_blocks(top, line, _BLOCK_DB) + RIPPLE_DB / 6)


def _shoulders(calm: np.ndarray) -> np.ndarray | None:
    """The levels of both ends, if they are flat and a plateau rises between them by cliffs, as LTE's does.

    A receiver's filter is still falling where the span ends.
    """
    size = max(2, len(calm) // 32)
    ends = np.stack([calm[: len(calm) // 4], calm[::-1][: len(calm) // 4]])
    levels, plateau = np.median(ends[:, :size], axis=1), np.quantile(calm[len(calm) // 4 : -len(calm) // 4], 0.2)
    if ends.shape[1] < 4 * size or plateau < levels.max() + _BLOCK_DB or np.ptp(ends[:, :size], axis=1).max() > 2:
        return None
    cliffs = (ends[:, size:] - ends[:, :-size]).max(1)
    return levels if (cliffs > 0.6 * (plateau - levels)).all() else None


def _fit_from_below(x: np.ndarray, y: np.ndarray, degree: int) -> np.ndarray:
    """The coefficients of the polynomial with about a tenth of the points below it, by reweighted least squares."""
    powers, weights = np.vander(x, degree + 1), np.ones(len(x))
    for _ in range(12):
        weighted = powers.T * weights
        coefficients = np.linalg.solve(weighted @ powers, weighted @ y)
        above = y - powers @ coefficients
        weights = np.where(above > 0, 0.1, 0.9) / np.maximum(np.abs(above), 0.1)
    return coefficients
