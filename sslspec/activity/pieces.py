"""What one window of a waterfall holds of one transmission."""

import dataclasses

import numpy as np

from sslspec.activity.profiles import runs_of
from sslspec.activity.thresholds import THRESHOLDS
from sslspec.activity.units import ratio_of


@dataclasses.dataclass
class Energy:
    """Power above the floor, summed over the rows in which a signal is on. 1 is the floor's reference level."""

    first_bin: int
    by_bin: np.ndarray
    noise_by_bin: np.ndarray  # the floor's own, over the same rows

    @property
    def stop_bin(self) -> int:
        return self.first_bin + len(self.by_bin)

    def joined(self, other: "Energy", *, same_rows: bool) -> "Energy":
        first, stop = min(self.first_bin, other.first_bin), max(self.stop_bin, other.stop_bin)
        signal, noise = np.zeros((2, stop - first))
        join = np.maximum if same_rows else np.add  # where skirts overlap, both have counted the same power
        for part in (self, other):
            bins = slice(part.first_bin - first, part.stop_bin - first)
            signal[bins], noise[bins] = join(signal[bins], part.by_bin), join(noise[bins], part.noise_by_bin)
        return Energy(first, signal, noise)


@dataclasses.dataclass(eq=False)
class Piece:
    """Rows and bins count within the window, and stops are exclusive."""

    top: int
    bottom: int
    left: int  # of its core, which ends about 13 dB below its peak
    right: int
    level: float  # its peak's power over the noise while it is on
    beneath: float  # likewise, of a steady signal that it was found on top of
    on: np.ndarray  # bool (bottom - top,)
    power: np.ndarray  # (bottom - top,) summed over the core, in the units of `Energy`
    centroid: np.ndarray  # (bottom - top,) the bin at each row's centre of power
    energy: Energy  # as far as its skirts reach, in those of its rows that belong to this window and not to the next
    room: float = np.inf  # bins from its core to that of the nearest other sender that is on meanwhile, and not faint
    parts: int = 1

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def centre(self) -> float:
        return (self.left + self.right) / 2

    @property
    def wander(self) -> float:
        """The standard deviation of its centroid, as a share of its core."""
        weights = self.power + 1e-300
        return float(np.sqrt(np.cov(self.centroid, aweights=weights, ddof=0))) / self.width if len(weights) > 1 else 0.0

    @property
    def longest_run(self) -> int:
        return int(np.diff(self.runs()).max())

    def rows(self) -> np.ndarray:
        return self.top + np.flatnonzero(self.on)

    def runs(self) -> np.ndarray:
        return runs_of(self.on) + self.top

    def add(self, other: "Piece") -> None:
        """Take in another part of the same signal, such as its second tone."""
        self.parts += other.parts
        lasting = 2 * (other.bottom - other.top) >= self.bottom - self.top
        if lasting or other.power.sum() > THRESHOLDS.crumb_share * self.power.sum():
            self.left, self.right = min(self.left, other.left), max(self.right, other.right)
        top, bottom = min(self.top, other.top), max(self.bottom, other.bottom)
        on, (power, moment) = np.zeros(bottom - top, bool), np.zeros((2, bottom - top))
        for part in (self, other):
            rows = slice(part.top - top, part.bottom - top)
            on[rows] |= part.on
            power[rows] += part.power
            moment[rows] += part.power * part.centroid
        self.top, self.bottom, self.on, self.power = top, bottom, on, power
        self.centroid = moment / np.maximum(power, 1e-30)
        self.energy = self.energy.joined(other.energy, same_rows=True)


def measure_room(pieces: list[Piece]) -> None:
    boxes = np.array([(one.top, one.bottom, one.left, one.right, one.level) for one in pieces]).reshape(-1, 5)
    top, bottom, left, right, level = boxes.T
    for piece in pieces:
        gaps = np.maximum(left - piece.right, piece.left - right)
        heard = (top < piece.bottom) & (bottom > piece.top) & (level * ratio_of(THRESHOLDS.core_db) > piece.level)
        piece.room = float(gaps[heard & (gaps >= 0)].min(initial=np.inf))
