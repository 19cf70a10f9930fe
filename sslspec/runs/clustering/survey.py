"""The one pass over a recording: its transmissions into a table, and its pixels into an overview."""

import logging
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tqdm import tqdm

from sslspec.activity.scan import ScannedBand, scan
from sslspec.activity.transmission import Transmission
from sslspec.io.tiles import TileGrid
from sslspec.results.overview import Airtime, Waterfall
from sslspec.results.panes import arrange
from sslspec.results.transmissions import TransmissionTable, frame_of

_BATCH = 256  # transmissions that are examined at once; each may hold a megabyte of samples
_BATCH_SAMPLES = 1 << 22
_BATCH_BANDS = 1024  # a caller may hold something of each band until its transmissions are examined
_logger = logging.getLogger(__name__)


class Survey(NamedTuple):
    grid: TileGrid
    table: TransmissionTable
    waterfall: Waterfall
    airtime: Airtime


def blank_survey(grid: TileGrid) -> Survey:
    segments = grid.recording.segments
    return Survey(grid, TransmissionTable(), Waterfall(segments), Airtime(segments, arrange(segments)))


def survey(
    grid: TileGrid,
    examine: Callable[[Sequence[Transmission]], dict[str, Any]] | None = None,
    on_band: Callable[[ScannedBand], None] | None = None,
) -> Survey:
    """`examine` gives further columns for a batch of transmissions, and `on_band` sees every band."""
    segments = grid.recording.segments
    number_of = {segment: number for number, segment in enumerate(segments)}
    found = blank_survey(grid)
    batch: list[Transmission] = []

    def add_batch() -> None:
        numbers = [number_of[one.segment] for one in batch]
        found.table.add(frame_of(batch, numbers, len(found.table), **(examine(batch) if examine else {})))
        batch.clear()

    hidden = None if _logger.isEnabledFor(logging.INFO) else True
    with tqdm(desc="Cataloguing", total=len(grid), unit="tile", disable=hidden, delay=1) as bar:
        for number, scanned in enumerate(scan(grid.bands()), 1):
            found.waterfall.add(scanned.power_db)
            found.airtime.add(scanned.band.segment, scanned.power_db)
            if on_band:
                on_band(scanned)
            batch += scanned.transmissions
            samples = sum(len(one.baseband.samples) for one in batch if one.baseband)
            if len(batch) >= _BATCH or samples > _BATCH_SAMPLES or (batch and number % _BATCH_BANDS == 0):
                add_batch()
            bar.update(scanned.band.tiles.stop - scanned.band.tiles.start)
    if batch:
        add_batch()
    return found
