"""What the page shows of the whole recording, gathered band by band in bounded memory."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from sslspec.io.power import Power
from sslspec.io.recording import Segment
from sslspec.io.tiles import TILE
from sslspec.results.cover import TileLayout, overlaps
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

    def shrunk(self, power: Power) -> np.ndarray:
        """The pixels of some rows of whole tiles. It changes nothing, so that any worker may call it."""
        power, counts = power.means(np.arange(0, len(power.values), self.row_step))
        if self.bin_step > 1:
            weights = (counts * ~np.isnan(power.values)).astype(np.float32)
            with np.errstate(invalid="ignore"):
                means = self._across(np.nan_to_num(power.values) * weights) / self._across(weights)
            power = Power(means, power.reference_db)
        return power.db

    def add(self, pixels: np.ndarray) -> None:
        """Add those of the next rows."""
        self.power_db[self._filled : self._filled + pixels.size] = pixels.ravel()
        self._filled += pixels.size

    def _across(self, image: np.ndarray) -> np.ndarray:
        return np.add.reduceat(image, np.arange(0, image.shape[1], self.bin_step), 1)


def measured_rows(power: Power) -> np.ndarray:
    """(bins,): in how many rows each has a value."""
    rows, bins = power.values.shape
    return rows - np.isnan(power.values).sum(0, np.int32) if np.isnan(power.values.max()) else np.full(bins, rows)


class Airtime:
    """For how much of the time each frequency carries a transmission."""

    def __init__(self, segments: Sequence[Segment], panes: list[Pane]) -> None:
        self.panes, self._segments = panes, segments
        self._pane_of = {segments[i]: number for number, pane in enumerate(panes) for i in pane.segments}
        self._measured = [np.zeros(pane.columns) for pane in panes]

    def add(self, segment: Segment, measured: np.ndarray) -> None:
        """Count the `measured_rows` of some of its rows."""
        number = self._pane_of[segment]
        self._measured[number] += np.bincount(
            self.panes[number].column_of(segment), measured, self.panes[number].columns
        )

    def shares(
        self, parts: Iterable[pl.DataFrame], layout: TileLayout, cluster: np.ndarray, k: int
    ) -> list[np.ndarray]:
        """For each pane (k + 1, columns), by the `cluster` of the tile that a box lies on; NaN where not measured."""
        active = [np.zeros((k + 1, pane.columns)) for pane in self.panes]
        for part in parts:
            for (number,), boxes in part.partition_by("segment", as_dict=True).items():
                segment, pane = self._segments[number], self._pane_of[self._segments[number]]
                for box, tile, top, bottom, left, right in overlaps(boxes, layout):
                    groups, group = np.unique(cluster[tile], return_inverse=True)
                    steps, rows = (
                        np.zeros((len(groups), segment.bins + 1)),
                        (bottom - top) * boxes["on_share"].to_numpy()[box],
                    )
                    origin = (tile - layout.first_tile[number]) % layout.across[number] * TILE
                    np.add.at(steps, (group, origin + left), rows)
                    np.add.at(steps, (group, origin + right), -rows)
                    np.add.at(
                        active[pane], (groups[:, None], self.panes[pane].column_of(segment)), steps.cumsum(1)[:, :-1]
                    )
        with np.errstate(invalid="ignore", divide="ignore"):
            # Boxes may overlap, but a frequency is not on the air for more than all the time.
            return [
                on.clip(0) / np.maximum(all, on.sum(0) * (all > 0))
                for on, all in zip(active, self._measured, strict=True)
            ]
