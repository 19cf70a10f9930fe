"""Arrays in a form that fits inside a page. `static/data.js` unpacks them."""

import base64
import math
import zlib
from typing import Any

import numpy as np

_LEVELS = 255  # level 0 stands for a missing value


def pack(array: np.ndarray, dtype: str) -> dict[str, Any]:
    """`array`, flattened, as the JavaScript typed array that matches `dtype`."""
    content = np.ascontiguousarray(array, np.dtype(dtype).newbyteorder("<"))
    # Noise has no repeats worth searching for, and run lengths alone are several times quicker.
    deflater = zlib.compressobj(strategy=zlib.Z_RLE if content.itemsize == 1 else zlib.Z_DEFAULT_STRATEGY)
    deflated = deflater.compress(content.tobytes()) + deflater.flush()
    return {"dtype": dtype, "deflated": base64.b64encode(deflated).decode()}


def pack_image(image: np.ndarray, max_bytes: int = 2**20) -> dict[str, Any]:
    """`image` as levels: level n > 0 stands for `low + (n - 1) * step`. Steps coarsen until it takes `max_bytes`."""
    sample = image.ravel()[:: image.size // 100_000 | 1]
    sample = sample[np.isfinite(sample)]
    # A few nulls far below the noise would use up most of the levels.
    low = float(np.quantile(sample, 0.001, method="lower")) if sample.size else 0.0
    high = float(np.fmax.reduce(image, None, initial=low))
    step = (high - low) / (_LEVELS - 1) or 1.0
    while True:
        scaled = (image - low) / step
        scaled += 1.5
        packed = pack(np.fmax(np.clip(scaled, 1, _LEVELS, out=scaled), 0, out=scaled), "uint8")
        surplus_bits = 6 * (len(packed["deflated"]) - max_bytes) / max(image.size, 1)
        if surplus_bits <= 0 or step > high - low:
            return {"levels": packed, "low": low, "step": step}
        step *= math.exp2(surplus_bits + 0.2)
