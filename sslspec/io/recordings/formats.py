"""Tell a file's format from its name and its first bytes."""

import dataclasses
import re
from collections.abc import Callable
from pathlib import Path

from sslspec.errors import InputError
from sslspec.io.captures import Capture
from sslspec.io.recording import Segment
from sslspec.io.recordings import logatec, matrix, raw_iq, sigmf, sweep_csv, sweep_lines, wav
from sslspec.io.recordings.options import NoRecordingError, ReadOptions, holds_signals
from sslspec.io.spool import Spool
from sslspec.io.text import file_errors, read_head

SUPPORTED = (
    "sslspec reads sweep CSV, raw IQ (.cu8, .cs8, .cs16, .cf32), WAV, SigMF, LOG-a-TEC JSON Lines, HDF5 and .npy"
)
_SIGNAL_SUFFIXES = (".npz", ".pkl", ".ts")
_DATE_AND_TIME = re.compile(r"\d{4}-\d\d-\d\d, \d")


@dataclasses.dataclass(frozen=True)
class Format:
    name: str
    read: Callable[[Path, ReadOptions, Spool], list[Segment] | list[Capture]]
    zone: str = "UTC"  # of its times, unless the user says otherwise


def format_of(path: Path) -> Format | None:
    """None if the file is no recording. One that only looks like it gets a format, whose reader says what is wrong."""
    suffix = path.suffix.lower()
    if sigmf.is_sigmf(path):
        return Format("SigMF", sigmf.read_sigmf)
    if suffix == sigmf.DATA:
        raise InputError(f"{path} needs {path.with_suffix(sigmf.META).name} beside it")
    if raw_iq.component_of(path) is not None:
        return Format("raw IQ", raw_iq.read_raw_iq)
    if suffix == ".wav":
        return Format("WAV", wav.read_wav)
    if suffix == ".npy":
        return Format("NumPy", matrix.read_npy)
    if suffix in (".h5", ".hdf5", ".hdf"):
        return Format("HDF5", matrix.read_hdf5, matrix.LOGATEC_ZONE)
    head = read_head(path).decode("utf-8-sig", errors="replace")
    if logatec.is_logatec(head):
        return Format("LOG-a-TEC JSON Lines", logatec.read_logatec, matrix.LOGATEC_ZONE)
    if sweep_lines.is_sweep(head) or _DATE_AND_TIME.match(head):
        return Format("sweep CSV", sweep_csv.read_sweep_csv)
    return None


def why_not_a_recording(path: Path) -> NoRecordingError:
    with file_errors(path):
        if not path.stat().st_size:
            return NoRecordingError(f"{path} is empty")
    if (meta := path.with_suffix(sigmf.META)).is_file():
        return NoRecordingError(f"{path} does not say how it is stored; give {meta}")
    if path.suffix.lower() in _SIGNAL_SUFFIXES:
        return holds_signals(path)
    if path.suffix.lower() in (".iq", ".bin", ".raw", ".dat", ".data", ".complex"):
        return NoRecordingError(
            f"{path} does not say how it is stored; if it is IQ, name it .cu8, .cs8, .cs16 or .cf32"
        )
    if read_head(path, 2) in (b"\xff\xfe", b"\xfe\xff"):
        return NoRecordingError(f"{path} is UTF-16 text; save it again as UTF-8 (in Excel, 'CSV UTF-8')")
    if {".csv", ".tsv", ".txt"} & set(path.suffixes):
        return NoRecordingError(
            f"{path} is no sweep: its rows must be {sweep_lines.LAYOUT} (for signals, use --config=classify)"
        )
    return NoRecordingError(f"{path} is not a recording; {SUPPORTED}")
