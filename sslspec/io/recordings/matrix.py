"""Waterfalls that are stored as a matrix in dB: HDF5 and `.npy`."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from sslspec.errors import InputError
from sslspec.io.clock import EARLIEST_DATE, parse_stamps, time_zone
from sslspec.io.levels import as_power
from sslspec.io.recording import Segment
from sslspec.io.recordings.options import NoRecordingError, ReadOptions, check_size, holds_signals
from sslspec.io.recordings.pauses import split_at_pauses
from sslspec.io.spool import Spool
from sslspec.io.text import file_errors

LOGATEC_ZONE = "UTC+02:00"
_LOGATEC_BINS, _LOGATEC_SPAN_HZ = 1024, 192e3


def read_hdf5(path: Path, options: ReadOptions, spool: Spool) -> list[Segment]:
    import h5py

    with h5py.File(path) as file:
        if "X" in file and "rss" not in file:
            raise holds_signals(path)
        if not isinstance(file.get("rss"), h5py.Dataset):
            raise InputError(
                f"{path} has no dataset 'rss' of (rows, bins) in dB; it holds {', '.join(file) or 'nothing'}"
            )
        rows, bins = _shape(path, file["rss"])
        stamps = file.get("timestamp")
        if stamps is not None and getattr(stamps, "size", None) != rows:
            raise InputError(f"{path}: 'timestamp' must have one value for each of the {rows:,} rows")
        times = None if stamps is None else _seconds(path, np.ravel(stamps[()]), options)

    def read(start: int, stop: int) -> np.ndarray:
        with file_errors(path), h5py.File(path) as file:
            return as_power(file["rss"][start:stop])

    whole = matrix_segment(path, rows, bins, read, options, logatec=True)
    return [whole] if times is None else split_at_pauses(whole, times, dated=bool(times[0] > EARLIEST_DATE))


def read_npy(path: Path, options: ReadOptions, spool: Spool) -> list[Segment]:
    try:
        array = np.load(path, mmap_mode="r")
    except (ValueError, EOFError):
        raise InputError(f"{path} is cut off, or is not an array of numbers saved by NumPy") from None
    if array.ndim == 3 or (array.ndim == 2 and array.dtype.kind == "c"):
        raise holds_signals(path)

    def read(start: int, stop: int) -> np.ndarray:
        with file_errors(path):  # mapped anew each time, so that pages already read do not stay resident
            return as_power(np.load(path, mmap_mode="r")[start:stop])

    return [matrix_segment(path, *_shape(path, array), read, options, logatec=False)]


def matrix_segment(
    path: Path, rows: int, bins: int, read: Callable[[int, int], np.ndarray], options: ReadOptions, *, logatec: bool
) -> Segment:
    """These files give no frequencies, so the options must. `sample_rate_hz` is the width of a row."""
    span_hz = options.sample_rate_hz or (_LOGATEC_SPAN_HZ if logatec and bins == _LOGATEC_BINS else None)
    segment = Segment(str(path), rows, bins, read)
    if options.center_hz is None:
        return segment
    if span_hz is None:
        raise InputError(f"{path}: center_hz needs sample_rate_hz too, as the width of a row in hertz")
    frequencies = options.center_hz + (np.arange(bins) - bins // 2) * span_hz / bins
    return dataclasses.replace(segment, frequencies_hz=frequencies, bin_width_hz=span_hz / bins)


def _shape(path: Path, array: Any) -> tuple[int, int]:
    if array.ndim != 2 or not array.size or array.dtype.kind not in "iuf":
        raise NoRecordingError(f"{path} holds {array.dtype} of shape {array.shape}; a waterfall is (rows, bins) in dB")
    check_size(path, *array.shape)
    return array.shape


def _seconds(path: Path, stamps: np.ndarray, options: ReadOptions) -> np.ndarray:
    try:
        if stamps.dtype.kind in "OS":
            texts = (stamp.decode() for stamp in stamps)
            return parse_stamps(texts, time_zone(options.timezone or LOGATEC_ZONE))
        seconds = stamps.astype(np.float64)
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: in 'timestamp', {error}") from None
    if not np.isfinite(seconds).all():
        raise InputError(f"{path}: 'timestamp' has a value that is not finite")
    while np.abs(seconds).max() > 1000 * EARLIEST_DATE:  # milliseconds, microseconds or nanoseconds
        seconds /= 1000
    return seconds
