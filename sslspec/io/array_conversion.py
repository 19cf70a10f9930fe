"""Arrays as users save them, turned into finite float32 rows (N, C, L)."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from sslspec.errors import InputError

Kind = Literal["iq", "series", "transmission"]  # the last are described by their features, in one channel
UNKNOWN = -1
MAX_LENGTH = 1 << 20
MAX_CHANNELS = 4096
MAX_BYTES_IN_MEMORY = 8 << 30
LAZY_FROM_BYTES = 256 << 20


@dataclasses.dataclass(frozen=True, eq=False)
class LazyRows:
    """Rows (N, C, L) that stay on disk until they are indexed or passed to `np.asarray`."""

    read: Callable[[np.ndarray], np.ndarray]  # rising, distinct rows (n,) -> finite float32 (n, C, L)
    shape: tuple[int, int, int]
    digest: Callable[[], str]
    dtype = np.dtype(np.float32)
    ndim = 3

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> np.ndarray:
        first, *rest = key if isinstance(key, tuple) else (key,)
        rows = np.arange(*first.indices(len(self))) if isinstance(first, slice) else self._rows(np.asarray(first))
        distinct, inverse = np.unique(rows, return_inverse=True)
        values = self.read(distinct) if distinct.size else np.empty((0, *self.shape[1:]), np.float32)
        return values[(inverse.reshape(rows.shape), *rest)]

    def _rows(self, key: np.ndarray) -> np.ndarray:
        if key.dtype == bool:
            return np.flatnonzero(key)
        if key.size and not -len(self) <= key.min() <= key.max() < len(self):
            raise IndexError(f"there are only {len(self)} rows")
        return key.astype(np.int64) % len(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)

    def loaded_if_small(self) -> "np.ndarray | LazyRows":
        return self[:] if 4 * math.prod(self.shape) < LAZY_FROM_BYTES else self


def check_fits_in_memory(size: int, what: str) -> None:
    if size > MAX_BYTES_IN_MEMORY:
        raise InputError(
            f"{what} would take {size / 2**30:,.0f} GiB of memory, past the limit of {MAX_BYTES_IN_MEMORY >> 30} GiB; "
            "HDF5 and .npy files of any size are read piece by piece"
        )


def row_shape(shape: tuple[int, ...], dtype: np.dtype, kind: Kind) -> tuple[int, int, int]:
    """The (N, C, L) that `as_rows` would make of such an array."""
    if dtype.kind not in "biufc":
        raise InputError(f"signals must be numbers, not {dtype}")
    if dtype.kind == "c" and len(shape) == 3 and shape[1] == 1:
        shape = (shape[0], shape[2])
    if kind == "iq":
        if not (len(shape) == 2 if dtype.kind == "c" else len(shape) == 3 and shape[1] == 2):
            hint = "; swap its last two axes" if len(shape) == 3 and shape[2] == 2 else ""
            raise InputError(f"radio frames have the shape real (N, 2, L) or complex (N, L), not {dtype} {shape}{hint}")
        count, channels, length = shape[0], 2, shape[-1]
    elif len(shape) in (2, 3):
        count, channels, length = shape[0], shape[1] if len(shape) == 3 else 1, shape[-1]
    else:
        raise InputError(f"series have the shape (N, L) or (N, channels, L), not {shape}")
    if not count * channels * length:
        raise InputError(f"there are no signals: the shape is {shape}")
    if length > MAX_LENGTH or channels > MAX_CHANNELS:
        raise InputError(f"the shape {shape} is past the limit of {MAX_CHANNELS} channels of {MAX_LENGTH} samples")
    return count, channels, length


def is_ragged(x: Any) -> bool:
    """Whether `x` is a list of signals that NumPy makes no array of numbers of, as their lengths differ."""
    try:
        values = np.asarray(x)
    except ValueError:
        return True
    return values.dtype.kind == "O" and values.ndim == 1 and len(values) > 0 and np.iterable(values[0])


def stacked(x: Any) -> np.ndarray:
    """`x` as one array. In a list of signals of unequal length, the shorter ones end in NaN."""
    if not is_ragged(x):
        return np.asarray(x)
    try:
        rows = [np.asarray(row) for row in x]
        shape = (len(rows), *rows[0].shape[:-1], max(row.shape[-1] for row in rows))
    except (ValueError, IndexError):
        rows = []
    if not rows or not all(row.ndim and row.dtype.kind in "biufc" for row in rows):
        raise InputError("each signal of a list must be an array of numbers, (L,) or (channels, L)")
    dtype = np.result_type(np.float32, *{row.dtype for row in rows})
    check_fits_in_memory(dtype.itemsize * math.prod(shape), "padding the signals to one length")
    padded = np.full(shape, complex(np.nan, np.nan) if dtype.kind == "c" else np.nan, dtype)
    for number, row in enumerate(rows):
        if row.shape[:-1] != shape[1:-1]:
            raise InputError(
                f"signal {number} has the shape {row.shape}, and the first {rows[0].shape}; only L may differ"
            )
        padded[number, ..., : row.shape[-1]] = row
    return padded


def as_rows(values: np.ndarray, kind: Kind) -> np.ndarray:
    """`values` as float32 (N, C, L), in which what is missing is still NaN or infinite."""
    shape = row_shape(values.shape, values.dtype, kind)
    if values.dtype.kind == "c":
        values = np.stack([values.real, values.imag], axis=1)
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(values, np.float32).reshape(shape)


def filled(rows: np.ndarray, kind: Kind) -> np.ndarray:
    """Replace what is not finite, so that no model meets it.

    A radio frame is silent there. A series is interpolated across gaps, and holds its first and last value beyond them.
    """
    known = np.isfinite(rows)
    if known.all():
        return rows
    rows = np.where(known, rows, np.float32(0))
    if kind == "series":
        times = np.arange(rows.shape[-1])
        for at in zip(*np.nonzero(known.any(-1) & ~known.all(-1)), strict=True):
            rows[at] = np.interp(times, times[known[at]], rows[at][known[at]])
    return rows


def with_length(rows: np.ndarray, length: int, kind: Kind) -> np.ndarray:
    """Crop rows (N, C, L) at their end, or pad them as `filled` would."""
    padding = ((0, 0), (0, 0), (0, max(length - rows.shape[-1], 0)))
    return np.pad(rows[..., :length], padding, mode="edge" if kind == "series" else "constant")


def per_row(name: str, values: Any, count: int) -> np.ndarray:
    column = np.asarray(values)
    if column.shape not in ((count,), (count, 1)):
        raise InputError(f"{name} needs one value for each of the {count} signals, but has the shape {column.shape}")
    return column.reshape(count)
