"""Interleaved I and Q without a header."""

from pathlib import Path

import numpy as np

from sslspec.io.captures import Capture, Encoding, values_of, whole_samples
from sslspec.io.recordings.file_names import from_name
from sslspec.io.recordings.options import ReadOptions
from sslspec.io.spool import Spool

# URH counts the bits of I and Q together: `.complex16s` is `.cs8`.
_SUFFIXES = {
    "u1": (".cu8", ".complex16u"),
    "i1": (".cs8", ".sc8", ".ci8", ".complex16s"),
    "<u2": (".cu16", ".complex32u"),
    "<i2": (".cs16", ".sc16", ".ci16", ".complex32s"),
    "<i4": (".cs32",),
    "<f4": (".cf32", ".fc32", ".cfile", ".complex"),
    "<f8": (".cf64", ".fc64"),
}
ENCODINGS = {suffix: Encoding(np.dtype(code)) for code, suffixes in _SUFFIXES.items() for suffix in suffixes}


def read_raw_iq(encoding: Encoding, path: Path, options: ReadOptions, spool: Spool) -> list[Capture]:
    count = whole_samples(path, path.stat().st_size, encoding)
    return [Capture(str(path), values_of(path), encoding, 0, count, *from_name(path, options.timezone), file=path)]
