"""The `.ts` files of the UEA archive, sktime and aeon."""

import re
from pathlib import Path

import numpy as np

from sslspec.errors import InputError
from sslspec.io.array_conversion import UNKNOWN, check_fits_in_memory
from sslspec.io.labels import distinct_classes, find_classes, means_unknown
from sslspec.io.signals import Signals
from sslspec.io.text import read_lines

_STAMPED_VALUE = re.compile(r",([^,()]*)\)")  # (time,value)


def read_ts(path: Path) -> Signals:
    """Lengths and channels are taken from the data, as headers are often wrong about them."""
    stripped = ((number, line.strip()) for number, line in enumerate(read_lines(path), 1))
    lines = ((number, line) for number, line in stripped if line and not line.startswith(("#", "%")))
    tags: dict[str, list[str]] = {}
    for _, line in lines:
        tag, *words = line.split()
        if tag.lower() == "@data":
            break
        tags[tag.lower()] = words
    else:
        raise InputError("a .ts file needs a line @data before its series")

    def is_set(tag: str) -> bool:
        return [word.lower() for word in tags.get(tag, [])[:1]] == ["true"]

    labelled, has_target, stamped = is_set("@classlabel"), is_set("@targetlabel"), is_set("@timestamps")
    series: list[list[np.ndarray]] = []
    names = []
    for number, line in lines:
        if labelled or has_target:
            line, _, name = line.rpartition(":")
            names.append(name.strip())
        try:
            series.append(_channels(line, stamped))
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
        if len(series[-1]) != len(series[0]):
            raise InputError(
                f"{path}, line {number}: {len(series[-1])} channels, but the first row has {len(series[0])}"
            )
    if not series:
        raise InputError("there are no series after @data")

    shape = len(series), len(series[0]), max(len(channel) for row in series for channel in row)
    check_fits_in_memory(4 * shape[0] * shape[1] * shape[2], "padding the series to one length")
    x = np.full(shape, np.nan)
    for padded, row in zip(x, series, strict=True):
        for target, channel in zip(padded, row, strict=True):
            target[: len(channel)] = channel
    if not labelled:
        return Signals.from_arrays(x, kind="series", source=str(path))
    declared = list(dict.fromkeys(tags["@classlabel"][1:]))
    spelling = {name.lower(): name for name in declared} | {name: name for name in declared}
    names = [spelling.get(name, spelling.get(name.lower(), name)) for name in names]
    found = [name for name in dict.fromkeys(names) if not means_unknown(name)]
    undeclared = [name for name, index in zip(found, find_classes(found, declared), strict=True) if index == UNKNOWN]
    classes = declared + distinct_classes(undeclared)
    return Signals.from_arrays(x, names, kind="series", classes=classes, source=str(path))


def _channels(line: str, stamped: bool) -> list[np.ndarray]:
    if not line:
        raise ValueError("the header promises a class after the last colon, but there is none")
    if stamped:  # a time may hold colons, but a channel ends in a bracket
        channels = [",".join(_STAMPED_VALUE.findall(channel)) for channel in re.split(r"(?<=\))\s*:", line)]
    else:
        channels = [channel.strip(", ") for channel in line.removesuffix(":").split(":")]
    return [_values(channel.replace("?", "nan").split(",")) for channel in channels]


def _values(cells: list[str]) -> np.ndarray:
    try:
        return np.array(cells, float)
    except ValueError:
        return np.array([cell.strip() or "nan" for cell in cells], float)
