"""Tiles at one byte a pixel: 255 levels between each tile's own lowest and highest value, and one for missing."""

from collections.abc import Mapping

import numpy as np

_MISSING = 255


def encode_tiles(power_db: np.ndarray) -> dict[str, np.ndarray]:
    """Tiles (N, H, W) as `codes` (N, H, W), `low_db` (N,) and `step_db` (N,)."""
    known = np.isfinite(power_db)
    low = np.min(power_db, axis=(1, 2), where=known, initial=np.inf, keepdims=True)
    low = np.where(np.isfinite(low), low, 0).astype(np.float32)
    rise = np.where(known, power_db - low, 0).astype(np.float32)
    step = np.maximum(rise.max(axis=(1, 2), keepdims=True) / (_MISSING - 1), np.float32(1e-6))
    codes = np.where(known, np.rint(rise / step), _MISSING).astype(np.uint8)
    return {"codes": codes, "low_db": low.ravel(), "step_db": step.ravel()}


def decode_tiles(encoded: Mapping[str, np.ndarray]) -> np.ndarray:
    power_db = encoded["codes"] * encoded["step_db"][:, None, None] + encoded["low_db"][:, None, None]
    power_db[encoded["codes"] == _MISSING] = np.nan
    return power_db


def quantised(power_db: np.ndarray) -> np.ndarray:
    """Tiles (N, H, W) with the values that they have in a dataset, so that `predict` sees what training saw."""
    return decode_tiles(encode_tiles(power_db))
