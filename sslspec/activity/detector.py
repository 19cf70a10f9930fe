"""Find transmissions with box filters of many shapes, each at a threshold that noise all but never reaches.

No box crosses the border of a tile, so a burst cannot make the tile beside it look occupied.
"""

import functools
import statistics

import numpy as np

from sslspec.activity.noise_statistics import NoiseStatistics
from sslspec.io.tiles import TILE

# (rows, bins), from small to large. What one stage finds is hidden from the later ones, which would smear it.
_STAGES = (
    ((1, 1),),
    ((2, 2), (1, 4), (4, 1)),
    ((4, 4), (1, 16), (16, 1), (8, 2), (2, 8)),
    ((8, 8), (1, 64), (64, 1), (32, 2), (2, 32)),
    ((16, 16), (2, 128), (128, 2), (64, 4), (4, 64)),
    ((32, 32), (128, 1), (128, 8)),
)
_FALSE_ALARMS_PER_TILE = 2e-4
# However large the box, less than this is not told from an error of the floor or from the receiver's own spurs.
_LEAST_CONTRAST_DB = 1.0
_LEAST_CONTRAST_SPREADS = 0.4  # 2 dB for single FFTs
_FAINT_SCORE = 3.0


def detect(scores: np.ndarray, noise: NoiseStatistics) -> np.ndarray:
    """Mark the pixels of transmissions in tiles (n, TILE, TILE) of `noise.score`, which are 0 where missing."""
    scores, active = scores.copy(), np.zeros(scores.shape, bool)
    least = float(noise.score(max(_LEAST_CONTRAST_DB, _LEAST_CONTRAST_SPREADS * noise.spread_db)))
    # Neighbours that an FFT's window ties together reach their extremes together, more often than Gaussians would.
    margin = (noise.row_inflation[2] * noise.bin_inflation[2]) ** 0.5 if noise.cube_root else 1.0
    cells = {(1, 1): scores}
    for stage in _STAGES:
        found = False
        for rows, bins in stage:
            threshold = max(margin * _deviations(rows, bins) * noise.box_spread(rows, bins), least * rows * bins)
            found |= _mark(active, _box_sums(cells, rows, bins) > threshold, rows, bins)
        if found:
            scores *= ~active
            cells = {(1, 1): scores}
    return active


def faint_carriers(scores: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Mark, tile by tile in an image of scores (rows, bins), the carriers too faint for their pixels to stand out.

    `expected` (bins,) is the usual score of whatever is always on in the band, which was found from far more rows.
    """
    faint = np.flatnonzero((expected > 0) & (expected < _FAINT_SCORE))
    starts, marked = np.arange(0, len(scores), TILE), np.zeros(scores.shape, bool)
    if len(faint):
        heights = np.diff(starts, append=len(scores))
        # A strong burst says nothing of a carrier beneath it, and would pass for one in all the rest of its tile.
        weak = scores[:, faint] < 2 * _FAINT_SCORE
        surplus = np.add.reduceat((scores[:, faint] - expected[faint] / 2) * weak, starts)
        marked[:, faint] = (surplus > 0).repeat(heights, axis=0)
    return marked


@functools.cache
def _deviations(rows: int, bins: int) -> float:
    """Every shape has an equal share of the false alarms, which it divides among its places in a tile."""
    places = (2 * TILE // max(rows, 2) - 1) * (2 * TILE // max(bins, 2) - 1)
    return -statistics.NormalDist().inv_cdf(_FALSE_ALARMS_PER_TILE / sum(map(len, _STAGES)) / places)


def _cell_sums(cells: dict[tuple[int, int], np.ndarray], rows: int, bins: int) -> np.ndarray:
    """Sums over cells that do not overlap, each made from two smaller ones and kept in `cells`."""
    if (rows, bins) not in cells:
        if bins > 1:
            halves = _cell_sums(cells, rows, bins // 2)
            cells[rows, bins] = halves[:, :, ::2] + halves[:, :, 1::2]
        else:
            halves = _cell_sums(cells, rows // 2, bins)
            cells[rows, bins] = halves[:, ::2] + halves[:, 1::2]
    return cells[rows, bins]


def _box_sums(cells: dict[tuple[int, int], np.ndarray], rows: int, bins: int) -> np.ndarray:
    """Sums over boxes that overlap by half."""
    sums = _cell_sums(cells, max(1, rows // 2), max(1, bins // 2))
    if rows > 1:
        sums = sums[:, :-1] + sums[:, 1:]
    return sums[:, :, :-1] + sums[:, :, 1:] if bins > 1 else sums


def _mark(active: np.ndarray, hits: np.ndarray, rows: int, bins: int) -> bool:
    """Mark the boxes at `hits`, and say whether there were any."""
    tiles = np.flatnonzero(hits.any(axis=(1, 2)))
    if not len(tiles):
        return False
    cell_rows, cell_bins = max(1, rows // 2), max(1, bins // 2)
    hits, covered = hits[tiles], np.zeros((len(tiles), TILE // cell_rows, TILE // cell_bins), bool)
    for down in range(min(rows, 2)):
        for across in range(min(bins, 2)):
            covered[:, down : down + hits.shape[1], across : across + hits.shape[2]] |= hits
    if cell_bins > 1:
        covered = covered.repeat(cell_bins, axis=2)
    active[tiles] |= covered.repeat(cell_rows, axis=1)
    return True
