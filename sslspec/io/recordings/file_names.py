"""What recorders put into the name of an IQ file: its centre frequency, its rate and its start."""

import datetime as dt
import re
from pathlib import Path
from typing import NamedTuple

from sslspec.io.clock import time_zone

GQRX = re.compile(r"gqrx_\d{8}_\d{6}_(\d+)_(\d+)_fc", re.IGNORECASE)
_STAMPS = (
    # SDR#, HDSDR, SDRuno, GQRX, Universal Radio Hacker (URH) and SatDump; then SDR++.
    re.compile(
        r"(?<!\d)(?P<year>(19|20)\d\d)-?(?P<month>\d\d)-?(?P<day>\d\d)[-_T ]"
        r"(?P<hour>\d\d)[-_:]?(?P<minute>\d\d)[-_:]?(?P<second>\d\d)(?P<utc>Z|UTC)?(?![a-zA-Z\d])"
    ),
    re.compile(
        r"(?<!\d)(?P<hour>\d\d)-(?P<minute>\d\d)-(?P<second>\d\d)(?P<utc>Z)?_"
        r"(?P<day>\d\d)-(?P<month>\d\d)-(?P<year>(19|20)\d\d)(?!\d)"
    ),
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_QUANTITY = re.compile(r"(?<![a-z\d.])(\d+(?:\.\d+)?)([kmg]?)(hz|sps|)(?![a-z\d])", re.IGNORECASE)
_WITH_COMMAS = re.compile(r"(?<![a-z\d.,])(\d+(?:,\d+)+)(?=([kmg]?)(hz|sps|)(?![a-z\d]|\.\d))", re.IGNORECASE)
_PREFIXES = {"": "e0", "k": "e3", "m": "e6", "g": "e9"}
# URH writes `433_92MHz-2_4MSps-2MHz`, with the bandwidth last. Elsewhere `1_433MHz` is the first take at 433 MHz.
_URH = re.compile(r"Hz-[\d_]+[kmg]?sps|\.complex\w*$", re.IGNORECASE)
_URH_BANDWIDTH = re.compile(r"(?<=Sps)-[\d_]+[kmg]?Hz", re.IGNORECASE)
_URH_POINT = re.compile(r"((?<![\w.])\d{1,3}|(?<=_)[1-9]\d\d)_(?=\d+[kmg]?(hz|sps))", re.IGNORECASE)
_OBVIOUS_POINT = re.compile(r"((?<![a-z\d.])[1-9]\d\d(?=_\d\d?MHz)|(?<=Hz_)\d\d?(?=_\d+Msps))_", re.IGNORECASE)


class Named(NamedTuple):
    rate_hz: float | None
    center_hz: float | None
    start_time: float | None  # UNIX seconds


def from_name(path: Path, timezone: str) -> Named:
    """Read parts like `433.92M`, `433920kHz`, `250k`, `2Msps` and `20240101_120000Z`. Without Z a time is local."""
    name, start_time, gqrx = path.name, None, GQRX.search(path.name)
    for pattern in _STAMPS:
        if stamp := pattern.search(name):
            start_time = _seconds(stamp, dt.UTC if gqrx or stamp["utc"] else time_zone(timezone))
            name = name if start_time is None else name.replace(stamp[0], " ")
    if gqrx:
        return Named(float(gqrx[2]) or None, float(gqrx[1]), start_time)
    name = _WITH_COMMAS.sub(_without_commas, _DATE.sub("date", name))
    if _URH.search(name):
        name = _URH_POINT.sub(r"\1.", _URH_BANDWIDTH.sub("", name))
    rates, centres = [], []
    for number, prefix, unit in _QUANTITY.findall(_OBVIOUS_POINT.sub(r"\1.", name)):
        value = float(number + _PREFIXES[prefix.lower()])
        if unit.lower() == "sps" or (prefix.lower(), unit) == ("k", ""):
            rates.append(value)
        elif unit or prefix == "M" or (prefix and "." in number):  # 10m is a distance, and 5G a network
            centres.append(value)
    return Named(max(rates, default=None) or None, max(centres, default=None), start_time)


def _without_commas(match: re.Match[str]) -> str:
    """`433,92MHz` has a decimal comma and `433,920kHz` groups thousands. `1,090MHz` may do either, and says nothing."""
    number, prefix, unit = (part.lower() for part in match.groups())
    if not re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", number):
        return number.replace(",", ".", 1) if number.count(",") == 1 else number
    if prefix in ("", "k"):
        return number.replace(",", "")
    return "x" if prefix == "m" and unit != "sps" and number.index(",") == 1 else number.replace(",", ".")


def _seconds(stamp: re.Match[str], zone: dt.tzinfo) -> float | None:
    year, month, day, hour, minute, second = map(int, stamp.group("year", "month", "day", "hour", "minute", "second"))
    try:
        return dt.datetime(year, month, day, hour, minute, second, tzinfo=zone).timestamp()
    except ValueError:  # other numbers, which only look like a date
        return None
