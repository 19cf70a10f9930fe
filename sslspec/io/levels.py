"""Power values as float32 dB, whether they were stored in dB or as linear power."""

import numpy as np

_HIGHEST_DB = 300.0  # above any level in dB, and above a waterfall stored in bytes
_LOWEST_FLOOR_DB = 1.5  # levels in dB around a lower floor would go negative


def as_power(values: np.ndarray) -> np.ndarray:
    """A float32 copy in which whatever is not finite is missing."""
    with np.errstate(over="ignore"):
        power = np.array(values, np.float32, order="C")
    if values.dtype.kind == "f":
        power[np.isinf(power)] = np.nan
    return power


def is_linear(sample: np.ndarray) -> bool:
    """Whether some of a waterfall's values cannot be dB: none is negative, and they crowd against 0 or are huge."""
    known = sample[np.isfinite(sample)]
    positive = known[known > 0]
    if not len(positive) or known.min() < 0:
        return False
    low, floor, high = np.quantile(positive, [0.01, 0.5, 0.99])  # so that one fill value decides nothing
    if (positive == np.rint(positive)).all():  # an instrument's codes, unless 16 bits cannot hold them
        return bool(high >= 1 << 16)
    if high > _HIGHEST_DB:
        return True
    if np.allclose(positive, positive.round(2), rtol=1e-6, atol=0):  # as rtl_power prints dB, whose floor may be near 0
        return False
    clipped = 4 * len(positive) < 3 * len(known)  # as dB above the noise often are
    # Noise that is not averaged has an exponential distribution, whose lowest hundredth is 1.5% of its median.
    crowded = floor < _LOWEST_FLOOR_DB or low < 0.05 * floor
    return bool(positive.max() <= 1 or (crowded and not clipped))


def to_db(linear: np.ndarray) -> np.ndarray:
    """A power of 0 is missing."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return as_power(10 * np.log10(linear))
