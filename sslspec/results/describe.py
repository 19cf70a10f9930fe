"""Describe and name clusters from their transmissions."""

import collections
import dataclasses
import datetime
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from sslspec.activity.units import format_duration
from sslspec.io.tiles import TileGrid
from sslspec.results.cover import level_above_floor
from sslspec.results.description import ClusterDescription
from sslspec.results.emitters import typical_keying, watched_span, what_it_is
from sslspec.results.timing import Bursts, measure_timing

_LEAST_ROWS = 3  # fewer cannot show whether a signal comes and goes
_OUTLIERS = 0.02  # the share of transmissions at either end that is left out of a cluster's range of frequencies
_WIDTH_RATIO = 4  # what is so much wider or narrower than is usual in a cluster is another emitter's
_DAY = 86_400


def describe_clusters(
    grid: TileGrid,
    cluster: np.ndarray,
    occupied: np.ndarray,
    members: Mapping[int, pl.DataFrame],
    k: int,
    total: Mapping[int, int],
) -> list[ClusterDescription]:
    """Describe clusters 0 to k - 1, and last -1 if it is there. All get names that differ.

    `cluster` and `occupied` are by tile. `members` holds the first of each cluster's `total` transmissions, with a
    `weight`; a cluster without any is idle.
    """
    survey, descriptions = _Survey(grid), []
    sizes, busy = (np.bincount(cluster % (k + 1), weights, k + 1) for weights in (None, occupied))
    for number in [*range(k), *([-1] if sizes[-1] or -1 in members else [])]:
        description = ClusterDescription(
            cluster=number,
            name="",
            tiles=int(sizes[number]),
            share=float(sizes[number] / len(grid)),
            occupancy=float(busy[number] / max(sizes[number], 1)),
            frequency_unit=survey.frequency_unit,
            time_unit=survey.time_unit,
            **(survey.figures(members[number], total[number]) if number in members else {}),
        )
        name = "unknown" if number < 0 else description.summary() if sizes[number] or number in members else "empty"
        descriptions.append(dataclasses.replace(description, name=name))
    return _distinct(descriptions)


def _distinct(descriptions: list[ClusterDescription]) -> list[ClusterDescription]:
    """Clusters of one name merge, so tell namesakes apart by their level, and failing that by their number."""
    for suffix in (", {0.level_db:.0f} dB", " ({0.cluster})"):
        counts = collections.Counter(description.name for description in descriptions)
        descriptions = [
            dataclasses.replace(one, name=one.name + suffix.format(one))
            if one.occupied and one.cluster >= 0 and counts[one.name] > 1
            else one
            for one in descriptions
        ]
    return descriptions


class _Survey:
    """A recording's axes, in Hz and seconds if all its segments give them."""

    def __init__(self, grid: TileGrid) -> None:
        self.grid, self.segments = grid, grid.recording.segments
        self.frequency_unit = "Hz" if all(s.frequencies_hz is not None for s in self.segments) else "bin"
        self.time_unit = "s" if all(s.row_seconds for s in self.segments) else "row"
        rows, self.first_row = np.array([(segment.rows, segment.first_row) for segment in self.segments]).T
        self.lengths = (
            np.array([watched_span(segment)[2] for segment in self.segments]) if self.time_unit == "s" else rows
        )
        self.step, self.timed = self.lengths / rows, rows.max() >= _LEAST_ROWS

    def figures(self, boxes: pl.DataFrame, total: int) -> dict[str, Any]:
        """The fields of the description of a cluster with these transmissions."""
        whole = total == len(boxes)
        if self.frequency_unit == "bin":
            boxes = boxes.with_columns(
                place=(pl.col("bin_start") + pl.col("bin_stop")) / 2,
                core_width=pl.col("bin_stop") - pl.col("bin_start"),
            )
        usual = _quantile(boxes, "core_width", 0.5)
        boxes = boxes.filter(pl.col("core_width").is_between(usual / _WIDTH_RATIO, usual * _WIDTH_RATIO))
        boxes = boxes.with_columns(
            low=pl.col("place") - pl.col("core_width") / 2, high=pl.col("place") + pl.col("core_width") / 2
        )
        figures = {
            "freq_low": _quantile(boxes, "low", _OUTLIERS),
            "freq_high": _quantile(boxes, "high", 1 - _OUTLIERS),
            "centre": _quantile(boxes, "place", 0.5),
            "bandwidth": usual,
            "one_channel": _quantile(boxes, "place", 0.85) - _quantile(boxes, "place", 0.15) <= usual,
            "level_db": float(level_above_floor(np.array(_quantile(boxes, "snr_db", 0.5)))),
            "keyed": what_it_is(typical_keying(boxes)),
        }
        if not self.timed:
            return figures
        boxes = boxes.sort("segment", "emitter", "row_start")
        segment, first = (
            boxes["segment"].to_numpy(),
            boxes["row_start"].to_numpy() - self.first_row[boxes["segment"].to_numpy()],
        )
        start = (np.cumsum(self.lengths) - self.lengths)[segment] + first * self.step[segment]
        length = boxes["duration"] if self.time_unit == "s" else boxes["row_stop"] - boxes["row_start"]
        bursts = Bursts(
            start,
            start + length.to_numpy(),
            segment,
            boxes.select(pl.struct("segment", "emitter").rle_id()).to_series().to_numpy().astype(int),
        )
        timing = measure_timing(bursts, boxes["weight"].to_numpy(), self.lengths)
        if not whole:  # its first transmissions show its rhythm, but not its share of all the time
            return figures | dataclasses.asdict(timing) | {"bursts": total, "duty_cycle": None, "train_length": None}
        return figures | dataclasses.asdict(timing) | {"when": self._when(boxes)}

    def _when(self, boxes: pl.DataFrame) -> str:
        grid, segments = self.grid, self.segments
        dated = all(segment.dated and segment.times is not None for segment in segments)
        if not dated and len(segments) > 1:
            sources = {segment.source for segment in segments}
            seen = {segments[index].source for index in boxes["segment"].unique()}
            return f"in {len(seen)} of {len(sources)} files" if len(sources) > 1 else ""
        timed = dated or (self.time_unit == "s" and segments[0].times is not None)
        edges = ("time_start", "time_stop") if timed else ("row_start", "row_stop")
        start, stop = (boxes[edge].to_numpy() for edge in edges)
        first, last, length = start.min(), stop.max(), getattr(grid, edges[1]).max() - getattr(grid, edges[0]).min()
        zone = grid.recording.zone
        if dated and last - first > 2 * _DAY:
            moments = np.unique(grid.time_start + grid.time_stop) / 2
            # A moment is busy if a transmission is on then, or was a little before.
            busy = np.searchsorted(np.sort(start), moments, "right") > np.searchsorted(
                np.sort(stop), moments - np.diff(moments, prepend=moments[0]) / 2, "right"
            )
            if hours := _busy_hours(moments, busy, zone):
                return hours
        if last - first >= 0.8 * length:
            return "throughout"
        if dated:
            begin, end = (datetime.datetime.fromtimestamp(moment, zone) for moment in (first, last))
            return f"{begin:%Y-%m-%d %H:%M:%S} to {end:{'' if begin.date() == end.date() else '%Y-%m-%d '}%H:%M:%S %Z}"
        if timed:
            return f"from {format_duration(first, 's') if first else 'the start'} to {format_duration(last, 's')}"
        return f"rows {first:,} to {last:,}"


def _quantile(boxes: pl.DataFrame, column: str, share: float) -> float:
    return float(
        np.quantile(boxes[column].to_numpy(), share, weights=boxes["weight"].to_numpy(), method="inverted_cdf")
    )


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
            return f"mostly {best:02}:00 to {(best + hours) % 24:02}:00" if few and busy.sum() >= 12 else ""
    return ""
