"""WAV: two channels are I and Q, and one channel is real-valued samples.

SciPy's reader cannot map a file whose size field has wrapped or is out of date, or whose samples have 24 bits.
"""

import contextlib
import dataclasses
import datetime as dt
import logging
import re
import struct
from pathlib import Path
from typing import IO, Any

import numpy as np

from sslspec.errors import InputError
from sslspec.io.captures import Capture, Encoding, ReadValues, values_of, whole_samples
from sslspec.io.clock import EARLIEST_DATE
from sslspec.io.recordings.file_names import from_name
from sslspec.io.recordings.options import ReadOptions
from sslspec.io.spool import Spool

_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_COMPONENTS = {
    (_PCM, 8): "u1",
    (_PCM, 16): "<i2",
    (_PCM, 24): "<i4",
    (_PCM, 32): "<i4",
    (_FLOAT, 32): "<f4",
    (_FLOAT, 64): "<f8",
}
_SIZE_UNKNOWN = (0, 0x7FFFFFFF, 0xFFFFFFFF)  # left by recorders that were stopped
_WRAP = 1 << 32  # of sizes, and of the frequency in an `auxi` chunk
_CHUNK_BYTES_KEPT = 1 << 14
_TAG_BYTES = 128  # of an ID3v1 tag, which follows the samples without being a chunk
_SAMPLES_COMPARED = 1 << 14

_log = logging.getLogger(__name__)


def is_wav(start: bytes) -> bool:
    return start[:4] in (b"RIFF", b"RF64", b"BW64") and start[8:12] == b"WAVE"


def read_wav(path: Path, options: ReadOptions, spool: Spool) -> list[Capture]:
    try:
        chunks, offset, size = _layout(path)
        kind, channels, rate_hz, _, _, bits = struct.unpack_from("<HHIIHH", chunks[b"fmt "])
        kind = struct.unpack_from("<H", chunks[b"fmt "], 24)[0] if kind == _EXTENSIBLE else kind
    except (struct.error, KeyError):
        raise InputError(f"{path} is cut off or is no WAV file: its header is incomplete") from None
    if channels not in (1, 2):
        raise InputError(f"{path} has {channels} channels, but IQ has two and real-valued samples have one")
    if (kind, bits) not in _COMPONENTS:
        raise InputError(f"{path} is a compressed or unusual WAV file; convert it to 16-bit PCM or 32-bit float")

    encoding, named = Encoding(np.dtype(_COMPONENTS[kind, bits]), channels == 2), from_name(path, options.timezone)
    center_hz, start_time = _auxiliary(chunks.get(b"auxi", b""))
    if not center_hz or (named.center_hz or 0) % _WRAP == center_hz:
        center_hz = named.center_hz
    capture = Capture(
        str(path),
        _widened(values_of(path), offset) if bits == 24 else values_of(path),
        encoding,
        offset,
        whole_samples(path, size // 3 * 4 if bits == 24 else size, encoding),
        float(rate_hz) or None,
        center_hz,
        start_time or named.start_time,
        file=None if bits == 24 else path,
    )
    if channels == 2 and not _channels_are_copies(capture):
        return [capture]
    # Audio is named after the dial, which says nothing of its frequencies unless the mode was USB.
    return [dataclasses.replace(capture, encoding=Encoding(encoding.component, False, channels), center_hz=None)]


def _layout(path: Path) -> tuple[dict[bytes, bytes], int, int]:
    """The start of each chunk, and the offset and the true size of the samples."""
    with path.open("rb") as file:
        end = path.stat().st_size
        file.seek(12)
        chunks, stated = _chunks(file, end)
        if stated is None:
            raise struct.error("no samples follow")
        offset = file.tell()
        present = end - offset
        stated = struct.unpack_from("<Q", chunks[b"ds64"], 8)[0] if b"ds64" in chunks else stated
        if stated > present:
            if stated not in _SIZE_UNKNOWN:
                _log.warning("%s is cut off: %d%% of its samples are there", path, 100 * present // stated)
            return chunks, offset, present
        size = stated + (present - stated) // _WRAP * _WRAP
        file.seek(offset + size + size % 2)
        later, _ = _chunks(file, end)
    # What follows the stated size and is no chunk is more samples: the recorder did not get to update its header.
    return later | chunks, offset, size if size and (later or present - size <= _TAG_BYTES) else present


def _chunks(file: IO[bytes], end: int) -> tuple[dict[bytes, bytes], int | None]:
    """The chunks from here on. If samples follow, `file` is left at them and their stated size is given too."""
    chunks: dict[bytes, bytes] = {}
    while len(head := file.read(8)) == 8:
        name, size = struct.unpack("<4sI", head)
        if name == b"data":
            return chunks, size
        start = file.tell()
        if not re.fullmatch(rb"[A-Za-z_][\w ]{3}", name) or start + size > end:
            break
        chunks[name] = file.read(min(size, _CHUNK_BYTES_KEPT))
        file.seek(start + size + size % 2)
    return chunks, None


def _auxiliary(chunk: bytes) -> tuple[float | None, float | None]:
    """The centre and the start, in UTC, from the `auxi` chunk of SDR#, HDSDR and SDRuno, or the XML of SDR Console."""
    if b"<SDR-XML-Root" in (text := chunk.replace(b"\0", b"")):
        stated = {key: float(value) for key, value in re.findall(rb'(\w+)="(\d+)"', text)}
        return stated.get(b"RadioCenterFreq"), stated.get(b"UTCSeconds")
    # Windows' SYSTEMTIME of the start and of the end, and then the centre.
    year, month, day, hour, minute, second, milli, center_hz = struct.unpack_from("<2H2x5H16xI", chunk.ljust(36, b"\0"))
    with contextlib.suppress(ValueError):
        start = dt.datetime(year, month, day, hour, minute, second, 1000 * milli, dt.UTC).timestamp()
        return float(center_hz), start if start > EARLIEST_DATE else None
    return float(center_hz), None


def _channels_are_copies(capture: Capture) -> bool:
    """Receivers save mono audio as stereo, which read as IQ would be mirrored about the dial."""
    middle = max(capture.count - _SAMPLES_COMPARED, 0) // 2
    samples = capture.read(middle, middle + _SAMPLES_COMPARED)
    return np.array_equal(samples.real, samples.imag) and len(np.unique(samples.real)) > 2


def _widened(read_values: ReadValues, offset: int) -> ReadValues:
    """24-bit samples, presented as if each were stored in 32."""

    def read(at: int, dtype: Any, count: int) -> np.ndarray:
        triples = read_values(offset + (at - offset) // 4 * 3, np.uint8, 3 * count).reshape(-1, 3)
        return np.pad(triples, ((0, 0), (1, 0))).view(dtype)[:, 0]

    return read
