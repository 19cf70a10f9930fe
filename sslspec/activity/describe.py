"""Describe and name clusters from the measures of their tiles."""

import collections
import dataclasses
import datetime
from typing import Any

import numpy as np

from sslspec.activity.bursts import WIDTH_RATIO, always_on, find_pieces, signal_bins
from sslspec.activity.description import ClusterDescription
from sslspec.activity.measures import TileMeasures
from sslspec.activity.timing import Bursts, measure_timing
from sslspec.activity.units import format_duration
from sslspec.io.tiles import TileGrid

_LEAST_ROWS = 3  # fewer cannot show whether a signal comes and goes
_OUTLIERS = 0.02  # the share of tiles at either end that is left out of a cluster's range of frequencies
_DAY = 86_400


def describe_clusters(grid: TileGrid, measures: TileMeasures, cluster: np.ndarray, k: int) -> list[ClusterDescription]:
    """Describe clusters 0 to k - 1, and last -1 if any tile has it. Occupied clusters get names that differ."""
    survey = _Survey(grid, measures)
    descriptions = []
    for number in [*range(k), *([-1] if (cluster < 0).any() else [])]:
        member = cluster == number
        tiles, busy = int(member.sum()), member & measures.occupied
        description = ClusterDescription(
            cluster=number,
            name="",
            tiles=tiles,
            share=tiles / len(grid),
            occupancy=int(busy.sum()) / max(tiles, 1),
            frequency_unit=survey.frequency_unit,
            time_unit=survey.time_unit,
        )
        if description.occupied or (number < 0 and busy.any()):
            description = dataclasses.replace(description, **survey.figures(busy))
        name = "unknown" if number < 0 else description.summary() if tiles else "empty"
        descriptions.append(dataclasses.replace(description, name=name))
    return _distinct(descriptions)


def _distinct(descriptions: list[ClusterDescription]) -> list[ClusterDescription]:
    """Clusters of one name merge, so tell namesakes apart by their level, and failing that by their number."""
    for suffix in (", {0.level_db:.0f} dB", " ({0.cluster})"):
        counts = collections.Counter(description.name for description in descriptions)
        descriptions = [
            dataclasses.replace(one, name=one.name + suffix.format(one))
            if one.occupied and counts[one.name] > 1
            else one
            for one in descriptions
        ]
    return descriptions


class _Survey:
    """Every signal and burst of a recording, in Hz and seconds if all its segments give them."""

    def __init__(self, grid: TileGrid, measures: TileMeasures) -> None:
        self.grid, self.measures, segments = grid, measures, grid.recording.segments
        self.frequency_unit = "Hz" if all(s.frequencies_hz is not None for s in segments) else "bin"
        self.time_unit = "s" if all(s.row_seconds for s in segments) else "row"
        low_bin, high_bin = signal_bins(grid, measures)
        self.low, self.high = self._frequencies(low_bin, high_bin)

        rows, first_row = np.array([(segment.rows, segment.first_row) for segment in segments]).T
        step = np.array([segment.row_seconds if self.time_unit == "s" else 1.0 for segment in segments])
        self.timed, self.segment_lengths = rows.max() >= _LEAST_ROWS, rows * step
        origin = np.cumsum(self.segment_lengths) - self.segment_lengths
        self.pieces = pieces = find_pieces(grid, measures, low_bin, high_bin)
        first = np.flatnonzero(np.diff(pieces.burst, prepend=-1))
        last = np.flatnonzero(np.diff(pieces.burst, append=-1))
        head, tail = pieces.tile[first], pieces.tile[last]
        segment = grid.segment[head]
        new_channel = (np.diff(segment, prepend=-1) != 0) | (np.diff(grid.bin_start[head], prepend=-1) != 0)
        always = always_on(grid, measures)[head]
        start = np.where(always, 0, grid.row_start[head] + pieces.start[first] - first_row[segment])
        stop = np.where(always, rows[segment], grid.row_start[tail] + pieces.stop[last] - first_row[segment])
        self.bursts = Bursts(
            origin[segment] + start * step[segment],
            origin[segment] + stop * step[segment],
            segment,
            np.cumsum(new_channel, dtype=np.int32),
        )

    def _frequencies(self, start: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        low, high = start.astype(float), stop.astype(float)
        for index, segment in enumerate(self.grid.recording.segments):
            if self.frequency_unit == "Hz" and segment.frequencies_hz is not None:
                tiles, half = slice(*self.grid.first_tile[index : index + 2]), (segment.bin_width_hz or 0.0) / 2
                low[tiles] = segment.frequencies_hz[start[tiles]] - half
                high[tiles] = segment.frequencies_hz[stop[tiles] - 1] + half
        return low, high

    def figures(self, busy: np.ndarray) -> dict[str, Any]:
        """The fields of the description of the occupied tiles in the mask `busy`."""
        when, width = self._when(busy), self.high - self.low
        usual = np.quantile(width[busy], 0.5, method="lower")
        # In a tile whose main signal is far wider or narrower, another emitter outshines this one.
        busy = busy & (width <= WIDTH_RATIO * usual) & (width >= usual / WIDTH_RATIO)
        low, high = self.low[busy], self.high[busy]
        figures = {
            "freq_low": float(np.quantile(low, _OUTLIERS, method="nearest")),
            "freq_high": float(np.quantile(high, 1 - _OUTLIERS, method="nearest")),
            "centre": float(np.median(low + high) / 2),
            "bandwidth": float(np.median(high - low)),
            "one_channel": bool(np.ptp(np.quantile((low + high) / 2, [0.15, 0.85])) <= np.median(high - low)),
            "level_db": float(np.median(self.measures.level_db[busy])),
        }
        own = busy[self.pieces.tile]
        chosen, burst = np.unique(self.pieces.burst[own], return_inverse=True)
        if not self.timed or not len(chosen):
            return figures
        tile, rows = self.pieces.tile[own], self.pieces.stop[own] - self.pieces.start[own]
        tiles = np.bincount(burst, rows / np.bincount(tile, rows)[tile])
        timing = measure_timing(Bursts(*(column[chosen] for column in self.bursts)), tiles, self.segment_lengths)
        return figures | dataclasses.asdict(timing) | {"when": when}

    def _when(self, busy: np.ndarray) -> str:
        grid, segments = self.grid, self.grid.recording.segments
        dated = all(segment.dated and segment.times is not None for segment in segments)
        if not dated and len(segments) > 1:
            sources = {segment.source for segment in segments}
            seen = {segments[index].source for index in np.unique(grid.segment[busy])}
            return f"in {len(seen)} of {len(sources)} files" if len(sources) > 1 else ""
        timed = dated or (self.time_unit == "s" and segments[0].times is not None)
        start, stop = (grid.time_start, grid.time_stop) if timed else (grid.row_start, grid.row_stop)
        first, last, length = start[busy].min(), stop[busy].max(), stop.max() - start.min()
        zone = grid.recording.zone
        if dated and last - first > 2 * _DAY and (hours := _busy_hours(start, busy, zone)):
            return hours
        if last - first >= 0.8 * length:
            return "throughout"
        if dated:
            begin, end = (datetime.datetime.fromtimestamp(moment, zone) for moment in (first, last))
            return f"{begin:%Y-%m-%d %H:%M:%S} to {end:{'' if begin.date() == end.date() else '%Y-%m-%d '}%H:%M:%S %Z}"
        if timed:
            return f"from {format_duration(first, 's') if first else 'the start'} to {format_duration(last, 's')}"
        return f"rows {first:,} to {last:,}"


def _busy_hours(start: np.ndarray, busy: np.ndarray, zone: datetime.tzinfo) -> str:
    """The shortest stretch of the day with nine tenths of the activity, if that is well under the hours recorded."""
    quarters, which = np.unique(start // 900, return_inverse=True)
    hour = np.array([datetime.datetime.fromtimestamp(900 * quarter, zone).hour for quarter in quarters])[which]
    recorded = np.bincount(hour, minlength=24)
    rate = np.bincount(hour[busy], minlength=24) / np.maximum(recorded, 1)
    for hours in range(1, 17):
        window = (np.arange(24)[:, None] + np.arange(hours)) % 24
        best = int(rate[window].sum(axis=1).argmax())
        if rate[window[best]].sum() >= 0.9 * rate.sum():
            few = np.count_nonzero(recorded[window[best]]) <= 2 / 3 * np.count_nonzero(recorded)
            return f"mostly {best:02}:00 to {(best + hours) % 24:02}:00" if few and busy.sum() >= 20 else ""
    return ""
