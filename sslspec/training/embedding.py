"""Run an encoder over any number of examples, in bounded memory and with fixed shapes."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np

from sslspec.io.examples import ArrayExamples, Examples
from sslspec.io.spool import Spool
from sslspec.models.encoder import Encoded, Encoder
from sslspec.ops.blocks import LazyTable, Table
from sslspec.training import sharding
from sslspec.training.feed import Feed

Readout = Callable[[Encoded], Any]
_ROWS_IN_MEMORY = 16_384


def pooled(encoded: Encoded) -> jax.Array:
    return encoded.pooled


def init_encoder(encoder: Encoder, x: np.ndarray, seed: int) -> dict[str, Any]:
    """The variables of an untrained encoder for inputs like the batch `x`."""
    init = sharding.compile_for_one_call(lambda seed, x: encoder.init(jax.random.key(seed), x, train=False))
    return jax.device_get(init(seed, x[:1]))


class Embedder:
    """Maps an array or `Examples` to `readout` of their encoding in evaluation mode, as NumPy arrays (N, ...).

    Products take the device's fastest type, which may be bfloat16. With `exact` they are float32 on every device:
    whitening magnifies rounding errors until they move examples between clusters. `one_shape` pads every batch to the
    full size, for an encoder that is quick to run and slow to compile.
    """

    def __init__(
        self,
        encoder: Encoder,
        variables: Any,
        readout: Readout = pooled,
        batch_size: int = 256,
        *,
        exact: bool = False,
        one_shape: bool = False,
    ) -> None:
        devices = sharding.mesh().size
        self._encode = _compiled(encoder, readout, exact)
        self._variables = sharding.replicate(variables)
        self._batch_size = -(-batch_size // devices) * devices
        # A second, small shape keeps a few rows from costing a whole batch.
        self._small_batch_size = self._batch_size if one_shape else -(-batch_size // (8 * devices)) * devices

    def __call__(self, examples: Examples | Feed | np.ndarray) -> Any:
        return jax.tree.map(lambda *parts: np.concatenate(parts), *self.batches(examples))

    def table(self, examples: Examples | Feed) -> Table:
        """The same for a readout (N, D). The results for many examples are kept in a temporary file."""
        if len(examples) <= _ROWS_IN_MEMORY:
            return self(examples)
        spool = Spool()
        for batch in self.batches(examples):
            spool.append(np.asarray(batch, np.float32))
        width = batch.shape[1]
        return LazyTable(
            lambda start, stop: spool.read(4 * start * width, np.float32, (stop - start) * width).reshape(-1, width),
            (len(examples), width),
        )

    def batches(self, examples: Examples | Feed | np.ndarray) -> Iterator[Any]:
        """The same results a batch at a time. The next batches are read while the devices work on this one."""
        source = ArrayExamples(x=examples) if isinstance(examples, np.ndarray) else examples
        feed = source if isinstance(source, Feed) else Feed(source)
        count = len(feed)
        if not count:
            shapes = self._encode.eval_shape(self._variables, feed.examples.take(np.arange(0))["x"])
            yield jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
            return
        spans = list(self._spans(count))
        batches = feed.batches(np.minimum(np.arange(start, stop), count - 1) for start, stop in spans)
        pending: list[tuple[Any, int]] = []
        for (start, _), batch in zip(spans, batches, strict=True):
            pending.append((self._encode(self._variables, batch["x"]), count - start))
            if len(pending) > 1:
                yield _fetch(*pending.pop(0))
        yield _fetch(*pending.pop())

    def _spans(self, count: int) -> Iterator[tuple[int, int]]:
        start = 0
        while start < count:
            size = self._batch_size if 4 * (count - start) > 3 * self._batch_size else self._small_batch_size
            yield start, start + size
            start += size


@functools.lru_cache(maxsize=16)
def _compiled(encoder: Encoder, readout: Readout, exact: bool) -> Any:
    def encode(variables: Any, x: jax.Array) -> Any:
        with jax.default_matmul_precision("highest") if exact else contextlib.nullcontext():
            encoded: Any = encoder.apply(variables, x, train=False)
            return readout(encoded)

    return sharding.compile_for_mesh(encode)


def _fetch(result: Any, count: int) -> Any:
    return jax.tree.map(lambda leaf: np.asarray(leaf)[:count], result)
