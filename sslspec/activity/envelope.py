"""The noise level under a profile of power over frequency or over time. Profiles are 1-D, in dB."""

import numpy as np
from scipy import ndimage

# Real floors ripple by about this much, however long one averages.
RIPPLE_DB = 1.5
_WANTED_ERROR_DB = 0.25


def fill_gaps(profile: np.ndarray) -> np.ndarray:
    """Interpolate across NaN. A profile that is all NaN becomes zero."""
    known = np.flatnonzero(np.isfinite(profile))
    return np.interp(np.arange(len(profile)), known, profile[known]) if len(known) else np.zeros(len(profile))


def values_to_calm(error_db: float) -> int:
    """How many values with a random error of `error_db` it takes to know their level well enough."""
    return max(1, int((error_db / _WANTED_ERROR_DB) ** 2))


def smoothed(profile: np.ndarray, error_db: float, longest: int) -> np.ndarray:
    """A running median just long enough to calm values whose random error is `error_db`. It keeps steps."""
    return ndimage.median_filter(profile, min(values_to_calm(error_db), longest) | 1)


def humps(height: np.ndarray, foot_db: float, top_db: float) -> np.ndarray:
    """Mark the stretches above `foot_db` that somewhere pass `top_db`."""
    stretch, _ = ndimage.label(height > foot_db)
    return np.isin(stretch, stretch[height > top_db])


def lower_envelope(profile: np.ndarray, error_db: float, window: int) -> np.ndarray:
    """Cut off every hump narrower than `window`. Slopes, steps and dips stay."""
    calm = smoothed(profile, error_db, max(1, window // 3))
    base = ndimage.grey_opening(calm, max(3, window | 1))
    # An opening rests on the lowest dips of the noise, so lift it by the typical gap away from the humps.
    calm_error = max(min(error_db, _WANTED_ERROR_DB), error_db / max(1, window // 3) ** 0.5)
    raised = humps(calm - base - 3 * calm_error, RIPPLE_DB / 6, RIPPLE_DB)
    gap = fill_gaps(np.where(raised, np.nan, profile - base))
    gap = ndimage.median_filter(gap, max(5, window // 8, min(values_to_calm(error_db), window)) | 1)
    return base + gap


def without_blocks(floor: np.ndarray, baseline: np.ndarray, height_db: float) -> np.ndarray:
    """Where `floor` climbs more than `height_db` above `baseline` it has followed a wide signal: take the baseline."""
    return np.where(humps(floor - baseline, RIPPLE_DB, height_db), baseline, floor)
