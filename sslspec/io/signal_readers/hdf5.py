"""HDF5, read piece by piece: RML2018.01a, or datasets named as the keys of an `.npz`."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from sslspec.errors import InputError
from sslspec.io import array_conversion as arrays
from sslspec.io.fingerprint import fingerprint
from sslspec.io.labels import MAX_CLASSES
from sslspec.io.signal_readers.numpy_files import OPTIONAL_KEYS, signals_key
from sslspec.io.signals import Signals

# The order of the columns of Y. The classes.txt that comes with the file has another, which is wrong.
RML2018_CLASSES = (
    *("OOK", "4ASK", "8ASK", "BPSK", "QPSK", "8PSK", "16PSK", "32PSK", "16APSK", "32APSK", "64APSK", "128APSK"),
    *("16QAM", "32QAM", "64QAM", "128QAM", "256QAM", "AM-SSB-WC", "AM-SSB-SC", "AM-DSB-WC", "AM-DSB-SC"),
    *("FM", "GMSK", "OQPSK"),
)
_MAX_ROWS = 50_000_000
_LABELS_AT_ONCE = 1 << 16


def read_hdf5(path: Path) -> Signals:
    with h5py.File(path) as file:
        channels_last = "X" in file
        kind: arrays.Kind
        key, kind = ("X", "iq") if channels_last else signals_key(list(file))
        values = _dataset(file, key)
        if channels_last and (values.ndim != 3 or values.shape[2] != 2):
            raise InputError(f"X must have the shape (N, L, 2), as in RML2018.01a, not {values.shape}")
        kind = "iq" if values.dtype.kind == "c" else kind
        shape = (len(values), 2, values.shape[1]) if channels_last else values.shape
        shape = arrays.row_shape(shape, values.dtype, kind)
        if shape[0] > _MAX_ROWS:
            raise InputError(f"it has {shape[0]} rows, past the limit of {_MAX_ROWS}")
        extras = _rml2018_labels(file) if channels_last else {k: _column(file, k) for k in OPTIONAL_KEYS if k in file}

    def read(rows: np.ndarray) -> np.ndarray:
        # Runs of neighbouring rows are read as slices, which HDF5 serves far faster than lists.
        runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
        try:
            with h5py.File(path) as file:
                dataset = file[key]
                found = np.concatenate([dataset[run[0] : run[-1] + 1] for run in runs])
        except OSError as error:
            raise InputError(f"cannot read {path}: {error}") from error
        return arrays.filled(arrays.as_rows(found.swapaxes(1, 2) if channels_last else found, kind), kind)

    x = arrays.LazyRows(read, shape, lambda: fingerprint("hdf5", [path]))
    return Signals.from_arrays(x.loaded_if_small(), kind=kind, source=str(path), **extras)


def _dataset(file: h5py.File, key: str) -> h5py.Dataset:
    if not isinstance(dataset := file.get(key), h5py.Dataset) or not dataset.shape:
        raise InputError(f"{key} must be an array")
    return dataset


def _column(file: h5py.File, key: str) -> np.ndarray:
    arrays.check_fits_in_memory(_dataset(file, key).nbytes, key)
    return file[key][:]


def _rml2018_labels(file: h5py.File) -> dict[str, Any]:
    found: dict[str, Any] = {"snr": _column(file, "Z")} if "Z" in file else {}
    if "Y" not in file:
        return found
    hot = _dataset(file, "Y")
    if hot.ndim != 2 or len(hot) != len(file["X"]) or not 1 < hot.shape[1] <= MAX_CLASSES:
        raise InputError(f"Y must be one-hot with the shape ({len(file['X'])}, classes), not {hot.shape}")
    blocks = (hot[start : start + _LABELS_AT_ONCE] for start in range(0, len(hot), _LABELS_AT_ONCE))
    label = np.concatenate([np.where(block.any(axis=1), block.argmax(axis=1), arrays.UNKNOWN) for block in blocks])
    return found | {"label": label, "classes": RML2018_CLASSES if hot.shape[1] == len(RML2018_CLASSES) else None}
