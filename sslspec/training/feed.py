"""Bring examples to the devices: in their stored type, several batches at a time, read ahead on a thread.

Grain does not fit here: it fixes its order in advance and reads a record at a time, and a method plans each epoch.
N examples, S batches of B rows.
"""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from sslspec.io.examples import Examples, Transform, as_stored
from sslspec.io.workers import map_ahead
from sslspec.methods.method import Batch
from sslspec.training import sharding

_CHUNK_BYTES, _MOST_BATCHES = 4 << 20, 32  # a transfer costs about as much as copying a megabyte
_RESIDENT_SHARE = 1 / 3  # of a device's memory; the rest is for the step
_LOAD_BYTES = 64 << 20


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Chunk:
    """S batches on the devices."""

    columns: dict[str, jax.Array]  # as stored, each (S, B, ...); with `rows`, all examples (N, ...)
    rows: jax.Array | None  # (S, B)
    targets: dict[str, jax.Array]  # each (S, B, ...)
    transforms: tuple[Transform, ...] = dataclasses.field(metadata={"static": True})

    def batch(self, position: Any) -> Batch:
        """Pick and decode one batch, in-graph. The position `...` takes a chunk that has no axis S."""
        rows = position if self.rows is None else self.rows[position]
        batch = {name: column[rows] for name, column in self.columns.items()}
        for transform in self.transforms:
            batch = transform(batch)
        return batch | {name: values[position] for name, values in self.targets.items()}


class Feed:
    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self._stored, self._transforms = as_stored(examples)
        self._resident: dict[str, jax.Array] | None = None

    def __len__(self) -> int:
        return len(self._stored)

    def batches_per_chunk(self, batch_size: int) -> int:
        return int(np.clip(_CHUNK_BYTES // (batch_size * self._example_bytes), 1, _MOST_BATCHES))

    def keep_on_devices(self) -> None:
        """Copy all examples to every device, if they fit. From then on only their indices are sent."""
        size = len(self)
        if self._resident or size * self._example_bytes > _RESIDENT_SHARE * sharding.device_memory():
            return
        run = int(np.clip(_LOAD_BYTES // self._example_bytes, 1, size))
        starts = np.minimum(np.arange(0, size, run), size - run)
        allocate = sharding.compile_for_mesh(lambda rows: jax.tree.map(functools.partial(_zeros, size), rows))
        insert, resident = sharding.compile_for_mesh(_insert, donate_argnums=0), None
        for start, chunk in zip(starts, self.chunks(start + np.arange(run) for start in starts), strict=True):
            resident = insert(resident or allocate(chunk.columns), chunk.columns, start)
            jax.block_until_ready(resident)  # or all runs could queue up in the device's memory
        self._resident = resident

    def chunks(self, indices: Iterable[np.ndarray], targets: Mapping[str, np.ndarray] | None = None) -> Iterator[Chunk]:
        """A chunk for each array (S, B) of `indices`, with those rows of the `targets`."""

        def take(rows: np.ndarray) -> tuple[Any, ...]:
            wanted = {name: values[rows] for name, values in (targets or {}).items()}
            return ({}, rows, wanted) if self._resident else (self._stored.take(rows), None, wanted)

        def send(rows: np.ndarray) -> Chunk:
            columns, *rest = sharding.load_sharded(take, rows)
            return Chunk(self._resident or columns, rest[0], rest[1], self._transforms)

        return map_ahead(send, indices, threads=1)  # a source need not be safe for several

    def batches(self, indices: Iterable[np.ndarray]) -> Iterator[Batch]:
        """A decoded batch for each array (B,) of `indices`."""
        for chunk in self.chunks(indices):
            yield _decoded(chunk) if self._transforms or self._resident else chunk.columns

    @functools.cached_property
    def _example_bytes(self) -> int:
        return max(1, sum(column.nbytes for column in self._stored.take(np.arange(1)).values()))


@jax.jit
def _decoded(chunk: Chunk) -> Batch:
    return chunk.batch(...)


def _zeros(size: int, rows: jax.Array) -> jax.Array:
    return jnp.zeros((size, *rows.shape[1:]), rows.dtype)


def _insert(columns: dict[str, jax.Array], run: dict[str, jax.Array], start: jax.Array) -> dict[str, jax.Array]:
    return {name: jax.lax.dynamic_update_slice_in_dim(columns[name], run[name], start, 0) for name in columns}
