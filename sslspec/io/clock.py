"""Time zones, and dates and times as they are spelled in text. Wall seconds count from 1970 on a local clock."""

import contextlib
import datetime as dt
import functools
import re
import sys
import zoneinfo
from array import array
from collections.abc import Iterable, Sequence

import numpy as np
from dateutil import parser

from sslspec.errors import InputError

EARLIEST_DATE = 1e8  # 1973: a time in fewer seconds counts from the start of its recording
_DAY = 86_400
_EPOCH = dt.datetime(1970, 1, 1)
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([-+])([01]?\d)(?::?([0-5]\d))?", re.IGNORECASE)
_STAMP = re.compile(r"(.+?)[T ,]+(\d\d?:[\d:.,]+(?:\s*[ap]\.?m\.?)?\s*(?:Z|UTC|[-+][\d:]+)?)", re.IGNORECASE)
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d|(?![\d.,:]))")  # both parsers would take Excel's 15:40.0, which lacks its hour
_SPREADSHEET_1970 = 25_569  # spreadsheets count days from the end of 1899
_ZONE_STEP = 900  # clocks change on a quarter of an hour


def time_zone(name: str) -> dt.tzinfo:
    """The zone of a name such as `Europe/Ljubljana` or an offset such as `UTC+2`. UTC if the name is empty."""
    if name.upper() in ("", "UTC", "Z"):
        return dt.UTC
    if offset := _OFFSET.fullmatch(name):
        sign, hours, minutes = offset.groups()
        return dt.timezone(int(sign + "1") * dt.timedelta(hours=int(hours), minutes=int(minutes or 0)))
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"there is no time zone {name!r}; give one like Europe/Ljubljana or UTC+2") from None


def from_wall_clock(wall: np.ndarray, zone: dt.tzinfo, *, in_order: bool = True) -> np.ndarray:
    """UNIX seconds from wall seconds (n,). If they are `in_order`, the hour that autumn repeats is told apart."""
    before = np.concatenate([wall[:1], wall[:-1]])
    set_back_from = np.maximum.accumulate(np.where(wall < before - 60, before, -np.inf))
    repeated = in_order & (wall < set_back_from + 3600)
    steps, step = np.unique(2 * (wall // _ZONE_STEP).astype(np.int64) + repeated, return_inverse=True)
    clocks = [(_EPOCH + dt.timedelta(seconds=s // 2 * _ZONE_STEP)).replace(fold=s % 2) for s in steps.tolist()]
    return wall - np.array([(zone.utcoffset(clock) or dt.timedelta()).total_seconds() for clock in clocks])[step]


def utc_offsets(seconds: np.ndarray, timezone: str) -> np.ndarray:
    """What to add to UNIX `seconds` (n,) for the clock of `timezone`."""
    zone = time_zone(timezone)
    steps, step = np.unique(seconds // _ZONE_STEP * _ZONE_STEP, return_inverse=True)
    offsets = [dt.datetime.fromtimestamp(moment, zone).utcoffset() or dt.timedelta() for moment in steps.tolist()]
    return np.array([offset.total_seconds() for offset in offsets])[step]


def time_texts(seconds: np.ndarray, dated: np.ndarray, timezone: str) -> np.ndarray:
    """Times (n,) for a table: ISO 8601 with the offset where `dated`, else plain seconds, and None for NaN."""
    zone, texts = time_zone(timezone), np.full(len(seconds), None, object)
    for as_date in False, True:
        rows = np.isfinite(seconds) & (dated == as_date)
        distinct, place = np.unique(seconds[rows], return_inverse=True)
        written = [
            dt.datetime.fromtimestamp(time, zone).isoformat(timespec="microseconds")
            if as_date
            else np.format_float_positional(time, 9, trim="0")
            for time in distinct.tolist()
        ]
        texts[rows] = np.array(written, object)[place]
    return texts


def seconds_of_day(text: str) -> float:
    """Read `20:15:40`, `20:15:40.25` or `8:15 PM`. Raises ValueError."""
    if (time := _time_of_day(text)).tzinfo:
        raise ValueError(f"{text.strip()!r} is not a time of day such as 20:15:40; give its zone as data.timezone")
    return _seconds(time)


def midnights(dates: Sequence[str]) -> np.ndarray:
    """Wall seconds at the start of each of one file's dates, which together must show whether day or month is first.

    dateutil alone would guess, date by date. Raises ValueError.
    """
    distinct = list(dict.fromkeys(dates))
    readings = {tuple(_day(date.strip(), day_first) for date in distinct) for day_first in (False, True)}
    whole = [np.array(days, float) for days in readings if None not in days]
    if not whole:
        wrong = next((date for date in distinct if _day(date.strip(), False) is None), distinct[0])
        raise ValueError(f"{wrong.strip()[:40]!r} is not a date such as 2024-01-31")
    if len(whole) > 1:  # a log that runs through midnight goes on by one day, not by one month
        whole = [days for days in whole if (np.diff(days) == 1).any()]
    if len(whole) != 1:
        raise ValueError(f"the date {distinct[0].strip()!r} may have the day or the month first; save it as YYYY-MM-DD")
    day_of = dict(zip(distinct, whole[0] * _DAY, strict=True))
    return np.fromiter(map(day_of.__getitem__, dates), float)


def parse_stamps(stamps: Iterable[str], zone: dt.tzinfo, *, in_order: bool = True) -> np.ndarray:
    """UNIX seconds from dates with times. Those that state no offset are in `zone`. Raises ValueError."""
    dates, seconds, offsets = [], array("d"), array("d")
    for stamp in stamps:
        match = _STAMP.fullmatch(stamp.strip()[:100])
        if not match:
            raise ValueError(f"{stamp[:40]!r} is not a time such as 2024-01-31T20:15:40")
        dates.append(sys.intern(match[1]))
        seconds.append(_seconds(time := _time_of_day(match[2])))
        offsets.append(np.nan if (offset := time.utcoffset()) is None else offset.total_seconds())
    if not dates:
        return np.zeros(0)
    wall = midnights(dates) + seconds
    return np.where(np.isnan(offsets), from_wall_clock(wall, zone, in_order=in_order), wall - offsets)


def _time_of_day(text: str) -> dt.time:
    if _CLOCK.match(text := text.strip()[:40]):
        for parse in dt.time.fromisoformat, lambda text: parser.parse(text).timetz():  # the quick one first
            with contextlib.suppress(ValueError, OverflowError):
                return parse(text)
    raise ValueError(f"{text!r} is not a time of day such as 20:15:40")


def _seconds(time: dt.time) -> float:
    return time.hour * 3600 + time.minute * 60 + time.second + time.microsecond / 1e6


@functools.lru_cache(maxsize=4096)
def _day(date: str, day_first: bool) -> int | None:
    """Days from 1970, or None if the date cannot be read in this order."""
    if re.fullmatch(r"[2-7]\d{4}", date):
        return int(date) - _SPREADSHEET_1970
    numeric = re.fullmatch(r"(\d\d?)([-/.]) ?\d\d?\2 ?\d\d(\d\d)?\.?", date)
    day_first = bool(numeric and (day_first or numeric[2] == "."))
    try:
        # Two defaults, because dateutil fills in whatever a date leaves out.
        one, other = (parser.parse(date, default=day, dayfirst=day_first) for day in (_EPOCH, dt.datetime(1972, 3, 3)))
    except (ValueError, OverflowError):
        return None
    if one != other or (numeric and int(numeric[1]) != (one.day if day_first else one.month)):
        return None
    return (one.date() - _EPOCH.date()).days
