"""Levels above the noise floor, and the level below which they are only noise."""

import numpy as np
from scipy import special

from sslspec.activity.scan import ScannedBand

_FALSE_ALARM_RATE = 1e-3  # of a pixel: some 16 faint specks in a tile
_AVERAGED = np.geomspace(0.5, 1e6, 128)  # from one real FFT bin to a receiver that hardly varies


def above_floor_db(scanned: ScannedBand) -> np.ndarray:
    """(rows, bins) above the mean power of the noise, NaN where missing."""
    return np.where(np.isfinite(scanned.power_db), scanned.excess_db, np.float32(np.nan))


def cfar_threshold_db(excess_db: np.ndarray) -> float:
    """The level that noise alone passes in one pixel of a thousand, from levels above its mean power.

    Noise power follows a gamma distribution, whose shape counts the FFTs averaged. Signals only add power, so the
    pixels below the mean tell that shape however busy the band is.
    """
    below = excess_db[excess_db < 0]
    if not below.size:
        return 0.0
    medians = special.gammaincinv(_AVERAGED, special.gammainc(_AVERAGED, _AVERAGED) / 2)
    thresholds = special.gammainccinv(_AVERAGED, _FALSE_ALARM_RATE)
    return float(np.interp(np.median(below), *10 * np.log10(np.stack([medians, thresholds]) / _AVERAGED)))
