"""Generated and read signals as a TFDS dataset. It holds no labels, so none can reach pretraining."""

import math
from collections.abc import Iterator

import numpy as np

from sslspec.data_builders.cache import cached_examples
from sslspec.io.examples import Examples
from sslspec.io.signals import Signals

_BATCH_VALUES = 1 << 21


def signal_examples(signals: Signals) -> Examples:
    """Examples with the one key `x`, float32 (C, L), in the order of `signals`. They are built once and then reused."""
    shape = signals.x.shape[1:]
    size = max(_BATCH_VALUES // math.prod(shape), 1)

    def batches() -> Iterator[dict[str, np.ndarray]]:
        for start in range(0, len(signals), size):
            yield {"x": signals.x[start : start + size]}

    return cached_examples("signals", signals.x_fingerprint, len(signals), {"x": (shape, np.float32)}, batches)
