"""Power values as float32 dB, whether they were stored in dB or as linear power."""

import numpy as np

_HIGHEST_DB = 300.0  # above any level in dB, and above a waterfall stored in bytes
_LOWEST_FLOOR_DB = 1.5  # levels in dB around a lower floor would go negative
_FEWEST_HIGH_VALUES = 8  # different ones, so that fill values decide nothing
_FEWEST_ROWS = 8
_QUIET_SPREADS = 5.0  # a bin with a value further above its mean holds a signal
_SKEW_TOLERANCE = 0.5  # of the skew that linear noise would have


def as_power(values: np.ndarray) -> np.ndarray:
    """A float32 copy in which whatever is not finite is missing."""
    with np.errstate(over="ignore"):
        power = np.array(values, np.float32, order="C")
    if values.dtype.kind == "f":
        power[np.isinf(power)] = np.nan
    return power


def is_linear(sample: np.ndarray) -> bool:
    """Whether some rows (rows, bins) cannot be dB.

    No value is then negative, and they crowd against 0, are huge, or scatter as only linear noise does.
    """
    known = sample[np.isfinite(sample)]
    positive = known[known > 0]
    if not len(positive) or known.min() < 0:
        return False
    low, floor, high = np.quantile(positive, [0.01, 0.5, 0.99])  # so that one fill value decides nothing
    if (positive == np.rint(positive)).all():  # an instrument's codes, unless 16 bits cannot hold them
        return bool(high >= 1 << 16)
    if high > _HIGHEST_DB or len(np.unique(positive[positive > _HIGHEST_DB])) >= _FEWEST_HIGH_VALUES:
        return True
    if np.allclose(positive, positive.round(2), rtol=1e-6, atol=0):  # as rtl_power prints dB, whose floor may be near 0
        return False
    clipped = 4 * len(positive) < 3 * len(known)  # as dB above the noise often are
    # Noise that is not averaged has an exponential distribution, whose lowest hundredth is 1.5% of its median.
    crowded = floor < _LOWEST_FLOOR_DB or low < 0.05 * floor
    return bool(positive.max() <= 1 or (crowded and not clipped) or _scatters_as_linear_noise(sample))


def _scatters_as_linear_noise(sample: np.ndarray) -> bool:
    """Averaged noise power has a gamma distribution, whose skew is twice its spread over its mean.

    In dB the same noise leans the other way, whatever its level.
    """
    values = sample[:, (sample > 0).all(0)].astype(float)
    if len(values) < _FEWEST_ROWS or not values.size:
        return False
    rows, scatter = len(values), values / values.mean(0) - 1
    variance = scatter.var(0, ddof=1)
    usual = np.median(variance)
    quiet = (variance > usual / 4) & (variance < 4 * usual) & (scatter.max(0) < _QUIET_SPREADS * np.sqrt(usual))
    if not quiet.any():
        return False
    spread = np.sqrt(variance[quiet].mean())
    skew = (scatter[:, quiet] ** 3).mean() * rows**2 / ((rows - 1) * (rows - 2)) / spread**3
    standard_error = np.sqrt(6 / (rows * quiet.sum()))
    return bool(skew > 4 * standard_error and abs(skew / (2 * spread) - 1) < _SKEW_TOLERANCE)


def to_db(linear: np.ndarray) -> np.ndarray:
    """A power of 0 is missing."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return as_power(10 * np.log10(linear))
