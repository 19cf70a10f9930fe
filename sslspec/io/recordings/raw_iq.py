"""Interleaved I and Q without a header, and what a file's name says about it."""

import dataclasses
import re
from pathlib import Path

import numpy as np

from sslspec.errors import InputError
from sslspec.io.captures import Capture, Encoding, values_of, whole_samples
from sslspec.io.clock import parse_stamps, time_zone
from sslspec.io.recordings.options import ReadOptions
from sslspec.io.spool import Spool

_COMPONENTS = {
    ".cu8": "u1",
    ".cs8": "i1",
    ".cs16": "<i2",
    ".sc16": "<i2",
    ".cf32": "<f4",
    ".fc32": "<f4",
    ".cfile": "<f4",
    ".cf64": "<f8",
}
_GQRX = re.compile(r"gqrx_(\d{8})_(\d\d)(\d\d)(\d\d)_(\d+)_(\d+)_fc", re.IGNORECASE)
_QUANTITY = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([kmg]?)(hz|sps|)(?![a-z\d])", re.IGNORECASE)
_PREFIXES = {"": "e0", "k": "e3", "m": "e6", "g": "e9"}


@dataclasses.dataclass(frozen=True)
class Named:
    rate_hz: float | None
    center_hz: float | None
    start_time: float | None


def component_of(path: Path) -> np.dtype | None:
    """The type of I and Q, if the name is that of a raw IQ file."""
    code = "<f4" if path.suffix.lower() == ".raw" and _GQRX.search(path.name) else _COMPONENTS.get(path.suffix.lower())
    return None if code is None else np.dtype(code)


def from_name(path: Path, options: ReadOptions) -> Named:
    """What the options say, or else the name: GQRX's, or parts like `433.92M`, `433920kHz`, `250k` and `2Msps`."""
    rates, centres, start_time = [], [], None
    if gqrx := _GQRX.search(path.name):
        date, hour, minute, second, centre, rate = gqrx.groups()
        rates, centres = [float(rate)], [float(centre)]
        try:  # GQRX names its files in UTC
            start_time = float(parse_stamps([f"{date} {hour}:{minute}:{second}"], time_zone(""))[0])
        except ValueError as error:
            raise InputError(f"{path}: in its name, {error}") from None
    for number, prefix, unit in () if gqrx else _QUANTITY.findall(path.stem):
        value = float(number + _PREFIXES[prefix.lower()])
        if unit.lower() == "sps" or (prefix.lower(), unit) == ("k", ""):
            rates.append(value)
        elif unit or prefix == "M" or (prefix and "." in number):  # 10m is a distance, and 5G a network
            centres.append(value)
    center_hz = max(centres, default=None) if options.center_hz is None else options.center_hz
    return Named(options.sample_rate_hz or max(rates, default=None) or None, center_hz, start_time)


def read_raw_iq(path: Path, options: ReadOptions, spool: Spool) -> list[Capture]:
    encoding, named = Encoding(np.dtype(component_of(path))), from_name(path, options)
    count = whole_samples(path, path.stat().st_size, encoding)
    return [
        Capture(
            str(path), values_of(path), encoding, 0, count, named.rate_hz, named.center_hz, named.start_time, file=path
        )
    ]
