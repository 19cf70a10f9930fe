"""Arrays in a form that fits inside a page. `static/data.js` unpacks them."""

import base64
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

_LEVELS = 255  # level 0 stands for a missing value
_SAMPLE_PIECES, _PIECE_PIXELS = 64, 2048
_CACHED_PIXELS = 1 << 16
_COARSER = 1.25


def pack(array: np.ndarray, dtype: str) -> dict[str, Any]:
    """`array`, flattened, as the JavaScript typed array that matches `dtype`."""
    content = np.ascontiguousarray(array, np.dtype(dtype).newbyteorder("<"))
    # Noise has no repeats worth searching for, and run lengths alone are several times quicker.
    deflater = zlib.compressobj(strategy=zlib.Z_RLE if content.itemsize == 1 else zlib.Z_DEFAULT_STRATEGY)
    deflated = deflater.compress(content.tobytes()) + deflater.flush()
    return {"dtype": dtype, "deflated": base64.b64encode(deflated).decode()}


def unpack(packed: Mapping[str, Any]) -> np.ndarray:
    return np.frombuffer(
        zlib.decompress(base64.b64decode(packed["deflated"])), np.dtype(packed["dtype"]).newbyteorder("<")
    )


def unpack_levels(image: Mapping[str, Any]) -> np.ndarray:
    """Those of `pack_image`, flattened."""
    levels = unpack(image["levels"])
    return np.cumsum(levels, dtype=np.uint8) if image["differences"] else levels


def pack_image(image: np.ndarray, max_bytes: int = 2**20) -> dict[str, Any]:
    """`image` as levels, of which n > 0 stands for `low + (n - 1) * step`, as finely as fits `max_bytes` of the page.

    With `differences`, each level is stored as its difference from the one before, as in PNG.
    """
    pixels = image.ravel()
    sample = pixels
    if pixels.size > _SAMPLE_PIECES * _PIECE_PIXELS:
        sample = np.concatenate([piece[:_PIECE_PIXELS] for piece in np.array_split(pixels, _SAMPLE_PIECES)])
    spread = pixels[:: pixels.size // sample.size | 1]
    spread = spread[np.isfinite(spread)]
    # A few nulls far below the noise would use up most of the levels.
    low = float(np.partition(spread, rank := (spread.size - 1) // 1000)[rank]) if spread.size else 0.0
    span = float(np.fmax.reduce(pixels, initial=low)) - low
    step = span / (_LEVELS - 1) or 1.0

    def packed(values: np.ndarray, differences: bool) -> dict[str, Any]:
        levels = np.zeros(len(values) + 1, np.uint8)
        for start in range(0, len(values), _CACHED_PIXELS):
            scaled = (values[start : start + _CACHED_PIXELS] - (low - 1.5 * step)) / step
            scaled.clip(1, _LEVELS, out=scaled)[np.isnan(scaled)] = 0
            levels[start + 1 : start + 1 + _CACHED_PIXELS] = scaled
        return pack(levels[1:] - levels[:-1] if differences else levels[1:], "uint8")

    while True:
        trials = [packed(sample, way) for way in (False, True)]
        size, differences = min((len(trials[way]["deflated"]), way) for way in (False, True))
        if size * pixels.size <= 0.97 * max_bytes * sample.size or step > span:
            levels = trials[differences] if sample is pixels else packed(pixels, differences)
            if len(levels["deflated"]) <= max_bytes or step > span:
                return {"levels": levels, "differences": differences, "low": low, "step": step}
        surplus_bits = 6 * (size / sample.size - max_bytes / pixels.size)  # a pixel; doubling the step saves about one
        step *= max(_COARSER, 2 ** (surplus_bits - 0.5))
