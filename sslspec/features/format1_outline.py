"""The outline by which models of format 1 know a tile of a waterfall: what surrounds its typical active pixel.

It is measured from the signal outwards, so it does not change with the signal's place or level, and it looks across
the tile's borders, so a sliver of a transmission has the outline of the whole.
"""

from collections.abc import Mapping

import numpy as np

from sslspec.activity.scan import ScannedBand
from sslspec.io.tiles import TILE
from sslspec.ops.vectors import unit_length

_REACHES = np.array([0, 1, 2, 3, 5, 7, 11, 15, 23, 31, 47, 63, 127])  # rows or bins on either side of a pixel
_NEAR = 7  # the index of the reach of 15 bins
_ANCHORS = 48  # pixels looked out from, in each tile
_PARTS = 4
_MOST_STRETCH = 8.0
_SAME_SIZE = 1.2  # sweeps take a little more or less time from one file to the next
_STEPS_PER_DB = 4
OUTLINE_SIZE = len(_REACHES) ** 2


def outlines(scanned: ScannedBand, resolution: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
    """Which tiles hold anything, a skirt too, and their outlines (those tiles, OUTLINE_SIZE), each of length 1.

    An entry is the mean level, relative to the signal's own, at one distance in time and one in frequency. A waterfall
    that is finer than the `resolution` which the model learnt from is read in the units of that.
    """
    segment, stretch = scanned.band.segment, []
    for name in ("row_seconds", "bin_width_hz"):
        size = getattr(segment, name)
        ratio = resolution.get(name, size) / size if size and segment.samples is None else 1
        stretch.append(min(ratio, _MOST_STRETCH) if ratio > _SAME_SIZE else 1)
    marked = _with_skirts(scanned)
    occupied = scanned.occupied | (scanned.band.cut(marked, False).sum((1, 2)) >= TILE)
    level = (np.clip(scanned.excess_db, 0, 60) * _STEPS_PER_DB).astype(np.uint8) * marked
    # Whole numbers keep sums exact where float32 would not, and their overflow cancels in the differences.
    summed = np.zeros(np.add(level.shape, 1), np.uint32)
    summed[1:, 1:] = level.cumsum(1, dtype=np.uint32)
    for row in range(1, len(summed)):  # several times as fast as cumsum down the columns
        summed[row] += summed[row - 1]
    reaches = [np.rint((_REACHES + 0.5) * factor - 0.5).astype(int) for factor in stretch]
    across = -(-level.shape[1] // TILE)
    found = np.zeros((occupied.sum(), _PARTS, OUTLINE_SIZE), np.float32)
    for outline, tile in zip(found, np.flatnonzero(occupied), strict=True):
        top, left = tile // across * TILE, tile % across * TILE
        rows, bins = _anchors(level[top : top + TILE, left : left + TILE], _ANCHORS)
        if len(rows):
            around = _surroundings(summed, rows + top, bins + left, *reaches)
            outline[:] = np.minimum(around / around[:, :1], 1).reshape(_PARTS, -1, OUTLINE_SIZE).mean(1)
    return occupied, unit_length(np.linalg.norm(found, axis=1))


def _with_skirts(scanned: ScannedBand) -> np.ndarray:
    """Format 1 marked all that stood out of the noise, and not only the cores."""
    excess_db = scanned.excess_db
    spread_db = float(np.sqrt(np.mean(np.minimum(excess_db[::4, ::4], 0) ** 2) * 2))
    return scanned.active | (excess_db > max(1.0, 4 * spread_db))


def _anchors(level: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Pixels in order of time, drawn evenly in proportion to their squared level."""
    flat = level.ravel()
    lit = np.flatnonzero(flat > 0)
    if len(lit):
        mass = np.cumsum(flat[lit].astype(np.float64) ** 2)
        # Golden-ratio offsets, since even steps could fall in with a signal's own period.
        steps = np.arange(count) + (0.5 + 0.618 * np.arange(count)) % 1
        lit = lit[np.searchsorted(mass, steps / count * mass[-1])]
    return np.divmod(lit, level.shape[1])


def _surroundings(
    summed: np.ndarray, rows: np.ndarray, bins: np.ndarray, down: np.ndarray, across: np.ndarray
) -> np.ndarray:
    """The mean level (pixels, OUTLINE_SIZE) between one reach and the next, with all four directions together."""
    height, width = summed.shape
    top, bottom = np.maximum(rows[:, None] - down, 0), np.minimum(rows[:, None] + down + 1, height - 1)
    left, right = np.maximum(bins[:, None] - across, 0), np.minimum(bins[:, None] + across + 1, width - 1)
    flat, upper, lower = summed.ravel(), top[:, :, None] * width, bottom[:, :, None] * width
    near, far = left[:, None], right[:, None]
    boxes = (flat[lower + far] - flat[lower + near] - flat[upper + far] + flat[upper + near]).astype(np.int32)
    cells = np.diff(np.diff(boxes, axis=1, prepend=0), axis=2, prepend=0)
    areas = np.diff(bottom - top, prepend=0)[:, :, None] * np.diff(right - left, prepend=0)[:, None]
    levels = cells / np.maximum(areas, 1)
    # Far off in frequency, only what reaches there unbroken is the signal's own. The rest is a neighbour.
    levels[..., _NEAR:] = np.minimum.accumulate(levels[..., _NEAR:], axis=-1)
    return levels.reshape(len(rows), -1)
