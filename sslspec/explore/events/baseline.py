"""What is usual, and how much it varies: for each frequency, and for each emitter.

An array over hours has one row, or else one for each hour of the day and a last one for any hour. Levels are those of
the recording that was learnt from, with its changes of gain taken out.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from sslspec.explore.events.looks import Pace, Regrid
from sslspec.io.recording import Segment
from sslspec.io.saved_model import SavedModel


@dataclasses.dataclass(frozen=True, eq=False)
class Habits:
    """Each array has a row for each of a band's emitters that is judged."""

    emitter: np.ndarray
    spans: np.ndarray  # (3, 2) the first and the stop bin of its core and of its two flanks
    in_use_db: np.ndarray  # from this contrast of its core to its flanks it is on; infinite if it moves
    by_look: np.ndarray  # bool: it is heard by that contrast, and not by its transmissions
    level_db: np.ndarray  # (hours,)
    above_db: np.ndarray  # how far its level may rise without an event
    below_db: np.ndarray
    active: np.ndarray  # bool (hours,): when it is expected
    silence: np.ndarray  # the seconds of those hours for which it may be unheard; infinite if nobody can tell

    def __len__(self) -> int:
        return len(self.emitter)


@dataclasses.dataclass(frozen=True, eq=False)
class Band:
    """One tuning of the receiver."""

    centres: np.ndarray  # (bins,) in the unit of `Transmission.place`
    step: float
    usual_db: np.ndarray  # (hours, bins) the median
    floor_bins: np.ndarray  # (blocks, n) the quietest bins in each of the band's equal parts
    floor_db: np.ndarray  # (2, blocks) how far the floor there may rise and fall
    floor_blocks: int  # a rise over this many is one of the floor, and no signal
    rise_db: np.ndarray  # (2, spans, bins) the limits for `spectra.contrasts`, averaged over each of `LIMITS.spans`
    noise_db: float  # the usual size of the narrow contrast in one look
    habits: Habits

    def row_of(self, hour: int) -> int:
        return hour if len(self.usual_db) > 1 else 0


@dataclasses.dataclass(frozen=True, eq=False)
class Baseline:
    pace: Pace
    bands: tuple[Band, ...]

    def save(self) -> SavedModel:
        bands = {str(number): dataclasses.asdict(band) for number, band in enumerate(self.bands)}
        return SavedModel({"baseline": dataclasses.asdict(self.pace)}, {"baseline": bands})

    @classmethod
    def restore(cls, saved: SavedModel) -> "Baseline | None":
        if "baseline" not in saved.settings:
            return None
        stored = saved.arrays.get("baseline", {})
        return cls(Pace(**saved.settings["baseline"]), tuple(_band(stored[str(n)]) for n in range(len(stored))))


def _band(arrays: dict[str, Any]) -> Band:
    fields = {
        key: value if np.ndim(value) else np.asarray(value).item() for key, value in arrays.items() if key != "habits"
    }
    return Band(**fields, habits=Habits(**arrays["habits"]))


def band_of(segment: Segment, bands: Sequence[Band], least: float) -> tuple[int, Regrid] | None:
    """The number of the band of which the segment covers most, if that is more than the share `least`."""
    regrids = [Regrid(segment, band.centres, band.step) for band in bands]
    best = max(enumerate(regrids), key=lambda pair: (not pair[1].foreign, pair[1].covered), default=None)
    return best if best and best[1].covered > least else None
