"""From tiles in dB to an encoder's input, between 0 and 1."""

from typing import Any

import numpy as np

from sslspec.activity.noise_gate import cfar_threshold_db
from sslspec.errors import InputError
from sslspec.io.examples import Examples

_CHUNK = 256  # tiles read at a time


def power_range(tiles_db: Examples) -> tuple[float, float]:
    """The one range of dB that maps to 0..1. As the authors', it holds all values, but for the very deepest."""
    lows, highs = [], []
    for start in range(0, len(tiles_db), _CHUNK):
        tiles = tiles_db.take(np.arange(start, min(start + _CHUNK, len(tiles_db))))["x"]
        for pixels in (tile[np.isfinite(tile)] for tile in tiles):
            if pixels.size:
                lows.append(pixels.min())
                highs.append(pixels.max())
    if not lows:
        raise InputError("the tiles hold no measured power, only missing values; check the recording")
    low = float(np.quantile(lows, 0.01))  # a dropout in one tile must not squeeze all the others
    return low, max(float(max(highs)), low + 1)


def gated_range(excess_db: Examples) -> tuple[float, float]:
    """For levels above the floor: from where noise ends to the peak, so that idle tiles are blank and all alike."""
    _, peak = power_range(excess_db)
    spread = np.linspace(0, len(excess_db) - 1, min(len(excess_db), _CHUNK), dtype=int)
    low = cfar_threshold_db(excess_db.take(spread)["x"])
    return low, max(peak, low + 1)


def scale_tiles(tiles_db: Any, range_db: tuple[float, float]) -> Any:
    """Scale (N, H, W) of NumPy or JAX to 0..1.

    A missing value takes its bin's mean, or else its tile's, so that it draws no edge.
    """
    xp, (low, high) = tiles_db.__array_namespace__(), range_db
    tiles = ((tiles_db - low) / (high - low)).clip(0, 1).astype(np.float32, copy=False)
    known = ~xp.isnan(tiles)
    if xp is np and known.all():
        return tiles
    sums, counts = xp.where(known, tiles, 0).sum(1, keepdims=True), known.sum(1, np.float32, keepdims=True)
    tile_means = sums.sum(2, keepdims=True) / counts.sum(2, keepdims=True).clip(1)
    return xp.where(known, tiles, xp.where(counts > 0, sums / counts.clip(1), tile_means))
