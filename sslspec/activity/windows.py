"""Cut a stream of rows into windows at fixed places, and take the noise floor and the receiver's gain out of each."""

import collections
import dataclasses
import itertools
from collections.abc import Iterator

import numpy as np

from sslspec.activity.gain import hop_gains
from sslspec.activity.noise_floor import NoiseFloor, estimate_floor
from sslspec.io.power import LOG_PER_DB, Power
from sslspec.io.recording import Segment

_WINDOW_PIXELS = 1 << 20
_FEWEST_ROWS, _MOST_ROWS = 32, 2048
FLOOR_WINDOWS = 8  # the floor is found afresh after so many windows, from those alone
_SAMPLED_RUNS, _SAMPLED_SHARE = 4, 16  # of each window the floor keeps a sixteenth, in runs of rows
_EXTREME = np.float32(1e17)  # of a power over the floor, so that its square fits float32


def window_rows(bins: int) -> int:
    return int(np.clip(2 ** np.round(np.log2(_WINDOW_PIXELS / bins)), _FEWEST_ROWS, _MOST_ROWS))


def margin_rows(bins: int) -> int:
    return window_rows(bins) // 8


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

    @property
    def reference_db(self) -> float | None:
        """The usual level of its floor, if anything was measured in it."""
        return float(np.median(self.floor.spectrum_db)) if self.weight.any() else None


class Windows:
    """The state is the rows that no window has given out yet, and a sample of the last FLOOR_WINDOWS windows."""

    def __init__(self, segment: Segment, first_row: int = 0) -> None:
        self._segment, self._rows = segment, window_rows(segment.bins)
        self.margin = margin_rows(segment.bins)
        # A rise of the whole band that lasts so many rows is gain. In IQ, automatic gain follows within a second.
        second = int(0.5 / segment.row_seconds) if segment.samples and segment.row_seconds else self.margin
        self.lasting = min(self.margin, max(second, 8))
        self._edges = np.array([*segment.hop_starts, segment.bins])
        self._held: list[np.ndarray] = []  # linear, with 1 at `_unit_db`
        self._unit_db = np.nan
        self._held_from = self.next_row = self.rows_fed = first_row
        self._sample: collections.deque[np.ndarray] = collections.deque(maxlen=FLOOR_WINDOWS)
        self._run = max(1, self._rows // _SAMPLED_SHARE // _SAMPLED_RUNS)
        self._floor: NoiseFloor | None = None

    def lead_in(self) -> None:
        """Read what a stream would hold on reaching the first row, which must be one where the floor is renewed."""
        read, first = self._segment.read_power, self.next_row
        tops = range(first - FLOOR_WINDOWS * self._rows, first, self._run * _SAMPLED_SHARE)
        self._sample.append(np.concatenate([self._linear(read(top, top + self._run)) for top in tops]))
        self._held, self._held_from = [self._linear(read(first - self.margin, first))], first - self.margin

    def feed(self, power: Power) -> Iterator[Window]:
        self._held.append(self._linear(power))
        self.rows_fed += len(power.values)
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

    def _linear(self, power: Power) -> np.ndarray:
        self._unit_db = power.reference_db if np.isnan(self._unit_db) else self._unit_db
        return power.over(self._unit_db)

    def _next(self, stop: int) -> Window:
        first, own = self._held_from, slice(self.next_row - self._held_from, stop - self._held_from)
        blocks, owned = _rows_of(self._held, 0, own.stop + self.margin), _rows_of(self._held, own.start, own.stop)
        if self._sample and self.next_row // self._rows % FLOOR_WINDOWS == 0:
            self._floor = self._floor_of(np.concatenate(self._sample)) or self._floor
        self._floor = self._floor or self._floor_of(np.concatenate(owned))
        tops = range(0, own.stop - own.start, self._run * _SAMPLED_SHARE)
        self._sample.append(np.concatenate([rows for top in tops for rows in _rows_of(owned, top, top + self._run)]))
        self.next_row, self._held_from = stop, max(stop - self.margin, first)
        self._held = _rows_of(self._held, self._held_from - first, self.rows_fed - first)
        floor = self._floor or NoiseFloor.flat(self._segment)
        power, row = np.empty((sum(map(len, blocks)), self._segment.bins), np.float32), 0
        with np.errstate(over="ignore", invalid="ignore"):
            scale = np.exp((self._unit_db - floor.spectrum_db) * np.float32(LOG_PER_DB))
            for block in blocks:
                np.multiply(block, scale, out=power[row : (row := row + len(block))])
        return _whitened(power, first, own, floor, self._edges, self.lasting)

    def _floor_of(self, power: np.ndarray) -> NoiseFloor | None:
        return estimate_floor(Power(power, self._unit_db).db, self._segment)


def _rows_of(blocks: list[np.ndarray], start: int, stop: int) -> list[np.ndarray]:
    """Views of those rows of blocks that follow one another."""
    firsts = itertools.accumulate(map(len, blocks), initial=0)
    views = (block[max(start - first, 0) : max(stop - first, 0)] for first, block in zip(firsts, blocks, strict=False))
    return [view for view in views if len(view)]


def _whitened(ratio: np.ndarray, first: int, own: slice, floor: NoiseFloor, edges: np.ndarray, lasting: int) -> Window:
    missing = None
    if not 1 / _EXTREME <= ratio.min() <= ratio.max() <= _EXTREME:
        missing = np.isnan(np.clip(ratio, 1 / _EXTREME, _EXTREME, out=ratio))
    gains = hop_gains(ratio, floor.quiet_bins, edges, lasting, floor.noise.spread)
    for hop, gain in enumerate(gains.T):
        # One number is several times quicker to multiply by than one for each row.
        ratio[:, edges[hop] : edges[hop + 1]] *= 1 / (gain[0] if gain.min() == gain.max() else gain[:, None])
    weight = np.ones_like(ratio)
    spike = ratio[:, floor.spike_bins]
    ratio[:, floor.spike_bins] = np.where(spike > floor.spike_top, spike, 1)
    weight[:, floor.spike_bins] = spike > floor.spike_top
    if missing is not None:
        ratio[missing], weight[missing] = 1, 0
    return Window(first, own, floor, gains, edges, ratio, weight)
