"""Parts of a recording, read again in more detail than the page's waterfall has."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from sslspec.activity.channeliser import Channeliser
from sslspec.activity.units import LOG_PER_DB
from sslspec.io.atomic import plain
from sslspec.io.recording import Segment
from sslspec.report.packing import pack_image
from sslspec.report.traces import pack_traces
from sslspec.results.description import keyed_text
from sslspec.results.transmissions import TransmissionTable

_ROOM, _LEAST_ROOM = 0.25, 4  # around a transmission, as in static/catalogue/boxes.js
_VALUES_PER_READ = 1 << 21
_LEAST_TRACED_BINS = 12  # a narrower channel would round off the edges of pulses
_MOST_HELD, _HELD_BYTES, _HELD_VALUES = 400, 3_000_000, 1 << 24


class Detail(NamedTuple):
    values: int  # the most that are read for one picture or trace
    pixels: int  # down and across a picture
    points: int  # of a trace


IN_FILE, SERVED = Detail(1 << 19, 128, 3000), Detail(1 << 25, 512, 40_000)


class Place(NamedTuple):
    """Rows and bins within a segment, and how many of each go into a pixel. The names are those of the page."""

    segment: int
    row: int
    rows: int
    bin: int
    bins: int
    rowStep: int
    binStep: int


def pack_patch(segments: Sequence[Segment], place: Place) -> dict[str, Any]:
    """The mean power of each pixel. What was not measured does not count."""
    segment, stop, strips = segments[place.segment], place.row + place.rows, []
    at_once = max(_VALUES_PER_READ // (segment.bins * place.rowStep), 1) * place.rowStep
    for start in range(place.row, stop, at_once):
        power_db = segment.read(start, min(start + at_once, stop))[:, place.bin : place.bin + place.bins]
        measured = np.isfinite(power_db)
        sums = np.stack([np.where(measured, np.exp(power_db * np.float64(LOG_PER_DB)), 0), measured])
        for axis, step in (1, place.rowStep), (2, place.binStep):
            sums = np.add.reduceat(sums, np.arange(0, sums.shape[axis], step), axis) if step > 1 else sums
        with np.errstate(invalid="ignore", divide="ignore"):
            strips.append(np.log(sums[0] / sums[1]) / LOG_PER_DB)
    return place._asdict() | {"image": pack_image(np.concatenate(strips))}


def closeup(
    segments: Sequence[Segment], box: Mapping[str, Any], detail: Detail, pictured: bool = True
) -> dict[str, Any]:
    """Of a row of the table of transmissions: its keying, its picture and, for IQ, its traces."""
    segment = segments[box["segment"]]
    top, bottom = box["row_start"] - segment.first_row, box["row_stop"] - segment.first_row
    row, rows = _with_room(top, bottom, segment.rows, 1)
    left, bins = _with_room(box["bin_start"], box["bin_stop"], segment.bins, 4)
    said = plain([box[key] for key in ("modulation", "symbol_rate_hz", "pulse_widths_us", "deviation_hz")])
    shown: dict[str, Any] = {"signal": keyed_text(*said), "gap_widths_us": box["gap_widths_us"]}
    if pictured and rows * values_per_row(segment) <= detail.values:
        steps = (-(-size // detail.pixels) for size in (rows, bins))
        shown["patch"] = pack_patch(segments, Place(box["segment"], row, rows, left, bins, *steps))
    if samples := segment.samples:
        top = max(top - 1, 0)
        traced = min(bottom + 1, segment.rows, top + max(detail.values // samples.per_row, 1))
        core = box["bin_stop"] - box["bin_start"]
        width = max(1.5 * np.fmax(core, box["bandwidth_hz"] / (segment.bin_width_hz or np.nan)), _LEAST_TRACED_BINS)
        channel = Channeliser(samples, segment.bins, 1.0).tune(top, traced, box["bin_start"] + core / 2, width)
        shown["traces"] = pack_traces(
            channel.samples, samples.rate_hz and samples.rate_hz * channel.rate, detail.points
        )
        if traced < bottom:
            shown["note"] = "The envelope and the frequency are of its start."
    return shown


def closeups_for_file(segments: Sequence[Segment], table: TransmissionTable, reduced: bool) -> dict[int, Any]:
    """By id: each emitter's first transmission, the clearest first, then each one's second, while there is room.

    Pictures are left out unless the waterfall was `reduced`.
    """
    held: dict[int, Any] = {}
    if not len(table) or not (reduced or any(segment.samples for segment in segments)):
        return held
    first = pl.concat(table.first_of_each("emitter", _MOST_HELD).values()).sort("segment", "row_start", "bin_start")
    ranked = first.sort(pl.int_range(pl.len()).over("emitter"), -pl.col("snr_db"), maintain_order=True)
    size = values = 0
    for box in ranked.head(_MOST_HELD).iter_rows(named=True):
        held[box["id"]] = closeup(segments, box, IN_FILE, reduced)
        size += len(json.dumps(held[box["id"]]))
        read = (box["row_stop"] - box["row_start"] + 2 * _LEAST_ROOM) * values_per_row(segments[box["segment"]])
        values += min(read, IN_FILE.values) * (1 + reduced)
        if size > _HELD_BYTES or values > _HELD_VALUES:
            break
    return held


def values_per_row(segment: Segment) -> int:
    return segment.samples.per_row if segment.samples else segment.bins


def _with_room(start: int, stop: int, end: int, times: int) -> tuple[int, int]:
    spare = times * max(_LEAST_ROOM, int(_ROOM * (stop - start)) + 1)
    first = max(start - spare, 0)
    return first, min(stop + spare, end) - first
