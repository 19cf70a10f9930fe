"""The clustering paper's two classical detectors, per tile.

Their source is not public, so both follow outlines only. They see the raw power, and not our noise floor.
"""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from sslspec.activity.scan import ScannedBand
from sslspec.io.tiles import TILE

_BLUR_PIXELS = 1.0
_NEIGHBOURHOOD = 65  # rows and bins around a pixel from which the tagger takes its threshold
_TAGGER_DEVIATIONS = 3.0
_GROUPING_DEVIATIONS = 3.0
_MERGE_REACH = 3  # detections within a square of this side belong together
_LEAST_GROUP_PIXELS = 8


def burst_tagger(scanned: ScannedBand) -> np.ndarray:
    """Blur, threshold against the local mean, erode, dilate, and take the bounding boxes of what is left."""
    blurred = ndimage.gaussian_filter(_filled(scanned.power_db), _BLUR_PIXELS)
    contrast = blurred - ndimage.uniform_filter(blurred, _NEIGHBOURHOOD)
    marked = contrast > _TAGGER_DEVIATIONS * _spread(contrast)
    marked = ndimage.maximum_filter(ndimage.minimum_filter(marked, 3), 3)
    # The tagger was made for excerpts of about a tile's length. Over more, boxes around crossing signals cover all.
    for top in range(0, len(marked), TILE):
        excerpt = marked[top : top + TILE]
        for box in ndimage.find_objects(ndimage.label(excerpt)[0]):
            excerpt[box] = True
    return scanned.band.cut(marked, False).any(axis=(1, 2))


def tx_grouping(scanned: ScannedBand) -> np.ndarray:
    """Threshold at one level for the band, merge neighbouring detections, and keep the groups that are not tiny."""
    power = _filled(scanned.power_db)
    marked = power > np.median(power) + _GROUPING_DEVIATIONS * _spread(power)
    groups, _ = ndimage.label(ndimage.maximum_filter(marked, _MERGE_REACH))
    groups *= marked
    marked &= (np.bincount(groups.ravel()) >= _LEAST_GROUP_PIXELS)[groups]
    return scanned.band.cut(marked, False).any(axis=(1, 2))


CLASSICAL_DETECTORS: dict[str, Callable[[ScannedBand], np.ndarray]] = {
    "burst tagger": burst_tagger,
    "TX grouping": tx_grouping,
}


def _filled(power_db: np.ndarray) -> np.ndarray:
    known = np.isfinite(power_db)
    return power_db if known.all() else np.where(known, power_db, np.median(power_db[known]) if known.any() else 0)


def _spread(image: np.ndarray) -> float:
    """The standard deviation of all but the outer tenths, scaled to a Gaussian's."""
    sample = image.ravel()[:: image.size // 100_000 | 1]
    return float(np.clip(sample, np.quantile(sample, 0.1), np.quantile(sample, 0.9)).std()) / 0.824
