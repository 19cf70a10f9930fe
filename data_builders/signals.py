"""Generated and read signals as a TFDS dataset. It holds no labels, so none can reach pretraining."""

import functools
import math
from collections.abc import Iterator

import numpy as np
from sslspec.data_builders.cache import cached_examples

from sslspec.io.examples import Examples
from sslspec.io.signals import Signals

_SHARD_BYTES = 256 << 20
_BATCH_BYTES = 8 << 20


def signal_examples(signals: Signals) -> Examples:
    """Examples with the one key `x`, float32 (C, L), in the order of `signals`. They are built once and then reused."""
    shape = signals.x.shape[1:]
    row_bytes = 4 * math.prod(shape)
    per_shard, per_batch = max(_SHARD_BYTES // row_bytes, 1), max(_BATCH_BYTES // row_bytes, 1)

    def shard(start: int) -> Iterator[dict[str, np.ndarray]]:
        stop = min(start + per_shard, len(signals))
        for first in range(start, stop, per_batch):
            yield {"x": signals.x[first : min(first + per_batch, stop)]}

    return cached_examples(
        "signals",
        signals.x_fingerprint,
        len(signals),
        columns={"x": (shape, np.float32)},
        shards=[functools.partial(shard, start) for start in range(0, len(signals), per_shard)],
    )
