"""Cut a stream of rows into windows at fixed places, and take the noise floor and the receiver's gain out of each."""

import collections
import dataclasses
from collections.abc import Iterator

import numpy as np

from sslspec.activity.gain import hop_gains
from sslspec.activity.noise_floor import NoiseFloor, estimate_floor
from sslspec.activity.units import LOG_PER_DB
from sslspec.io.recording import Segment

_WINDOW_PIXELS = 1 << 20
_FEWEST_ROWS, _MOST_ROWS = 32, 2048
FLOOR_WINDOWS = 8  # the floor is found afresh after so many windows, from those alone
_SAMPLED_RUNS, _SAMPLED_SHARE = 4, 16  # of each window the floor keeps a sixteenth, in runs of rows


def window_rows(bins: int) -> int:
    return int(np.clip(2 ** np.round(np.log2(_WINDOW_PIXELS / bins)), _FEWEST_ROWS, _MOST_ROWS))


@dataclasses.dataclass(frozen=True, eq=False)
class Window:
    """Rows of a segment with some of those on either side, so that what crosses a border is seen whole enough."""

    first_row: int  # within the segment
    own: slice  # the rows that are not borrowed
    floor: NoiseFloor
    gains: np.ndarray  # (rows, hops) of the noise's mean power over the floor
    hop_edges: np.ndarray  # (hops + 1,)
    ratio: np.ndarray  # (rows, bins) power over the noise's mean; 1 where missing or under the centre spike
    weight: np.ndarray  # (rows, bins) 0 in those places, and else 1


class Windows:
    """The state is the rows that no window has given out yet, and a sample of the last FLOOR_WINDOWS windows."""

    def __init__(self, segment: Segment, first_row: int = 0) -> None:
        self._segment, self._rows = segment, window_rows(segment.bins)
        self.margin = self._rows // 8
        # A rise of the whole band that lasts so many rows is gain. In IQ, automatic gain follows within a second.
        second = int(0.5 / segment.row_seconds) if segment.samples and segment.row_seconds else self.margin
        self.lasting = min(self.margin, max(second, 8))
        self._edges = np.array([*segment.hop_starts, segment.bins])
        self._held: list[np.ndarray] = []
        self._held_from = self.next_row = self.rows_fed = first_row
        self._sample: collections.deque[np.ndarray] = collections.deque(maxlen=FLOOR_WINDOWS)
        self._floor: NoiseFloor | None = None

    def feed(self, power_db: np.ndarray) -> Iterator[Window]:
        self._held.append(power_db)
        self.rows_fed += len(power_db)
        while self.rows_fed >= self._stop() + self.margin:
            yield self._next(self._stop())

    def flush(self) -> Iterator[Window]:
        if self.rows_fed > self.next_row:
            yield self._next(self.rows_fed)

    def __copy__(self) -> "Windows":
        twin = object.__new__(Windows)
        twin.__dict__ = vars(self) | {"_held": list(self._held), "_sample": self._sample.copy()}
        return twin

    def _stop(self) -> int:
        stop = (self.next_row // self._rows + 1) * self._rows
        return stop if self._floor or stop - self.next_row >= self._rows else stop + self._rows

    def _next(self, stop: int) -> Window:
        held = np.concatenate(self._held) if len(self._held) > 1 else self._held[0]
        first, own = self._held_from, slice(self.next_row - self._held_from, stop - self._held_from)
        power_db, number = held[: own.stop + self.margin], self.next_row // self._rows
        if self._floor is None:
            self._floor = estimate_floor(power_db[own], self._segment)
        elif number % FLOOR_WINDOWS == 0:
            self._floor = estimate_floor(np.concatenate(self._sample), self._segment) or self._floor
        run = max(1, self._rows // _SAMPLED_SHARE // _SAMPLED_RUNS)
        self._sample.append(power_db[own][np.arange(own.stop - own.start) // run % _SAMPLED_SHARE == 0])
        self.next_row, self._held_from = stop, max(stop - self.margin, first)
        self._held = [held[self._held_from - first :]]
        return _whitened(power_db, first, own, self._floor or NoiseFloor.flat(self._segment), self._edges, self.lasting)


def _whitened(
    power_db: np.ndarray, first: int, own: slice, floor: NoiseFloor, edges: np.ndarray, lasting: int
) -> Window:
    ratio = power_db - floor.spectrum_db
    ratio *= np.float32(LOG_PER_DB)
    missing = None if np.isfinite([ratio.min(), ratio.max()]).all() else ~np.isfinite(ratio)
    np.exp(np.clip(ratio, -40, 40, out=ratio), out=ratio)
    if missing is not None:
        ratio[missing] = np.nan
    gains = hop_gains(ratio, floor.quiet_bins, edges, lasting, floor.noise.spread)
    for hop, gain in enumerate(gains.T):
        ratio[:, edges[hop] : edges[hop + 1]] *= (1 / gain)[:, None]
    weight = np.ones_like(ratio)
    spike = ratio[:, floor.spike_bins]
    ratio[:, floor.spike_bins] = np.where(spike > floor.spike_top, spike, 1)
    weight[:, floor.spike_bins] = spike > floor.spike_top
    if missing is not None:
        ratio[missing], weight[missing] = 1, 0
    return Window(first, own, floor, gains, edges, ratio, weight)
