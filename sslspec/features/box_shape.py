"""What a waterfall shows of a transmission: how wide it is, how long it lasts and how much it moves."""

from collections.abc import Sequence

import numpy as np

from sslspec.activity.transmission import Transmission
from sslspec.features.describer import Described
from sslspec.io.saved_model import SavedModel

# What makes another kind. Messages differ far more in length than in width.
_WIDTH_RATIO, _DURATION_RATIO, _WANDER = 2.0, 4.0, 0.15
_BLUR_BINS = 2  # a bin more or less, as the noise decides, must not change a narrow signal's kind
_STEADY_ROWS, _FOREVER = 2048, 1e6


class BoxShape:
    """In hertz and seconds where the recording gives them, so that its resolution plays no part."""

    needs_samples = False
    familiar_distance = 0.9
    finest_distance = 1.0

    def describe(self, transmissions: Sequence[Transmission]) -> Described:
        return Described.only(np.array([_point(found) for found in transmissions]))

    def save(self) -> SavedModel:
        return SavedModel({"describer": "box_shape"}, {})


def _point(found: Transmission) -> list[float]:
    rows, bins = found.row_stop - found.row_start, found.bin_stop - found.bin_start
    # What the recording cuts off, and fills half of it, has no length of its own.
    lasting = rows >= _STEADY_ROWS or ((found.cut_start or found.cut_stop) and rows >= found.segment.rows / 2)
    width = found.core_width * np.hypot(bins, _BLUR_BINS) / bins
    return [
        np.log(width) / np.log(_WIDTH_RATIO),
        np.log(_FOREVER if lasting else found.duration) / np.log(_DURATION_RATIO),
        found.wander * min(bins / 8, 1) / _WANDER,
    ]
