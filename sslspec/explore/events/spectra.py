"""What is measured in looks (..., bins), alike while learning and while watching. Missing values are NaN."""

import numpy as np
from scipy import ndimage

from sslspec.activity.units import LOG_PER_DB, ratio_of
from sslspec.explore.events.limits import LIMITS

_CELL_BINS = 8
_FADING_BINS = 31
_CLIPPED_DB = 150
_QUORUM = 3


def quantile(values: np.ndarray, share: float = 0.5) -> np.ndarray:
    """Along the last axis. NumPy's `nanquantile` loops in Python, and warns where all are missing."""
    ranked = np.sort(values, axis=-1)
    if not np.isnan(ranked[..., -1]).any():
        return ranked[..., int(share * (ranked.shape[-1] - 1) + 0.5)]
    rank = (share * np.maximum(np.isfinite(ranked).sum(-1, keepdims=True) - 1, 0) + 0.5).astype(int)
    return np.take_along_axis(ranked, rank, -1)[..., 0]


def floor_changes(change_db: np.ndarray, floor_bins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The floor's change in each block (..., blocks), and in the band as a whole, which may be risen in part."""
    blocks = quantile(change_db[..., floor_bins])
    return blocks, quantile(blocks, 0.3)


def lasting_over(blocks: np.ndarray, count: int) -> np.ndarray:
    """What is left of the rises (..., blocks) that span at least `count` blocks."""
    lowest = ndimage.minimum_filter1d(np.nan_to_num(blocks), count | 1, mode="constant", cval=-np.inf)
    return ndimage.maximum_filter1d(lowest, count | 1, mode="constant", cval=-np.inf)


def floor_lift(raised: np.ndarray, bins: int) -> np.ndarray:
    """For each bin, the rise of the floor in its block or one beside it."""
    lift = ndimage.maximum_filter1d(np.maximum(raised, 0), 3)
    return lift[..., np.arange(bins) * raised.shape[-1] // bins]


def gain_between(floor: np.ndarray, changes: np.ndarray, before: float, tolerance: float) -> np.ndarray:
    """A change of gain moves the floor and the stations (..., stations) alike.

    Where they part, the one that stayed shows the gain. If neither did, several stations outvote the floor.
    """
    stations = quantile(changes)
    nearest = np.clip(before, np.fmin(floor, stations), np.fmax(floor, stations))
    outvoted = (np.abs(floor - before) > tolerance) & (changes.shape[-1] >= _QUORUM)
    return np.where(np.abs(floor - stations) > tolerance, np.where(outvoted, stations, nearest), floor)


def leeway(usual_db: np.ndarray, centres: np.ndarray, step: float, blur: float = 1.0) -> np.ndarray:
    """How far (bins,) a spectrum may stand above the usual one, if its peaks fade up and the receiver is off tune.

    `usual_db` is (hours, bins), of which the highest counts.
    """
    usual = usual_db.max(0)
    peaks = np.clip(usual - ndimage.grey_opening(usual, _FADING_BINS), 0, _CLIPPED_DB)
    faded = np.log1p(ratio_of(LIMITS.level_db) * np.expm1(peaks * LOG_PER_DB)) / LOG_PER_DB - peaks
    # The median's own error makes small peaks everywhere.
    return ndimage.maximum_filter1d(usual + faded * np.minimum(peaks, 1), reach_bins(centres, step, blur)) - usual


def reach_bins(centres: np.ndarray, step: float, blur: float) -> int:
    """The size of the window within which a signal may be found elsewhere than it was learnt."""
    return 2 * int(np.ceil(np.abs(centres).max() * LIMITS.ppm * 1e-6 / step + 1.5 * (blur - 1))) + 1


def contrasts(change_db: np.ndarray, lift_db: np.ndarray) -> np.ndarray:
    """(..., 2, bins): a look's change over that of the bins beside it, and over that of the floor.

    The first is a greatest-of CFAR test, which no step or swell passes. Missing values give 0.
    """
    bins = change_db.shape[-1]
    cells = np.full((*change_db.shape[:-1], bins + -bins % _CELL_BINS + 4 * _CELL_BINS), np.nan, np.float32)
    cells[..., 2 * _CELL_BINS :][..., :bins] = change_db
    medians = quantile(cells.reshape(*cells.shape[:-1], -1, _CELL_BINS))
    beside = np.repeat(np.fmax(medians[..., :-4], medians[..., 4:]), _CELL_BINS, -1)[..., :bins]
    both = np.stack([change_db - np.fmax(beside, lift_db), change_db - lift_db], -2)
    return np.where(np.isfinite(both), both, 0).astype(np.float32)


def average_in(averages: np.ndarray, contrast: np.ndarray) -> None:
    """Move the exponential averages (2, spans, bins) on by one look's contrast (2, bins)."""
    averages += (contrast[:, None] - averages) * _WEIGHTS


_WEIGHTS = (2 / (1 + np.array(LIMITS.spans, np.float32)))[:, None]


def channel_levels(power_db: np.ndarray, spans: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's contrast to its flanks (..., channels), and the level of those."""
    known = np.isfinite(power_db)
    reference = np.nan_to_num(np.fmax.reduce(power_db, -1, keepdims=True))
    totals = np.zeros((2, *power_db.shape[:-1], power_db.shape[-1] + 1))
    np.cumsum(np.where(known, np.exp((power_db - reference) * LOG_PER_DB), 0), -1, float, totals[0, ..., 1:])
    np.cumsum(known, -1, float, totals[1, ..., 1:])
    power, count = totals[..., spans[..., 1]] - totals[..., spans[..., 0]]
    levels = np.log(np.maximum(power, 1e-15) / np.where(count > 0, count, np.nan)) / LOG_PER_DB
    flanks = (levels[..., 1] + levels[..., 2]) / 2
    return levels[..., 0] - flanks, flanks + reference


def own_level(contrast_db: np.ndarray, flanks_db: np.ndarray) -> np.ndarray:
    """The level of a channel's signal without what it stands on. That of a very faint one cannot be told."""
    return flanks_db + np.log(np.maximum(np.expm1(np.minimum(contrast_db, _CLIPPED_DB) * LOG_PER_DB), 0.5)) / LOG_PER_DB
