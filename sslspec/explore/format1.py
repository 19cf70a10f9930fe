"""Models that `explore` stored at format 1. Each exemplar there is a histogram beside a network's reading of it.

The histogram alone names a new recording as well as both did. That of IQ is of a transmission, and that of a waterfall
is of a tile, so those models go on naming tiles.
"""

import dataclasses
from typing import ClassVar

import numpy as np

from sslspec.activity.scan import ScannedBand
from sslspec.explore.model import IDLE, ExploreModel
from sslspec.features.format1_keying import KEYING_SIZE, KeyingHistograms
from sslspec.features.format1_outline import OUTLINE_SIZE, outlines
from sslspec.io.saved_model import SavedModel
from sslspec.ops.vectors import distances, unit_length
from sslspec.runs.clustering.recipe import Assigned

_FAMILIAR_OUTLINE = 0.45  # the least radius: today's detector marks other pixels than the one that they learnt from


def restore(saved: SavedModel) -> "ExploreModel | OutlineModel":
    arrays, use_iq = saved.arrays, saved.settings["signature"]["use_iq"]
    size = KEYING_SIZE if use_iq else OUTLINE_SIZE
    histograms = unit_length(arrays["exemplars"][:, :size].astype(np.float32).reshape(len(arrays["clusters"]), size))
    return (
        ExploreModel(KeyingHistograms(), histograms, arrays["clusters"], ())
        if use_iq
        else OutlineModel(saved, histograms)
    )


@dataclasses.dataclass(frozen=True, eq=False)
class OutlineModel:
    saved: SavedModel
    exemplars: np.ndarray  # (N, OUTLINE_SIZE)

    occupancy_per_tile: ClassVar[bool] = True

    @property
    def k(self) -> int:
        return int(self.saved.arrays["clusters"].max(initial=IDLE)) + 1

    def assign(self, scanned: ScannedBand) -> Assigned:
        (occupied, found), arrays = outlines(scanned, self.saved.settings["resolution"]), self.saved.arrays
        cluster, novel = np.full(len(occupied), IDLE), occupied.copy()
        features, distance = np.zeros((len(occupied), OUTLINE_SIZE), np.float32), np.zeros(len(occupied), np.float32)
        if len(self.exemplars) and occupied.any():
            features[occupied] = found
            between = distances(features[occupied], self.exemplars)
            cluster[occupied], distance[occupied] = arrays["clusters"][between.argmin(1)], between.min(1)
            novel[occupied] = (between > np.maximum(arrays["radii"], _FAMILIAR_OUTLINE)).all(1)
        return Assigned(cluster, features, distance, novel)

    def save(self) -> SavedModel:
        return self.saved
