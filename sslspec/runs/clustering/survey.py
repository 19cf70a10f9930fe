"""The one pass over a recording: its transmissions into a table, and its pixels into an overview."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from sslspec.activity.scan import ScannedBand, scan
from sslspec.activity.stretches import track_on_cores
from sslspec.activity.transmission import Transmission
from sslspec.features.describer import Described, Describer
from sslspec.io.power import Power
from sslspec.io.progress import ProgressBar
from sslspec.io.recording import Segment
from sslspec.io.tiles import TileGrid
from sslspec.results.overview import Airtime, Waterfall, measured_rows
from sslspec.results.panes import arrange
from sslspec.results.transmissions import TransmissionTable, frame_of
from sslspec.runs.host_shares import map_on_hosts


class Survey(NamedTuple):
    grid: TileGrid
    table: TransmissionTable
    waterfall: Waterfall
    airtime: Airtime


class Onlooker[Summary](Protocol):
    """Sees all rows, block by block."""

    def summarise(self, segment: Segment, start: int, power: Power) -> Summary:
        """In a worker, so it changes nothing."""

    def take(self, segment: Segment, summary: Summary) -> None: ...

    def catch_up(self) -> None:
        """Every transmission that has ended in the rows taken so far has been examined."""


def blank_survey(grid: TileGrid) -> Survey:
    segments = grid.recording.segments
    return Survey(grid, TransmissionTable(), Waterfall(segments), Airtime(segments, arrange(segments)))


def survey(
    grid: TileGrid,
    describer: Describer,
    examine: Callable[[Sequence[Transmission], Described], dict[str, Any]],
    onlooker: Onlooker[Any] | None,
) -> Survey:
    """On every core. `examine` gives further columns for the transmissions that end in the rows seen so far."""
    segments, found = grid.recording.segments, blank_survey(grid)
    number_of = {segment: number for number, segment in enumerate(segments)}

    def summarise(segment: Segment, start: int, power: Power) -> tuple[np.ndarray, np.ndarray, Any]:
        return (
            found.waterfall.shrunk(power),
            measured_rows(power),
            onlooker and onlooker.summarise(segment, start, power),
        )

    def describe(ended: Sequence[Transmission]) -> list[tuple[np.ndarray, str, float]]:
        return describer.describe(ended).rows()

    with _progress(grid) as bar:
        for blocks, ended, descriptions in track_on_cores(segments, summarise, describe, map_on_hosts):
            for segment, rows, (pixels, measured, summary) in blocks:
                found.waterfall.add(pixels)
                found.airtime.add(segment, measured)
                if onlooker:
                    onlooker.take(segment, summary)
                bar.update(rows)
            if ended:
                numbers, columns = (
                    [number_of[one.segment] for one in ended],
                    examine(ended, Described.of_rows(descriptions)),
                )
                found.table.add(frame_of(ended, numbers, len(found.table), **columns))
            if onlooker:
                onlooker.catch_up()
    return found


def survey_tiles(grid: TileGrid, on_band: Callable[[ScannedBand], None]) -> Survey:
    """For a model that needs the pixels of every band."""
    found = blank_survey(grid)
    number_of = {segment: number for number, segment in enumerate(grid.recording.segments)}
    with _progress(grid) as bar:
        for scanned in scan(grid.bands()):
            segment, ended = scanned.band.segment, scanned.transmissions
            found.waterfall.add(found.waterfall.shrunk(scanned.power))
            found.airtime.add(segment, measured_rows(scanned.power))
            on_band(scanned)
            if ended:
                found.table.add(frame_of(ended, [number_of[one.segment] for one in ended], len(found.table)))
            bar.update(len(scanned.power.values))
    return found


def _progress(grid: TileGrid) -> ProgressBar:
    return ProgressBar(desc="Cataloguing", total=len(grid.recording.power_db), unit="row", delay=1)
