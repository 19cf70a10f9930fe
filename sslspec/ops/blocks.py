"""Run a function over any number of rows, in bounded memory, with few compilations and on any number of devices."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import numpy as np

_HEIGHTS = (32_768, 4096, 256)
_MOST_BLOCK_VALUES = 1 << 23


class Workers:
    """Who shares the work on a table: here one device, and in a run all devices of all its hosts."""

    def compile_for_rows(self, function: Callable[..., Any], *constants: Any) -> Callable[[np.ndarray], Any]:
        """`function(block, *constants)` as a function of the block. The constants are sent only once."""
        compiled, constants = jax.jit(function), jax.device_put(constants)
        return lambda block: compiled(block, *constants)

    def agree(self, fit: Callable[[], Sequence[np.ndarray]]) -> Sequence[np.ndarray]:
        """One result of `fit` for all. Hosts round differently, and would each reach their own."""
        return fit()


ONE_DEVICE = Workers()


@dataclasses.dataclass(frozen=True, eq=False)
class LazyTable:
    """float32 rows (N, D) that are read, or worked out, only when they are sliced."""

    read: Callable[[int, int], np.ndarray]  # from a start to a stop
    shape: tuple[int, int]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.read(*rows.indices(len(self))[:2])


type Table = np.ndarray | LazyTable


def row_runs(table: Table) -> Iterator[np.ndarray]:
    """The rows as float32, some megabytes at a time."""
    height = _height(table)
    return (np.asarray(table[start : start + height], np.float32) for start in range(0, max(len(table), 1), height))


def row_blocks(table: Table) -> Iterator[np.ndarray]:
    """Runs of one height, of which there are only three. The last ends in rows of zeros."""
    height = _height(table)
    return (run if len(run) == height else np.pad(run, [(0, height - len(run)), (0, 0)]) for run in row_runs(table))


def map_rows(function: Callable[..., Any], table: Table, *constants: Any, workers: Workers = ONE_DEVICE) -> Any:
    """`function(table, *constants)` as NumPy arrays, for a JAX function that treats each of the (N, D) rows alone."""
    compiled, results = workers.compile_for_rows(function, *constants), []
    for block in row_blocks(table):
        results.append(compiled(block))
        if len(results) > 1:  # the devices stay one block behind, and no more
            results[-2] = jax.device_get(results[-2])
    return jax.tree.map(lambda *parts: np.concatenate(parts)[: len(table)], *jax.device_get(results))


def _height(table: Table) -> int:
    most = min(len(table), _MOST_BLOCK_VALUES // max(table.shape[1], 1))
    return next((height for height in _HEIGHTS if height <= most), _HEIGHTS[-1])
