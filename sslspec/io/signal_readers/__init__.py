"""Read signals from a file, a folder or a glob. Each layout has a module, which is imported when it is needed."""

import contextlib
import dataclasses
import glob
import itertools
import logging
import os
import pkgutil
import re
from collections.abc import Iterator
from pathlib import Path

from sslspec.errors import InputError
from sslspec.io.bucket import in_bucket, local_input, with_urls
from sslspec.io.recordings.formats import NAME_THE_FORMAT, UNTELLING, format_of, requested_suffix
from sslspec.io.recordings.listing import list_files
from sslspec.io.recordings.options import ReadOptions
from sslspec.io.signal_readers.har import har_parts, read_har
from sslspec.io.signal_readers.iq_recordings import IqFile, iq_recordings_among, open_iq_files
from sslspec.io.signals import Signals, concatenate
from sslspec.io.text import file_errors

MAX_TEXT_BYTES = 512 << 20
_BINARY_READERS = {
    ".npz": "numpy_files:read_npz",
    ".npy": "numpy_files:read_npy",
    **dict.fromkeys((".pkl", ".pickle", ".dat"), "rml2016:read_rml2016"),
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), "hdf5:read_hdf5"),
}
_TEXT_READERS = {".ts": "uea:read_ts", **dict.fromkeys((".tsv", ".csv", ".txt", ""), "series_table:read_series_table")}
_PACKED = re.compile(r"\.(gz|bz2|xz)$")
_ARCHIVE_PART = re.compile(r"_(TRAIN|TEST)(\.|$)")
_NOTES = re.compile(r"readme|licen[cs]e|classes", re.IGNORECASE)
_SUPPORTED = (
    "signals are read from .npz, .npy, RML pickles, HDF5, .ts, .tsv, .csv, .txt, the UCI HAR folder, "
    "and IQ recordings (.cu8, .cs8, .cs16, .cf32, WAV, SigMF, or any name with --config.data.format)"
)

_log = logging.getLogger(__name__)


def read_signals(
    path: str | os.PathLike[str], sample_rate_hz: float | None = None, center_hz: float | None = None, format: str = ""
) -> Signals | list[IqFile]:
    """Signals; or IQ recordings, in which the caller has yet to find them. See `sslspec.load_signals`."""
    found = _read_local(
        local_input(path), ReadOptions(sample_rate_hz=sample_rate_hz, center_hz=center_hz, format=format)
    )
    if isinstance(found, list) or not in_bucket(path):
        return found
    sources = tuple(dataclasses.replace(source, name=with_urls(source.name)) for source in found.sources)
    return dataclasses.replace(found, sources=sources)


def _read_local(given: Path, options: ReadOptions) -> Signals | list[IqFile]:
    files = list_files(given)
    if given.is_dir() and har_parts(given):
        with _errors_of(given):
            return read_har(given)
    requested = requested_suffix(options.format)
    requested = requested if requested in _BINARY_READERS | _TEXT_READERS else ""
    if not requested and (recordings := iq_recordings_among(files, options.format)):
        fixed = itertools.takewhile(lambda part: not glob.has_magic(part), given.parts[:-1])
        root = given if given.is_dir() else given.parent if given.is_file() else Path(*fixed)
        return open_iq_files(recordings, root, options)
    untold = [file for file in files if requested and file.suffix.lower() in (requested, *UNTELLING)]
    chosen = files if files == [given] else untold or _data_among(files)
    if not chosen:
        raise InputError(f"{given} holds no signals; {_SUPPORTED}")
    if others := sorted(file.name for file in set(files) - set(chosen)):
        _log.info("Reading %d file(s), and passing over %d: %s", len(chosen), len(others), ", ".join(others[:5]))
    return concatenate([_read_file(file, requested or _suffix(file)) for file in chosen])


def _suffix(path: Path) -> str:
    unpacked = Path(_PACKED.sub("", path.name.lower())).suffix
    return unpacked if unpacked in _TEXT_READERS else path.suffix.lower()


def _data_among(files: list[Path]) -> list[Path]:
    """Downloads come with notes, and the UCR and UEA archives ship each part in several formats."""
    if binary := [file for file in files if _suffix(file) in _BINARY_READERS]:
        return binary
    text = [file for file in files if _suffix(file) in _TEXT_READERS and not _NOTES.match(file.name)]
    if parts := [file for file in text if _ARCHIVE_PART.search(file.name)]:
        suffix = min(map(_suffix, parts), key=list(_TEXT_READERS).index)
        return sorted((file for file in parts if _suffix(file) == suffix), key=lambda file: "_TEST" in file.name)
    return [file for file in text if _suffix(file)]


def _read_file(path: Path, suffix: str) -> Signals:
    with _errors_of(path):
        size = path.stat().st_size
        if not size:
            raise InputError(f"{path} is empty")
        if (reader := (_BINARY_READERS | _TEXT_READERS).get(suffix)) is None:
            hint = "unpack it first" if suffix in (".zip", ".tar", ".gz", ".bz2", ".xz") else _SUPPORTED
            raise InputError(f"{path} is in no format of signals; {hint}")
        if suffix in _TEXT_READERS and size > MAX_TEXT_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_TEXT_BYTES >> 20} MiB of text; save it as HDF5")
        if suffix in _TEXT_READERS and (recording := format_of(path, path.suffix.lower())):
            raise InputError(f"{path} is a waterfall ({recording.name}), not signals; it is for --config=explore")
        return pkgutil.resolve_name(f"{__name__}.{reader}")(path)


@contextlib.contextmanager
def _errors_of(path: Path) -> Iterator[None]:
    """Whatever goes wrong in reading ends as one line that names the file."""
    try:
        with file_errors(path):
            yield
    except MemoryError:
        raise InputError(f"{path} does not fit in memory; HDF5 and .npy files are read piece by piece") from None
    except Exception as error:  # the parsers of NumPy and HDF5 raise almost anything at a damaged file
        cause = str(error) if isinstance(error, InputError) else f"it is damaged or in another format ({error!r:.200})"
        cause += f"; {NAME_THE_FORMAT}" if path.suffix.lower() == ".dat" else ""
        raise InputError(cause if str(path) in cause else f"{path}: {cause}") from error
