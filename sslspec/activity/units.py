"""Levels, frequencies and durations as an engineer writes them."""

import math

import numpy as np

from sslspec.io.power import LOG_PER_DB

_HERTZ = ((1e9, "GHz"), (1e6, "MHz"), (1e3, "kHz"), (1.0, "Hz"))
# From which value on each unit is used, and its size.
_SECONDS = (
    (172_800, 86_400, "d"),
    (7200, 3600, "h"),
    (120, 60, "min"),
    (0.1, 1, "s"),
    (1e-3, 1e-3, "ms"),
    (0, 1e-6, "µs"),
)


def ratio_of(decibels: float) -> float:
    return math.exp(decibels * LOG_PER_DB)


def format_frequency(value: float, unit: str) -> str:
    """A width, in "Hz" or "bin", to two digits: "2.3 kHz", "12 bins"."""
    if unit != "Hz":
        return _counted(value, unit)
    size, name = _hertz_unit(float(_two_digits(value)))
    return f"{_two_digits(value / size)} {name}"


def format_duration(value: float, unit: str) -> str:
    """A duration, in "s" or "row", to two digits: "0.4 s", "13 min", "5 rows"."""
    if unit != "s":
        return _counted(value, unit)
    size, name = next((size, name) for least, size, name in _SECONDS if value >= least)
    return f"{_two_digits(value / size)} {name}"


def format_place(low: float, high: float, unit: str, resolution: float) -> str:
    """A frequency or a range of them, with digits down to `resolution`: "868.03 MHz", "88–108 MHz", "bin 40"."""
    resolution = min(resolution, low / 10) if low > 0 else resolution
    size, name = _hertz_unit(max(low, high / 1000) if low > 0 else max(-low, abs(high))) if unit == "Hz" else (1.0, "")
    decimals = max(0, math.ceil(-math.log10(resolution / size))) if unit == "Hz" and resolution > 0 else 0
    first, last = (np.format_float_positional(round(end / size, decimals) + 0.0, trim="-") for end in (low, high))
    text = first if first == last else f"{first}{' to ' if low < 0 else '–'}{last}"
    return f"{text} {name}" if name else f"{unit}{'' if first == last else 's'} {text}"


def _hertz_unit(value: float) -> tuple[float, str]:
    return next((pair for pair in _HERTZ if abs(value) >= pair[0]), _HERTZ[-1])


def _two_digits(value: float) -> str:
    return np.format_float_positional(value, 2, fractional=False, trim="-")


def _counted(value: float, unit: str) -> str:
    return f"{round(value):,} {unit}{'' if round(value) == 1 else 's'}"
