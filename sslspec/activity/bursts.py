"""Put transmissions together again from the measures of their tiles, however many tiles they cover."""

from typing import NamedTuple

import numpy as np

from sslspec.activity.measures import TileMeasures
from sslspec.io.tiles import TILE, TileGrid

WIDTH_RATIO = 8  # signals whose widths differ by more are different emitters'
_ALWAYS_SHARE = 0.95
_TILES_AT_ONCE = 8192
_HOLE_ROWS = 4
_HOLE_SHARE = 0.1  # a gap within both limits, the second of the pieces around it, is a fade and not a pause


class Pieces(NamedTuple):
    """Runs of rows in which a tile's main signal is on, by column of tiles and then in time. Shapes are (pieces,)."""

    tile: np.ndarray
    start: np.ndarray  # rows within the tile
    stop: np.ndarray
    burst: np.ndarray  # the pieces of one burst have one number


def signal_bins(grid: TileGrid, measures: TileMeasures) -> tuple[np.ndarray, np.ndarray]:
    """The first bin of each tile's main signal and one past the last, followed into the tiles on either side."""
    start, stop = measures.main_start.astype(np.int64), measures.main_stop.astype(np.int64)
    # A wide burst goes on through a tile in which something else is stronger.
    wide = (stop - start == TILE) & _pauses(grid, measures)
    through = np.bitwise_count(measures.active_bins).sum(axis=1) == TILE
    wide |= through & (np.roll(wide, 1) | np.roll(wide, -1))
    joined = (stop[:-1] == TILE) & (start[1:] == 0) | wide[:-1] & wide[1:]
    joined &= measures.occupied[1:] & (grid.bin_start[1:] > 0)
    own = (stop - start < TILE) & wide
    first, last = np.flatnonzero(np.r_[True, ~joined]), np.flatnonzero(np.r_[~joined, True])
    low, high = grid.bin_start + np.where(wide, 0, start), grid.bin_start + np.where(wide, TILE, stop)
    chain = np.cumsum(np.r_[0, ~joined])
    low, high = low[first][chain], high[last][chain]
    return np.where(own, grid.bin_start + start, low), np.where(own, grid.bin_start + stop, high)


def _pauses(grid: TileGrid, measures: TileMeasures) -> np.ndarray:
    """Whether a tile's main signal is ever off."""
    return np.bitwise_count(measures.strong_rows).sum(axis=1) < grid.row_stop - grid.row_start


def always_on(grid: TileGrid, measures: TileMeasures) -> np.ndarray:
    """Whether a tile's main signal is there all through its segment, if only beneath stronger ones at times."""
    unbroken = np.bitwise_count(measures.active_rows).sum(axis=1) == grid.row_stop - grid.row_start
    middle = (measures.main_start + (measures.main_stop - measures.main_start) // 2).astype(np.intp)
    always = ~_pauses(grid, measures)
    for index, segment in enumerate(grid.recording.segments):
        tiles, across = slice(*grid.first_tile[index : index + 2]), -(-segment.bins // TILE)
        packed = (measures.active_bins[tiles] * unbroken[tiles, None]).reshape(-1, across * TILE // 8)
        share = np.stack([(packed >> (7 - bit) & 1).mean(axis=0) for bit in range(8)], axis=1).ravel()
        always[tiles] &= share[grid.bin_start[tiles] + middle[tiles]] >= _ALWAYS_SHARE
    return always


def find_pieces(grid: TileGrid, measures: TileMeasures, low: np.ndarray, high: np.ndarray) -> Pieces:
    """Cut each tile's strong rows into runs, and join those that go on in the tile below at the same frequency.

    `low` and `high` are the tiles' `signal_bins`.
    """
    strong_rows = measures.strong_rows.copy()
    # Rows that a wide signal does not have in the tiles beside this one are another emitter's.
    pauses = _pauses(grid, measures)
    for side, beyond in ((-1, pauses & (low <= grid.bin_start - TILE)), (1, pauses & (high >= grid.bin_stop + TILE))):
        strong_rows[beyond] &= measures.active_rows[np.flatnonzero(beyond) + side]
    busy = np.flatnonzero(measures.occupied).astype(np.int32)
    busy = busy[np.lexsort((busy, grid.bin_start[busy], grid.segment[busy]))]
    tiles, edges = [busy[:0]], [np.empty((0, 2), np.int16)]
    for first in range(0, len(busy), _TILES_AT_ONCE):
        chunk = busy[first : first + _TILES_AT_ONCE]
        on = np.unpackbits(strong_rows[chunk], axis=1).view(bool)
        which, row = np.nonzero(np.diff(on, axis=1, prepend=False, append=False))
        tiles.append(chunk[which[::2]])
        edges.append(row.reshape(-1, 2).astype(np.int16))
    tile, (start, stop) = np.concatenate(tiles), np.concatenate(edges).T

    above, below = tile[:-1], tile[1:]
    across = np.array([-(-segment.bins // TILE) for segment in grid.recording.segments], np.int32)
    next_down = (below - above == across[grid.segment[above]]) & (grid.segment[above] == grid.segment[below])
    next_down &= measures.main_start[above] <= measures.main_stop[below]
    next_down &= measures.main_start[below] <= measures.main_stop[above]
    width = measures.main_stop - measures.main_start
    next_down &= np.maximum(width[above], width[below]) // WIDTH_RATIO <= np.minimum(width[above], width[below])
    gap, length = start[1:] - stop[:-1] + np.int16(TILE) * next_down, stop - start
    fade = gap <= np.minimum(_HOLE_ROWS, (length[:-1] + length[1:]) * np.float32(_HOLE_SHARE))
    joined = (next_down | (above == below)) & fade
    return Pieces(tile, start, stop, np.cumsum(np.r_[False, ~joined], dtype=np.int32)[: len(tile)])
