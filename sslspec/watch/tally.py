"""The rows of `emitters.csv` as running totals, since a watch cannot keep every transmission."""

import dataclasses
from collections.abc import Sequence

import polars as pl

from sslspec.activity.transmission import Transmission
from sslspec.results.emitters import AVERAGED, Emitter, summarise
from sslspec.results.services import Services
from sslspec.results.transmissions import TransmissionTable, frame_of

_EXTREMES = {
    "place_low": min,
    "place_high": max,
    "peak_db": max,
    "freq_high_hz": max,
    "clipped": max,
    "last_seen": max,
    "freq_low_hz": min,
    "first_seen": min,
}


def rows_of(
    found: Sequence[Transmission], emitters: Sequence[int], clusters: Sequence[int], said: dict, services: Services
) -> list[Emitter]:
    """What some transmissions add up to, with the `seconds` of each emitter."""
    frame = frame_of(found, [0] * len(found), 0, emitter=emitters, cluster=clusters, **said)
    seconds = dict(frame.group_by("emitter").agg(pl.col("duration").sum()).iter_rows())
    rows = summarise(TransmissionTable([frame]), [dataclasses.replace(found[0].segment, rows=1)], services)
    return [row | {"seconds": seconds[row["emitter"]]} for row in rows]


def added(totals: Sequence[Emitter], rows: Sequence[Emitter]) -> list[Emitter]:
    merged = {row["emitter"]: row for row in totals}
    for row in rows:
        merged[row["emitter"]] = _joined(merged[row["emitter"]], row) if row["emitter"] in merged else row
    return [merged[number] for number in sorted(merged)]


def _joined(earlier: Emitter, later: Emitter) -> Emitter:
    """Means are weighted by time. The keying is the first that could be told."""
    row = later | {key: value for key, value in earlier.items() if value not in (None, "")}
    row |= {key: earlier[key] + later[key] for key in ("seconds", "transmissions")}
    share = later["seconds"] / (row["seconds"] or 1.0)
    for key in (*AVERAGED, *_EXTREMES):
        if None not in (one := earlier[key], other := later[key]):
            row[key] = _EXTREMES[key](one, other) if key in _EXTREMES else one + (other - one) * share
    return row
