"""Tiles, drawn from the boxes that lie on them."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from sslspec.io.tiles import TILE

_PAIRS_AT_ONCE = 1 << 19


class TileLayout(NamedTuple):
    """Where each segment's tiles lie in the grid; each is (segments,)."""

    first_tile: np.ndarray
    first_row: np.ndarray
    across: np.ndarray
    tiles: int

    @classmethod
    def of(cls, segment: np.ndarray, row_start: np.ndarray, bin_start: np.ndarray) -> "TileLayout":
        """From the columns (tiles,) of a grid."""
        first = np.flatnonzero(np.diff(segment, prepend=-1))
        return cls(first, row_start[first], np.maximum.reduceat(bin_start, first) // TILE + 1, len(segment))


class Overlaps(NamedTuple):
    """Each box with each tile that it touches. Rows and bins count within the tile."""

    box: np.ndarray  # into the frame
    tile: np.ndarray
    top: np.ndarray
    bottom: np.ndarray
    left: np.ndarray
    right: np.ndarray


def overlaps(boxes: pl.DataFrame, layout: TileLayout) -> Iterator[Overlaps]:
    segment, left, right = (boxes[name].to_numpy().astype(int) for name in ("segment", "bin_start", "bin_stop"))
    top, bottom = (boxes[name].to_numpy() - layout.first_row[segment] for name in ("row_start", "row_stop"))
    wide = (right - 1) // TILE - left // TILE + 1
    counts = ((bottom - 1) // TILE - top // TILE + 1) * wide
    ends = np.cumsum(counts)
    for start in range(0, int(counts.sum()), _PAIRS_AT_ONCE):
        pair = np.arange(start, min(start + _PAIRS_AT_ONCE, ends[-1]))
        box = np.searchsorted(ends, pair, "right")
        down, across = np.divmod(pair - (ends - counts)[box], wide[box])
        down, across = down + top[box] // TILE, across + left[box] // TILE
        tile = layout.first_tile[segment[box]] + down * layout.across[segment[box]] + across
        edges = zip((top, bottom, left, right), (down, down, across, across), strict=True)
        yield Overlaps(box, tile, *(np.clip(edge[box] - TILE * place, 0, TILE) for edge, place in edges))


@dataclasses.dataclass(frozen=True, eq=False)
class TileCover:
    """Arrays over tiles. A tile's main transmission is the one with the most energy in it."""

    main: dict[str, np.ndarray]  # its id, cluster, emitter, exemplar and distance; -1 in an idle tile
    level_db: np.ndarray  # its mean power while on, above the floor; NaN if idle
    extent: np.ndarray  # (4, tiles): top, bottom, left and right of all boxes within the tile; 0 if idle
    active_bins: np.ndarray  # uint32: a bit for every four bins

    @property
    def occupied(self) -> np.ndarray:
        return self.main["id"] >= 0

    @classmethod
    def of(cls, parts: Iterable[pl.DataFrame], layout: TileLayout) -> "TileCover":
        count = layout.tiles
        main = {name: np.full(count, -1) for name in ("id", "cluster", "emitter", "exemplar")}
        main |= {"distance": np.zeros(count, np.float32), "snr_db": np.full(count, np.nan, np.float32)}
        energy, bins = np.zeros(count), np.zeros(count, np.uint32)
        extent = np.array([[TILE], [0], [TILE], [0]], np.int16).repeat(count, 1)
        for boxes in parts:
            power = 10 ** (boxes["snr_db"].to_numpy().astype(float) / 10) * boxes["on_share"].to_numpy()
            for box, tile, top, bottom, left, right in overlaps(boxes, layout):
                own = power[box] * (bottom - top) * (right - left)
                np.maximum.at(energy, tile, own)
                wins = own >= energy[tile]
                for name, column in main.items():
                    column[tile[wins]] = boxes[name].to_numpy()[box[wins]]
                for edge, values, outer in zip(
                    extent, (top, bottom, left, right), [np.minimum, np.maximum] * 2, strict=True
                ):
                    outer.at(edge, tile, values.astype(np.int16))
                np.bitwise_or.at(bins, tile, ((1 << (right + 3) // 4) - (1 << left // 4)).astype(np.uint32))
        level_db = level_above_floor(main.pop("snr_db"))
        return cls(main, level_db, extent * (main["id"] >= 0), bins)


def level_above_floor(snr_db: np.ndarray) -> np.ndarray:
    """Of signal and noise together, as a waterfall shows it."""
    return 10 * np.log10(1 + 10 ** (snr_db / 10))
