"""Tiles scored against boxes of known transmissions: the clustering paper's Table III, and naming."""

import dataclasses

import numpy as np

from sslspec.activity.classical import CLASSICAL_DETECTORS
from sslspec.activity.scan import scan
from sslspec.io.boxes import Boxes
from sslspec.io.tiles import TILE, TileGrid

_SLIVER_PIXELS = 30  # so little of a transmission does not show its kind
_IDLE, _UNSCORED = 0, -1


@dataclasses.dataclass(frozen=True, eq=False)
class TileTruth:
    """Each array has shape (tiles,)."""

    # Whether all the tile's rows were looked at. A partly labelled tile can be shown active but never idle, so scoring
    # it would flatter precision.
    labelled: np.ndarray
    active: np.ndarray  # whether any box overlaps it
    kind: np.ndarray  # 0 idle, from 1 the one kind in it; -1 for several kinds, a sliver, or a box without a kind


def tile_truth(grid: TileGrid, boxes: Boxes) -> TileTruth:
    kinds, kind_of_box = np.unique(boxes.kind, return_inverse=True)
    class_of_box = np.where(kinds[kind_of_box] == "", _UNSCORED, kind_of_box + 1)
    area, lowest, highest = np.zeros(len(grid), int), np.full(len(grid), len(kinds)), np.full(len(grid), _UNSCORED)
    labelled = np.ones(len(grid), bool)
    for segment, first, stop in zip(grid.recording.segments, grid.first_tile, grid.first_tile[1:], strict=False):
        tiles = np.arange(first, stop).reshape(-1, -(-segment.bins // TILE))
        if boxes.labelled is not None:
            stretches = boxes.labelled.get(segment.source, np.zeros((0, 2), int))
            labelled[first:stop] = _covered(grid.row_start[first:stop], grid.row_stop[first:stop], stretches)
        top, bottom = (np.clip(row - segment.first_row, 0, segment.rows) for row in (boxes.row_start, boxes.row_stop))
        left, right = (np.clip(edge, 0, segment.bins) for edge in (boxes.bin_start, boxes.bin_stop))
        for box in np.flatnonzero((boxes.source == segment.source) & (top < bottom) & (left < right)):
            (down, heights), (across, widths) = _overlaps(top[box], bottom[box]), _overlaps(left[box], right[box])
            touched = tiles[down, across]
            area[touched] += np.outer(heights, widths)
            lowest[touched] = np.minimum(lowest[touched], class_of_box[box])
            highest[touched] = np.maximum(highest[touched], class_of_box[box])
    kind = np.where(area == 0, _IDLE, np.where((lowest == highest) & (area >= _SLIVER_PIXELS), lowest, _UNSCORED))
    return TileTruth(labelled, area > 0, np.where(labelled, kind, _UNSCORED))


def detection_scores(truth: TileTruth, occupied: np.ndarray) -> dict[str, float]:
    """Precision, recall and F1 of `occupied` (tiles,) over the labelled tiles; 0 where there is nothing to count."""
    from sklearn.metrics import precision_recall_fscore_support  # here, as few runs have boxes to score against

    active, found = truth.active[truth.labelled], occupied[truth.labelled]
    scores = precision_recall_fscore_support(active, found, average="binary", zero_division=0)
    return dict(zip(("precision", "recall", "f1"), map(float, scores[:3]), strict=True))


def baseline_detections(grid: TileGrid, truth: TileTruth) -> dict[str, np.ndarray]:
    """The occupancy (tiles,) by each classical detector and by "always occupied". Only labelled bands are read."""
    found = {name: np.zeros(len(grid), bool) for name in CLASSICAL_DETECTORS}
    for scanned in scan(band for band in grid.bands() if truth.labelled[band.tiles].any()):
        for name, detect in CLASSICAL_DETECTORS.items():
            found[name][scanned.band.tiles] = detect(scanned)
    return found | {"always occupied": np.ones(len(grid), bool)}


def naming_scores(truth: TileTruth, cluster: np.ndarray) -> dict[str, float]:
    """How well clusters match kinds; empty if the boxes name none.

    Named accuracy gives each cluster the name of its commonest kind, as a person would, and is then the mean recall
    over kinds, idle among them. NMI is normalised by the mean of the two entropies.
    """
    scored = truth.kind != _UNSCORED
    if not (truth.kind > _IDLE).any():
        return {}
    from sklearn.metrics.cluster import contingency_matrix, normalized_mutual_info_score

    kind, found = truth.kind[scored], cluster[scored]
    joint = contingency_matrix(kind, found)
    recall = np.bincount(joint.argmax(0), joint.max(0), len(joint)) / joint.sum(1)
    return {"named_accuracy": float(recall.mean()), "nmi": float(normalized_mutual_info_score(kind, found))}


def _overlaps(start: int, stop: int) -> tuple[slice, np.ndarray]:
    """The tiles that a stretch of rows or bins touches, and how much of it lies in each."""
    first, last = start // TILE, -(-stop // TILE)
    return slice(first, last), np.diff(np.clip(np.arange(first, last + 1) * TILE, start, stop))


def _covered(start: np.ndarray, stop: np.ndarray, stretches: np.ndarray) -> np.ndarray:
    """Whether each range of rows lies wholly within the union of `stretches` (n, 2)."""
    if not len(stretches):
        return np.zeros(len(start), bool)
    begins, ends = stretches[np.argsort(stretches[:, 0])].T
    reach = np.maximum.accumulate(ends)
    opens = np.append(True, begins[1:] > reach[:-1])
    run = np.searchsorted(begins[opens], start, "right") - 1
    return (run >= 0) & (stop <= reach[np.roll(opens, -1)][run])
