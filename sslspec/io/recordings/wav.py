"""WAV: two channels are I and Q, and one channel is real-valued samples."""

import logging
import struct
from pathlib import Path
from typing import IO, Any

import numpy as np

from sslspec.errors import InputError
from sslspec.io.captures import Capture, Encoding, values_of, whole_samples
from sslspec.io.recordings.options import ReadOptions
from sslspec.io.recordings.raw_iq import from_name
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
_SIZE_UNKNOWN = (0, 0x7FFFFFFF, 0xFFFFFFFF)  # left by recorders that were stopped, and by RF64

_log = logging.getLogger(__name__)


def read_wav(path: Path, options: ReadOptions, spool: Spool) -> list[Capture]:
    # SciPy's reader cannot map a file whose header is out of date or whose samples have 24 bits.
    with path.open("rb") as file:
        try:
            chunks, size = _chunks_before_data(file)
            kind, channels, rate_hz, _, _, bits = struct.unpack_from("<HHIIHH", chunks[b"fmt "])
            kind = struct.unpack_from("<H", chunks[b"fmt "], 24)[0] if kind == _EXTENSIBLE else kind
            size = struct.unpack_from("<Q", chunks[b"ds64"], 8)[0] if b"ds64" in chunks else size
        except (struct.error, KeyError):
            raise InputError(f"{path} is cut off or is no WAV file: its header is incomplete") from None
        offset = file.tell()
    if channels not in (1, 2):
        raise InputError(f"{path} has {channels} channels, but IQ has two and real-valued samples have one")
    if (kind, bits) not in _COMPONENTS:
        raise InputError(f"{path} is a compressed or unusual WAV file; convert it to 16-bit PCM or 32-bit float")
    present = path.stat().st_size - offset
    if size > present and size not in _SIZE_UNKNOWN:
        _log.warning("%s is cut off: %d%% of its samples are there", path, 100 * present // size)
    size = present if size in _SIZE_UNKNOWN else min(size, present)

    read_values = values_of(path)

    def widened(at: int, dtype: Any, count: int) -> np.ndarray:
        """24-bit samples, presented as if each were stored in 32."""
        triples = read_values(offset + (at - offset) // 4 * 3, np.uint8, 3 * count).reshape(-1, 3)
        return np.pad(triples, ((0, 0), (1, 0))).view(dtype)[:, 0]

    encoding, named = Encoding(np.dtype(_COMPONENTS[kind, bits]), channels == 2), from_name(path, options)
    count = whole_samples(path, size // 3 * 4 if bits == 24 else size, encoding)
    rate_hz = options.sample_rate_hz or float(rate_hz) or None
    file_as_is = None if bits == 24 else path
    return [
        Capture(
            str(path),
            widened if bits == 24 else read_values,
            encoding,
            offset,
            count,
            rate_hz,
            named.center_hz if channels == 2 else options.center_hz,  # audio is named after the dial, in any mode
            file=file_as_is,
        )
    ]


def _chunks_before_data(file: IO[bytes]) -> tuple[dict[bytes, bytes], int]:
    """The start of each chunk, and the stated size of the samples, at which `file` is left."""
    chunks: dict[bytes, bytes] = {}
    file.seek(12)
    while True:
        name, size = struct.unpack("<4sI", file.read(8))
        if name == b"data":
            return chunks, size
        if name in chunks and not size:
            raise struct.error("only padding follows")
        end = file.tell() + size + size % 2
        chunks[name] = file.read(min(size, 64))
        file.seek(end)
