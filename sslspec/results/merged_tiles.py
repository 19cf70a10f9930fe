"""Merge a run's occupied tiles into boxes around what is on the air."""

from collections.abc import Mapping

import numpy as np

from sslspec.io.tiles import TILE

_MOST_SILENCE = TILE // 2  # rows or bins between two tiles' activity that one box may span
_EDGES = ("row_start", "row_stop", "bin_start", "bin_stop")
_PLACES = ("time_start", "time_stop", "freq_low_hz", "freq_high_hz")
_MERGE = {
    **dict.fromkeys(("row_start", "bin_start", "time_start", "freq_low_hz", "top", "left"), np.fmin),
    **dict.fromkeys(("row_stop", "bin_stop", "time_stop", "freq_high_hz", "bottom", "right", "level_db"), np.fmax),
    "tiles": np.add,
}


def named_boxes(tiles: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Columns (boxes,) from the columns of `Assignments.named`, in the order of segment, row and bin.

    Tiles of one name merge in time, and then runs of equal length merge in frequency. So a box is always a rectangle
    of tiles, and never covers a tile of another name.
    """
    boxes = {key: tiles[key] for key in ("segment", "source", "dated", "name", "level_db")} | _tightened(tiles)
    boxes |= dict(zip(("top", "bottom", "left", "right"), (tiles[edge] for edge in _EDGES), strict=True))
    boxes = {key: column[tiles["occupied"]] for key, column in boxes.items()}
    boxes["tiles"] = np.ones(len(boxes["name"]), int)
    boxes = _merged(boxes, ("left", "right"), ("top", "bottom"), _EDGES[:2])
    boxes = _merged(boxes, ("top", "bottom"), ("left", "right"), _EDGES[2:])
    order = np.lexsort([boxes[key] for key in ("bin_start", "row_start", "segment")])
    return {key: column[order] for key, column in boxes.items()}


def _tightened(tiles: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each tile's place, drawn in to what is active in it if anything is."""
    place = {edge: np.where(tiles[f"active_{edge}"] < 0, tiles[edge], tiles[f"active_{edge}"]) for edge in _EDGES}
    for (start, stop), (low, high) in zip((_EDGES[:2], _EDGES[2:]), (_PLACES[:2], _PLACES[2:]), strict=True):
        step = (tiles[high] - tiles[low]) / (tiles[stop] - tiles[start])
        if low == "freq_low_hz":
            # A tile that spans a hole in a sweep's range has uneven bins; the usual width is safe from either side.
            usual = np.full(tiles["segment"].max() + 1, np.inf)
            np.fmin.at(usual, tiles["segment"], step)
            step = np.minimum(step, usual[tiles["segment"]])
        place[low] = tiles[low] + (place[start] - tiles[start]) * step
        place[high] = tiles[high] - (tiles[stop] - place[stop]) * step
    return place


def _merged(
    boxes: dict[str, np.ndarray], across: tuple[str, ...], along: tuple[str, ...], active: tuple[str, ...]
) -> dict[str, np.ndarray]:
    """Join boxes of one name whose tiles agree `across` and touch `along`."""
    if not len(boxes["name"]):
        return boxes
    order = np.lexsort([boxes[key] for key in (along[0], *across, "segment")])
    boxes = {key: column[order] for key, column in boxes.items()}
    joins = np.all([boxes[key][1:] == boxes[key][:-1] for key in ("segment", "name", *across)], axis=0)
    joins &= boxes[along[0]][1:] == boxes[along[1]][:-1]
    joins &= boxes[active[0]][1:] - boxes[active[1]][:-1] <= _MOST_SILENCE
    first = np.flatnonzero(np.concatenate([[True], ~joins]))
    return {
        key: _MERGE[key].reduceat(column, first) if key in _MERGE else column[first] for key, column in boxes.items()
    }
