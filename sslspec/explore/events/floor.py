"""Changes of the noise floor."""

from collections.abc import Iterator

import numpy as np

from sslspec.activity.profiles import bridged, runs_of
from sslspec.explore.events.baseline import Band
from sslspec.explore.events.candidates import Change
from sslspec.explore.events.limits import LIMITS
from sslspec.explore.events.looks import Look


class Floor:
    """The state has a row for rises and one for falls, and a column for each block of the band."""

    def __init__(self, band: Band) -> None:
        self._band = band
        self.state = {name: np.zeros(band.floor_db.shape, int) for name in ("outside", "inside", "told")}

    def find(self, look: Look, moved_db: np.ndarray, slack_db: float) -> Iterator[Change]:
        """`moved_db` (2, blocks) is how far the floor has risen, and fallen, once the gain is taken out."""
        band, (outside, inside, told) = self._band, self.state.values()
        beyond = moved_db > band.floor_db + slack_db
        outside[:] = (outside + 1) * beyond
        inside[:] = (inside + 1) * (moved_db < band.floor_db / 2)
        told[inside >= LIMITS.settled] = 0
        for way in np.flatnonzero(((outside >= LIMITS.long_stay) & (told == 0)).any(1)):
            # The range affected is wider than the part that has passed its limit.
            for first, stop in bridged(runs_of(beyond[way] | (inside[way] == 0)), band.floor_blocks).tolist():
                if outside[way, first:stop].max() < LIMITS.long_stay:
                    continue
                if not told[way, first:stop].any():
                    ends = np.array([first, stop]) * (len(band.centres) - 1) // len(band.floor_bins)
                    low, high = band.centres[ends].tolist()
                    detail = f"{np.median(moved_db[way, first:stop]):.1f} dB {('above', 'below')[way]} the usual floor"
                    yield Change(
                        "floor", (low + high) / 2, high - low, detail, ago=(LIMITS.long_stay - 1) * look.seconds
                    )
                told[way, first:stop] = 1
