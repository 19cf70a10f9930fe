"""What the page shows of the whole recording, gathered band by band in bounded memory."""

from collections.abc import Sequence

import numpy as np

from sslspec.activity.scan import ScannedBand
from sslspec.activity.units import LOG_PER_DB
from sslspec.io.recording import Segment
from sslspec.io.tiles import TILE
from sslspec.results.panes import Pane

_MAX_PIXELS = 2**24


class Waterfall:
    """The waterfall, with the power of `row_step` × `bin_step` pixels averaged into one if it is too large as it is.

    `power_db` holds each segment's image in turn, row by row. Both steps divide TILE, so a pixel lies in one tile.
    """

    def __init__(self, segments: Sequence[Segment], max_pixels: int = _MAX_PIXELS) -> None:
        rows, bins = np.array([(segment.rows, segment.bins) for segment in segments]).T
        self.row_step = self.bin_step = 1
        while True:
            heights, widths = -(-rows // self.row_step), -(-bins // self.bin_step)
            if heights @ widths <= max_pixels or self.row_step == self.bin_step == TILE:
                break
            if self.bin_step == TILE or (self.row_step < TILE and heights.sum() > widths.max()):
                self.row_step *= 2
            else:
                self.bin_step *= 2
        self.power_db = np.full(heights @ widths, np.nan, np.float32)
        self._filled = 0

    def add(self, power_db: np.ndarray) -> None:
        """Add the next band's image, (rows, bins)."""
        if self.row_step * self.bin_step > 1:
            power = np.exp(power_db * LOG_PER_DB)
            if (missing := np.isnan(power)).any():
                power[missing] = 0
                counts = self._block_sums((~missing).astype(np.float32))
            else:
                counts = self._block_sums(np.ones_like(power[:, :1])) * self._block_sums(np.ones_like(power[:1]))
            with np.errstate(invalid="ignore", divide="ignore"):
                power_db = np.log(self._block_sums(power) / counts) / LOG_PER_DB
        self.power_db[self._filled : self._filled + power_db.size] = power_db.ravel()
        self._filled += power_db.size

    def _block_sums(self, image: np.ndarray) -> np.ndarray:
        if spare := -len(image) % self.row_step:
            image = np.pad(image, ((0, spare), (0, 0)))
        strips = image.reshape(-1, self.row_step, image.shape[1]).sum(1)
        return np.add.reduceat(strips, np.arange(0, image.shape[1], self.bin_step), 1) if self.bin_step > 1 else strips


class Airtime:
    """For how much of the time each frequency carries a transmission, by the group of the tile that holds it."""

    def __init__(self, segments: Sequence[Segment], panes: Sequence[Pane], groups: int) -> None:
        self._panes = panes
        self._pane_of = {segments[i]: number for number, pane in enumerate(panes) for i in pane.segments}
        self._active = [np.zeros((groups, pane.columns)) for pane in panes]
        self._measured = [np.zeros(pane.columns) for pane in panes]

    def add(self, scanned: ScannedBand, group: np.ndarray, occupied: np.ndarray) -> None:
        """Add a band with the group and the occupancy of each of its tiles, both (n,)."""
        segment = scanned.band.segment
        number = self._pane_of[segment]
        column = self._panes[number].column_of(segment)
        active = scanned.band.cut(scanned.active, False).sum(1, np.uint8) * occupied[:, None]  # (n, TILE)
        tile, within = np.nonzero(active)
        bins = tile % -(-segment.bins // TILE) * TILE + within
        np.add.at(self._active[number], (group[tile], column[bins]), active[tile, within].astype(float))
        measured = len(scanned.power_db) - np.isnan(scanned.power_db).sum(0, np.int32)
        self._measured[number] += np.bincount(column, measured, self._panes[number].columns)

    def shares(self) -> list[np.ndarray]:
        """For each pane (groups, columns), from 0 to 1 when summed over groups; NaN where nothing was measured."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return [active / measured for active, measured in zip(self._active, self._measured, strict=True)]
