"""Boxes around known transmissions."""

import dataclasses
from collections.abc import Mapping

import numpy as np


@dataclasses.dataclass(frozen=True, eq=False)
class Boxes:
    """Each array has shape (boxes,). Rows count within the source, as a tile's do, and stops are exclusive."""

    source: np.ndarray  # str: a `Segment.source`
    row_start: np.ndarray
    row_stop: np.ndarray
    bin_start: np.ndarray
    bin_stop: np.ndarray
    kind: np.ndarray  # str, empty where the labels name none
    # Per source, the (stretches, 2) start and stop rows that somebody looked at. The rest is unknown, not idle.
    # None: every row of every source was labelled.
    labelled: Mapping[str, np.ndarray] | None = None

    def __len__(self) -> int:
        return len(self.source)
