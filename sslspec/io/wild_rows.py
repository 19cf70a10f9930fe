"""Find the few rows whose values are far beyond those of all others."""

import math

import numpy as np

from sslspec.io.array_conversion import LazyRows

_VALUES_AT_ONCE = 1 << 22
# A row is wild if its peak is this many times what this share of the rows stay under. Anything smaller is harmless.
_BOUNDS = ((100.0, 0.9), (1e6, 0.5))


def wild_rows(x: np.ndarray | LazyRows) -> np.ndarray:
    """Rising indices into `x` (N, C, L). Each channel is judged by itself, unless it is mostly constant."""
    size = max(_VALUES_AT_ONCE // math.prod(x.shape[1:]), 1)
    parts = (x[start : start + size] for start in range(0, len(x), size))
    low, high = np.concatenate([np.stack([part.min(-1), part.max(-1)]) for part in parts], axis=1, dtype=float)
    level = np.median(low + high, axis=0) / 2
    peak = np.maximum(high - level, level - low)
    wild = np.zeros(len(x), bool)
    for factor, share in _BOUNDS:
        usual = np.quantile(peak, share, axis=0, method="lower")
        wild |= ((peak > factor * usual) & (usual > 0)).any(1)
    return np.flatnonzero(wild)
