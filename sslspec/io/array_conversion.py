"""Arrays as users save them, turned into finite float32 rows (N, C, L) and class indices."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from sslspec.errors import InputError

Kind = Literal["iq", "series"]
UNKNOWN = -1
MAX_LENGTH = 1 << 20
MAX_CHANNELS = 4096
MAX_CLASSES = 10_000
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


def as_text(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "S":
        return np.char.decode(values, "utf-8", "replace")
    if values.dtype.kind == "O":
        return np.array([_text(value) for value in values.tolist()], str)
    return values.astype(str)


def _text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode("utf-8", "replace")
    # Missing labels from pandas are None or NaN, and scikit-learn's are -1 among the strings.
    return "" if value is None or value != value or value == UNKNOWN else str(value)


def class_order(names: Sequence[str]) -> list[str]:
    """Distinct names: in the order of their values if all are numbers, else alphabetical."""
    try:
        return sorted(sorted(set(names)), key=float)
    except ValueError:
        return sorted(set(names))


def encode_labels(label: np.ndarray, classes: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """Integers (-1 where unknown) or names (empty where unknown) -> indices (N,) into distinct class names."""
    given = None if classes is None else as_text(np.asarray(classes).ravel()).tolist()
    if given is not None and (len(set(given)) < len(given) or "" in given):
        raise InputError("classes holds an empty name, or the same name twice")
    if label.dtype.kind == "O" and all(isinstance(value, int | float | np.number) for value in label):
        label = label.astype(float)
    distinct, inverse = np.unique(label if label.dtype.kind in "biuf" else as_text(label), return_inverse=True)
    if len(distinct) > MAX_CLASSES:
        raise InputError(f"label has {len(distinct)} different values, past the limit of {MAX_CLASSES} classes")
    found = distinct.tolist() if distinct.dtype.kind == "U" else _numbered_names(distinct.astype(float), given)
    names = class_order([name for name in found if name]) if given is None else given
    index = {name: i for i, name in enumerate(names)} | {"": UNKNOWN}
    if strangers := [name for name in found if name not in index]:
        raise InputError(f"the label {strangers[0]!r} is not among the classes")
    return np.array([index[name] for name in found], np.int64)[inverse], np.array(names, str)


def _numbered_names(numbers: np.ndarray, classes: list[str] | None) -> list[str]:
    numbers = np.where(np.isnan(numbers), UNKNOWN, numbers)
    if (bad := numbers[~np.isfinite(numbers) | (numbers != np.floor(numbers)) | (numbers < UNKNOWN)]).size:
        raise InputError(f"a label is a whole number from 0, -1 where unknown, or a name, but one is {bad[0]:g}")
    if classes is not None and numbers.max() >= len(classes):
        raise InputError(f"one label is {numbers.max():g}, but classes has only {len(classes)} names, counted from 0")
    return ["" if n == UNKNOWN else str(n) if classes is None else classes[n] for n in map(int, numbers)]
