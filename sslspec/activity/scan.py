"""Stream a recording band by band through the tracker, for callers that also want its pixels."""

import collections
import dataclasses
import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from sslspec.activity.pieces import Piece
from sslspec.activity.tracker import Tracker
from sslspec.activity.transmission import Transmission
from sslspec.activity.windows import Window
from sslspec.io.power import Power
from sslspec.io.tiles import Band
from sslspec.io.workers import map_ahead

_LARGE_TILES = 32  # smaller bands are read faster than a thread takes them on


class _Findings(NamedTuple):
    """What is kept of a window once its pixels are gone."""

    window: Window
    pieces: list[Piece]

    def rows_in(self, band: Band) -> tuple[slice, slice]:
        """The rows that the window owns and the band holds, as each of the two counts them."""
        first, own = self.window.first_row, self.window.own
        top = max(first + own.start, band.start)
        bottom = max(min(first + own.stop, band.stop), top)
        return slice(top - first, bottom - first), slice(top - band.start, bottom - band.start)


@dataclasses.dataclass(frozen=True, eq=False)
class ScannedBand:
    """Images have the band's shape (rows, bins); `band.cut` makes tiles of them."""

    band: Band
    power: Power
    transmissions: list[Transmission]  # those that have ended since the band before
    findings: tuple[_Findings, ...] = dataclasses.field(repr=False)

    @property
    def power_db(self) -> np.ndarray:
        """As read, NaN where missing."""
        return self.power.db

    @functools.cached_property
    def excess_db(self) -> np.ndarray:
        """Above the mean power of the noise; 0 where missing, and under the centre spike."""
        excess = np.empty(self.power_db.shape, np.float32)
        for found in self.findings:
            (rows, own), floor = found.rows_in(self.band), found.window.floor
            gains_db = np.repeat(10 * np.log10(found.window.gains[rows]), np.diff(found.window.hop_edges), axis=1)
            excess[own] = self.power_db[own] - floor.spectrum_db - gains_db
            spike = excess[own][:, floor.spike_bins]
            excess[own][:, floor.spike_bins] = np.where(spike > 10 * np.log10(floor.spike_top), spike, 0)
        return np.nan_to_num(excess, copy=False, posinf=0, neginf=0)

    @functools.cached_property
    def active(self) -> np.ndarray:
        """True in the core of a transmission while it is on."""
        active = np.zeros(self.power_db.shape, bool)
        for found in self.findings:
            rows, own = found.rows_in(self.band)
            for piece in found.pieces:
                on = piece.rows()
                active[on[(on >= rows.start) & (on < rows.stop)] - rows.start + own.start, piece.left : piece.right] = (
                    True
                )
        for one in self.transmissions:  # what fills the band is known from a change of gain only once it ends
            if one.bin_stop - one.bin_start == one.segment.bins and one.on_share == 1:
                active[max(one.row_start - self.band.start, 0) : max(one.row_stop - self.band.start, 0)] = True
        return active & np.isfinite(self.power_db)

    @functools.cached_property
    def occupied(self) -> np.ndarray:
        """A mask (tiles,) of those that have an active pixel."""
        return self.band.cut(self.active, False).any(axis=(1, 2))


def scan(bands: Iterable[Band]) -> Iterator[ScannedBand]:
    """Scan any bands of a grid. Those that follow one another are tracked as one stream."""
    bands = list(bands)
    large = sum(band.tiles.stop - band.tiles.start for band in bands) >= _LARGE_TILES * len(bands)
    images = (map_ahead if large else map)(lambda band: band.segment.read_power(band.start, band.stop), bands)
    waiting: collections.deque[tuple[Band, Power]] = collections.deque()
    findings: list[_Findings] = []
    ended: list[Transmission] = []

    def keep(window: Window, pieces: list[Piece]) -> None:
        findings.append(_Findings(dataclasses.replace(window, ratio=np.zeros(0), weight=np.zeros(0)), pieces))

    def done_until(found: _Findings) -> int:
        return found.window.first_row + found.window.own.stop

    tracker = None
    # Small matrix products would leave BLAS's threads spinning on the core that reads ahead.
    with threadpool_limits(1, "blas"):
        for band, following, power in zip(bands, [*bands[1:], None], images, strict=False):
            tracker = tracker or Tracker(band.segment, band.start, keep)
            waiting.append((band, power))
            ended += tracker.feed(power)
            if not following or following.segment is not band.segment or following.start != band.stop:
                ended, tracker = ended + tracker.flush(), None
            while waiting and findings and done_until(findings[-1]) >= waiting[0][0].stop:
                ready, image = waiting.popleft()
                yield ScannedBand(ready, image, ended, tuple(findings))
                ended, findings[:] = [], [found for found in findings if done_until(found) > ready.stop]
