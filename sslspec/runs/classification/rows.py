"""Read rows of signals in bounded memory, however many and however long they are."""

import contextlib
import math
from collections.abc import Callable, Iterator

import numpy as np

from sslspec.io.signals import Signals

_CHUNK_VALUES = 1 << 20
_BATCH_SAMPLES = 1 << 15


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """The products here are small, and on a busy machine the spinning of idle threads makes a run far slower."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"):
        yield


def batch_size(length: int) -> int:
    """How many signals an encoder takes at once, so that long ones need no more memory than short ones."""
    return int(np.clip(_BATCH_SAMPLES // length, 1, 256))


def chunks(signals: Signals, rows: np.ndarray) -> Iterator[np.ndarray]:
    """`rows` in runs of a few megabytes."""
    size = max(_CHUNK_VALUES // math.prod(signals.x.shape[1:]), 1)
    return (rows[start : start + size] for start in range(0, len(rows), size))


def map_signals(
    function: Callable[[np.ndarray], np.ndarray], signals: Signals, rows: np.ndarray | None = None, axis: int = 0
) -> np.ndarray:
    """Apply `function` to some or all signals, and join its results along `axis`."""
    rows = np.arange(len(signals)) if rows is None else rows
    return np.concatenate([function(signals.x[part]) for part in chunks(signals, rows)], axis=axis)


def sample_rows(signals: Signals, rows: np.ndarray, count: int, seed: int) -> np.ndarray:
    """At most `count` of `rows`, rising. Of signals longer than 256 samples it takes fewer, down to an eighth."""
    count = int(count * np.clip(256 / signals.x.shape[-1], 1 / 8, 1))
    return np.sort(np.random.default_rng(seed).choice(rows, min(count, len(rows)), replace=False))
