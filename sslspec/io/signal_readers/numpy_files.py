"""`.npz` with the keys `iq` or `x`, `label`, `classes`, `snr` and `group`; and a bare `.npy`, which has no labels."""

import logging
import math
import zipfile
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from sslspec.errors import InputError
from sslspec.io import array_conversion as arrays
from sslspec.io.fingerprint import fingerprint
from sslspec.io.signal_readers.pickles import unpickle_arrays
from sslspec.io.signals import Signals, guess_kind

OPTIONAL_KEYS = ("label", "classes", "snr", "group")
_logger = logging.getLogger(__name__)


def signals_key(keys: list[str]) -> tuple[str, arrays.Kind]:
    if ("iq" in keys) == ("x" in keys):
        found = ", ".join(keys[:12]) or "none"
        raise InputError(f"signals need either the key iq (radio frames) or x (other series); its keys are {found}")
    return ("iq", "iq") if "iq" in keys else ("x", "series")


def read_npz(path: Path) -> Signals:
    with zipfile.ZipFile(path) as archive:
        keys = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        key, kind = signals_key(keys)
        if ignored := [name for name in keys if name not in (key, *OPTIONAL_KEYS)]:
            named, read = ", ".join(map(repr, ignored[:12])), ", ".join((key, *OPTIONAL_KEYS))
            _logger.warning("In %s, these keys are ignored: %s. The keys that count are %s.", path, named, read)
        extras = {name: _member(archive, name) for name in OPTIONAL_KEYS if name in keys}
        return Signals.from_arrays(_member(archive, key), kind=kind, source=str(path), **extras)


def _member(archive: zipfile.ZipFile, key: str) -> np.ndarray:
    with archive.open(f"{key}.npy") as file:
        read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        unpacked = archive.getinfo(f"{key}.npy").file_size
        arrays.check_fits_in_memory(max(math.prod(shape) * max(dtype.itemsize, 4), unpacked), key)
        if dtype.hasobject:  # as pandas makes of strings
            return np.asarray(unpickle_arrays(file))
        file.seek(0)
        return npy.read_array(file)


def read_npy(path: Path) -> Signals:
    values = npy.open_memmap(path, mode="r")
    if values.nbytes < arrays.LAZY_FROM_BYTES:
        return Signals.from_arrays(np.array(values), source=str(path))
    kind = guess_kind(values.shape, values.dtype)
    rows = arrays.LazyRows(
        # Mapped afresh for each read, so that pages already read do not stay with the process.
        lambda at: arrays.filled(arrays.as_rows(npy.open_memmap(path, mode="r")[at], kind), kind),
        arrays.row_shape(values.shape, values.dtype, kind),
        lambda: fingerprint("npy", [path]),
    )
    return Signals.from_arrays(rows, kind=kind, source=str(path))
