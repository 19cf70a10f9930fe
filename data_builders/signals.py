"""The TFDS dataset `sslspec_signals`. It holds no labels, so none can reach pretraining."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from sslspec.data_builders.builder import ColumnBuilder, Columns, Content
from sslspec.data_builders.cache import built_examples
from sslspec.io import codes
from sslspec.io.examples import Examples, ExampleView
from sslspec.io.signals import Signals
from sslspec.loading import load_signals

_BATCH_VALUES = 1 << 21
_EXACT_VALUES = 1 << 26  # a larger set is stored at 16 bits, which is finer than a receiver samples
_SIMULATED_FRAMES = 22_000


class SslspecSignals(ColumnBuilder):
    """Radio frames or other series, in order and without labels: `x`, float32 (channels, samples).

    A set of more than 2**26 values has `codes`, `low` and `step` instead, and x = codes * step + low.

    Args:
        path: What `sslspec.load_signals` reads, with `read_options`. Empty: simulated frames.
    """

    def __init__(
        self,
        *,
        path: str = "",
        read_options: Mapping[str, Any] | None = None,
        content: Content | None = None,
        **tfds_options: Any,
    ) -> None:
        super().__init__(content or _content(_signals(path, read_options or {})), **tfds_options)


def signal_examples(signals: Signals) -> Examples:
    """Examples with the one key `x`, float32 (C, L), in the order of `signals`. They are built once and then reused."""
    content = _content(signals)
    stored = built_examples(SslspecSignals, content)
    if "x" in content.columns:
        return stored
    return ExampleView(stored, transform=lambda batch: {"x": codes.decode(batch)}, on_device=True)


def _signals(path: str, read_options: Mapping[str, Any]) -> Signals:
    from sslspec.simulate.frames import simulate_signals

    return load_signals(path, **read_options) if path else simulate_signals(_SIMULATED_FRAMES)


def _content(signals: Signals) -> Content:
    count, shape = len(signals), signals.x.shape[1:]
    exact, size = count * math.prod(shape) <= _EXACT_VALUES, max(_BATCH_VALUES // math.prod(shape), 1)

    def batches() -> Iterator[dict[str, np.ndarray]]:
        for start in range(0, count, size):
            x = signals.x[start : start + size]
            yield {"x": x} if exact else codes.encode(x, (2,), np.uint16)

    coded: Columns = {"codes": (shape, np.uint16)} | dict.fromkeys(("low", "step"), ((shape[0], 1), np.float32))
    return Content(signals.x_fingerprint, count, {"x": (shape, np.float32)} if exact else coded, batches)
