"""Occupancy by channel and hour: the share of the watched time in which each emitter was on (ITU-R SM.1880)."""

import collections
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from sslspec.io.clock import time_texts, utc_offsets
from sslspec.results.assignments import Assignments
from sslspec.results.emitters import Emitter, named_emitters
from sslspec.results.names import Names

_HOUR = 3600


def hourly_occupancy(
    boxes: Iterable[Mapping[str, Any]], emitters: Sequence[Emitter], tiles: Assignments, names: Names
) -> dict[str, Any]:
    """A row for each emitter that is not dismissed, and each hour in which its frequency was watched."""
    places, dated = tiles.columns, all(tiles.dated)
    # Hours start on the local clock, which in some zones is half an hour off.
    shift = float(utc_offsets(places["time_start"][:1], tiles.timezone)[0] % _HOUR) if dated else 0.0
    on: dict[int, collections.Counter[int]] = collections.defaultdict(collections.Counter)
    for part in boxes:
        for emitter in np.unique(part["emitter"]).tolist():
            own = part["emitter"] == emitter
            on[emitter].update(_by_hour(part["time_start"][own] + shift, part["time_stop"][own] + shift))
    named, rows = named_emitters(emitters, names, tiles.timezone), []
    for index in np.flatnonzero(named["occupied"]).tolist():
        number, centre = named["emitter"][index], emitters[index]["centre_hz"]
        over = (
            places["bin_start"] == 0
            if centre is None
            else (places["freq_low_hz"] <= centre) & (centre < places["freq_high_hz"])
        )
        for hour, watched in _by_hour(places["time_start"][over] + shift, places["time_stop"][over] + shift).items():
            rows.append((index, hour * _HOUR - shift, round(watched, 3), round(min(on[number][hour] / watched, 1), 4)))
    index, start, watched, share = np.array(rows, float).reshape(-1, 4).T
    columns = {key: np.array(named[key])[index.astype(int)] for key in ("emitter", "name", "centre_hz", "bandwidth_hz")}
    return columns | {
        "hour_start": time_texts(start, np.full(len(start), dated), tiles.timezone),
        "watched_s": watched,
        "occupancy": share,
    }


def _by_hour(start: np.ndarray, stop: np.ndarray) -> dict[int, Any]:
    """The seconds that the intervals have in each hour that they touch."""
    first = (start // _HOUR).astype(int)
    counts = np.ceil(stop / _HOUR).astype(int) - first
    interval = np.repeat(np.arange(len(start)), counts)
    hour = first[interval] + np.arange(len(interval)) - (np.cumsum(counts) - counts)[interval]
    seconds = np.minimum(stop[interval], (hour + 1) * _HOUR) - np.maximum(start[interval], hour * _HOUR)
    hours, which = np.unique(hour[seconds > 0], return_inverse=True)
    return dict(zip(hours.tolist(), np.bincount(which, seconds[seconds > 0]).tolist(), strict=True))
