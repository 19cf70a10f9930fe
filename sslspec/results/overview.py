"""What the page shows of the whole recording, gathered band by band in bounded memory."""

from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

from sslspec.activity.units import LOG_PER_DB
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
    """For how much of the time each frequency carries a transmission."""

    def __init__(self, segments: Sequence[Segment], panes: list[Pane]) -> None:
        self.panes, self._segments = panes, segments
        self._pane_of = {segments[i]: number for number, pane in enumerate(panes) for i in pane.segments}
        self._measured = [np.zeros(pane.columns) for pane in panes]

    def add(self, segment: Segment, power_db: np.ndarray) -> None:
        """Count the pixels (rows, bins) that were measured."""
        number = self._pane_of[segment]
        measured = len(power_db) - np.isnan(power_db).sum(0, np.int32)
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
