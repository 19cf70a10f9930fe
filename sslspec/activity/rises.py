"""A signal that fills the whole band looks like a change of gain, until it ends."""

import dataclasses

import numpy as np

from sslspec.activity.pieces import Energy, Piece
from sslspec.activity.thresholds import THRESHOLDS
from sslspec.activity.tracks import Track
from sslspec.activity.units import ratio_of
from sslspec.activity.windows import FLOOR_WINDOWS, window_rows


@dataclasses.dataclass
class Rises:
    """Follows the noise's level. A sudden, high rise that falls back within the floor's span was a transmission."""

    margin: int  # rows within which a step is complete
    recent: list[float] = dataclasses.field(default_factory=list)  # the level of the last rows
    start: int | None = None
    before: float = 0.0
    height: float = 0.0

    def add(self, first_row: int, own: slice, floor: np.ndarray, gain: np.ndarray, others: list[Track]) -> list[Track]:
        usual, first, found = float(np.median(floor)), first_row + own.start, []
        level, step = gain[own] * usual, ratio_of(THRESHOLDS.alike_db)
        for row in np.flatnonzero(np.diff(level, prepend=0)).tolist():
            earlier = min([*self.recent, *level[:row]][-self.margin :], default=np.inf)
            if self.start is None and level[row] > step * earlier:
                self.start, self.before, self.height = first + row, earlier, level[row]
            elif self.start is not None and level[row] < 2 * self.before:
                top, bottom, self.start = self.start, first + row, None
                # A strong signal lifts the whole band by itself, through the receiver's distortion.
                if not any(abs(track.top - top) + abs(track.bottom - bottom) < self.margin for track in others):
                    found.append(self._track(top, bottom, floor / usual))
        if self.start is not None and first - self.start > FLOOR_WINDOWS * window_rows(len(floor)):
            self.start = None
        self.recent = level[-self.margin :].tolist()
        return found

    def _track(self, top: int, bottom: int, shape: np.ndarray) -> Track:
        rows, bins, none = bottom - top, len(shape), np.zeros(0)
        energy = Energy(0, shape * (self.height - self.before) * rows, shape * self.before * rows)
        piece = Piece(top, bottom, 0, bins, self.height / self.before, 0.0, none, none, none, energy)
        return Track(top, bottom, 0, bins, piece, energy, bottom, rows, rows * bins, energy.by_bin.sum() / rows)
