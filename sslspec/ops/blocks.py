"""Run a jitted function over any number of rows, in bounded memory and with few compilations."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jax.typing import ArrayLike

_SMALL, _LARGE = 256, 4096
_LARGE_BLOCK_VALUES = 1 << 23


def row_blocks(rows: np.ndarray) -> Iterator[np.ndarray]:
    """Cut (N, D) into blocks of one of two heights. The last block ends in rows of zeros."""
    height = _LARGE if len(rows) >= _LARGE and _LARGE * rows.shape[1] <= _LARGE_BLOCK_VALUES else _SMALL
    for start in range(0, max(len(rows), 1), height):
        block = rows[start : start + height]
        yield block if len(block) == height else np.pad(block, [(0, height - len(block)), (0, 0)])


def map_rows(function: Callable[..., Any], rows: ArrayLike, *constants: Any) -> Any:
    """`function(rows, *constants)` as NumPy arrays, for a function that treats each of the (N, D) rows alone."""
    table = np.asarray(rows, np.float32)
    constants = jax.device_put(constants)
    results = [jax.device_get(function(block, *constants)) for block in row_blocks(table)]
    return jax.tree.map(lambda *parts: np.concatenate(parts)[: len(table)], *results)
