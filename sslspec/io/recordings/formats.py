"""Tell a file's format from its first bytes, its name, and what the user says."""

import dataclasses
import functools
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from sslspec.errors import InputError
from sslspec.io.captures import Capture
from sslspec.io.recording import Segment
from sslspec.io.recordings import logatec, matrix, raw_iq, sigmf, sweep_binary, sweep_csv, sweep_lines, wav
from sslspec.io.recordings.file_names import GQRX
from sslspec.io.recordings.options import NoRecordingError, ReadOptions, holds_signals
from sslspec.io.spool import Spool
from sslspec.io.text import file_errors, read_head

SUPPORTED = (
    "sslspec reads sweep CSV, raw IQ (.cu8, .cs8, .cs16, .cf32, or any name with --config.data.format), WAV, SigMF, "
    "LOG-a-TEC JSON Lines, HDF5 and .npy"
)
RAW_IQ = "raw IQ"
UNTELLING = (".bin", ".iq", ".dat", ".data", ".raw", ".dump", ".cap")
NAME_THE_FORMAT = "if it is IQ, give --config.data.format=cu8, cs8, cs16 or cf32"
_SIGNAL_SUFFIXES = (".npz", ".pkl", ".ts")
_DATE_AND_TIME = re.compile(r"\d{4}-\d\d-\d\d, \d")
_TEXT = re.compile(rb"[^\x00-\x08\x0e-\x1f\x7f]*")


@dataclasses.dataclass(frozen=True)
class Format:
    name: str
    read: Callable[[Path, ReadOptions, Spool], list[Segment] | list[Capture]]
    zone: str = "UTC"  # of its times, unless the user says otherwise
    is_iq: bool = False


SWEEP_CSV = Format("sweep CSV", sweep_csv.read_sweep_csv)
_SWEEP_BINARY = Format("hackrf_sweep binary", sweep_binary.read_sweep_binary)
_SIGMF = Format("SigMF", sigmf.read_sigmf, is_iq=True)
_LOGATEC = Format("LOG-a-TEC JSON Lines", logatec.read_logatec, matrix.LOGATEC_ZONE)
_BY_SUFFIX = {
    **{
        suffix: Format(RAW_IQ, functools.partial(raw_iq.read_raw_iq, encoding), is_iq=True)
        for suffix, encoding in raw_iq.ENCODINGS.items()
    },
    ".wav": Format("WAV", wav.read_wav, is_iq=True),
    ".npy": Format("NumPy", matrix.read_npy),
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), Format("HDF5", matrix.read_hdf5, matrix.LOGATEC_ZONE)),
}
_BY_REQUEST = _BY_SUFFIX | {".csv": SWEEP_CSV, ".jsonl": _LOGATEC, ".sigmf": _SIGMF}


def requested_suffix(format: str) -> str:
    """`.cu8` from `cu8`, `CU8` or `.cu8`; empty if no format is asked for."""
    return "." + format.lower().strip(". ") if format else ""


def suffixes_of(files: Sequence[Path], format: str, *, mixed: bool = False) -> dict[Path, str]:
    """The suffix by which each file is to be read. In a mixed folder, a `format` leaves notes and pictures alone."""
    requested, alike = requested_suffix(format), not mixed and len({file.suffix.lower() for file in files}) == 1
    if requested and requested not in _BY_REQUEST:
        raise NoRecordingError(f"there is no format {format!r}; choose from {', '.join(s[1:] for s in _BY_REQUEST)}")

    def suffix_of(file: Path) -> str:
        own = file.suffix.lower()
        if requested and (alike or (own in raw_iq.ENCODINGS and requested in raw_iq.ENCODINGS)):
            return requested
        # `a_433.92M_250k` and `a.001` have no suffix to speak of.
        if requested and (own in UNTELLING or (not own[1:2].isalpha() and not _TEXT.fullmatch(_start(file)))):
            return requested
        return ".cf32" if own == ".raw" and GQRX.search(file.name) else own

    return {file: suffix_of(file) for file in files}


def format_of(path: Path, suffix: str) -> Format | None:
    """None if the file is no recording. One that only looks like it gets a format, whose reader says what is wrong."""
    if sigmf.is_sigmf(path):
        return _SIGMF
    if suffix == sigmf.DATA:
        raise InputError(f"{path} needs {path.with_suffix(sigmf.META).name} beside it")
    start = _start(path)
    if wav.is_wav(start):
        return _BY_SUFFIX[".wav"]
    if sweep_binary.is_sweep_binary(start):
        return _SWEEP_BINARY
    if suffix in _BY_SUFFIX or (suffix in _BY_REQUEST and suffix != path.suffix.lower()):
        return _BY_REQUEST[suffix]
    head = read_head(path).decode("utf-8-sig", errors="replace")
    if logatec.is_logatec(head):
        return _LOGATEC
    return SWEEP_CSV if _DATE_AND_TIME.match(head) or sweep_lines.is_sweep(head) else None


def why_not_a_recording(path: Path) -> NoRecordingError:
    if not _start(path):
        return NoRecordingError(f"{path} is empty")
    if (meta := path.with_suffix(sigmf.META)).is_file():
        return NoRecordingError(f"{path} does not say how it is stored; give {meta}")
    if path.suffix.lower() in _SIGNAL_SUFFIXES:
        return holds_signals(path)
    if path.suffix.lower() in UNTELLING:
        return NoRecordingError(f"{path} does not say how it is stored; {NAME_THE_FORMAT}")
    if read_head(path, 2) in (b"\xff\xfe", b"\xfe\xff"):
        return NoRecordingError(f"{path} is UTF-16 text; save it again as UTF-8 (in Excel, 'CSV UTF-8')")
    if {".csv", ".tsv", ".txt"} & set(path.suffixes):
        return NoRecordingError(
            f"{path} is no sweep: its rows must be {sweep_lines.LAYOUT} (for signals, use --config=classify)"
        )
    return NoRecordingError(f"{path} is not a recording; {SUPPORTED}")


def _start(path: Path) -> bytes:
    """As stored: samples may happen to begin like a compressed file."""
    with file_errors(path), path.open("rb") as file:
        return file.read(256)
