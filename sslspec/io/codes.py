"""Values as small whole numbers: even levels between an example's own lowest and highest value, and one for missing."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike


def encode(values: np.ndarray, axes: tuple[int, ...], dtype: DTypeLike) -> dict[str, np.ndarray]:
    """`codes`, and the `low` and `step` that the values along `axes` share. In those two, `axes` have the length 1."""
    known, missing = np.isfinite(values), np.iinfo(dtype).max
    low = np.min(values, axis=axes, where=known, initial=np.inf, keepdims=True)
    low = np.where(np.isfinite(low), low, 0).astype(np.float32)
    rise = np.where(known, values - low, 0).astype(np.float32)
    step = np.maximum(rise.max(axis=axes, keepdims=True) / (missing - 1), np.finfo(np.float32).tiny)
    return {"codes": np.where(known, np.rint(rise / step), missing).astype(dtype), "low": low, "step": step}


def decode(encoded: Mapping[str, Any]) -> Any:
    """The values, from arrays of NumPy or of JAX."""
    codes = encoded["codes"]
    values = codes * encoded["step"] + encoded["low"]
    return codes.__array_namespace__().where(codes == np.iinfo(codes.dtype).max, np.nan, values)


def encode_tiles(power_db: np.ndarray) -> dict[str, np.ndarray]:
    """Tiles (N, H, W) at one byte a pixel."""
    return encode(power_db, (1, 2), np.uint8)


def quantised(power_db: np.ndarray) -> np.ndarray:
    """Tiles (N, H, W) with the values that they have in a dataset, so that `predict` sees what training saw."""
    return decode(encode_tiles(power_db))
