"""New signals in slow sweeps: humps that stand out of the usual spectrum, and that no known emitter explains."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage

from sslspec.activity.units import LOG_PER_DB
from sslspec.explore.events import spectra
from sslspec.explore.events.baseline import Band
from sslspec.explore.events.candidates import Candidate, Candidates, Change
from sslspec.explore.events.limits import LIMITS
from sslspec.explore.events.looks import Look, Regrid
from sslspec.explore.places import Place

_MOST_PEAKS = 64  # that are examined in one look; the others wait for the next
_CORE_DB = 10.0
_NOISE_LOOKS = 8
_HOPPER_PLACES, _HOPPER_DB = 3, 3.0


class Humps:
    def __init__(self, band: Band, places: Sequence[Place], candidates: Candidates) -> None:
        self._band, self._candidates = band, candidates
        heard = band.habits.emitter[np.isfinite(band.habits.level_db[:, -1])]
        self._known = [places[number] for number in heard]
        self._tuned: tuple[int, Regrid] | None = None
        self.state = {"averages": np.zeros(band.rise_db.shape, np.float32), "noise_db": np.array(band.noise_db)}

    def find(self, look: Look, regrid: Regrid, change_db: np.ndarray, lift_db: np.ndarray) -> Iterator[Change]:
        """`change_db` (bins,) is from the usual spectrum, and `lift_db` the floor's share of that."""
        band, averages, noise_db = self._band, self.state["averages"], self.state["noise_db"]
        if self._tuned != (row := band.row_of(look.hour), regrid):
            self._tune(row, regrid)
        contrast = spectra.contrasts(change_db, lift_db)
        spectra.average_in(averages, contrast)
        known = contrast[0, :: -(-len(change_db) // 256)]
        now = float(np.median(np.abs(known[known != 0]))) if known.any() else 0.0
        noise_db[...] = max(now, noise_db + (now - noise_db) / _NOISE_LOOKS)
        rise = self._rise
        if noise_db > 1.5 * band.noise_db:  # a shorter integration than was learnt
            rise = np.maximum(rise, LIMITS.sigmas * 1.48 * noise_db / np.sqrt(LIMITS.spans)[:, None])
        over = averages - self._leeway - rise
        if over.max() <= 0:
            return
        claimed, budget = self._claimed(), _MOST_PEAKS
        for span in np.flatnonzero(over.max((0, 2)) > 0):
            level = band.usual_db[row] + averages[1, span]
            beside = np.pad(level, 1, constant_values=-np.inf)
            peaks = np.flatnonzero(
                (over[:, span].max(0) > 0) & ~claimed & (level >= beside[:-2]) & (level > beside[2:])
            )
            for peak in peaks[np.argsort(-over[:, span, peaks].max(0))][:budget].tolist():
                budget -= 1
                needed = min(0.7 * float(rise[:, span, peak].min()), 2 * LIMITS.contrast_db)
                if claimed[peak] or not _stands_out(level, peak, needed):
                    continue
                first, stop, centre = _extent(level, averages[1, span], peak)
                place = float(np.interp(centre, np.arange(len(level)), band.centres))
                width = (stop - first) * band.step
                is_floor = lift_db[peak] > LIMITS.floor_db and stop - first > len(level) / len(band.floor_bins)
                claimed[first:stop] = True
                if is_floor or self._is_known(place, width, over[0, span, peak], regrid.blur):
                    continue
                found = Candidate(place, place, width, look.clock, level_db=float(level[peak]))
                if span == 0 and self._joins_hopper(found, look, float(averages[1, 0, peak])):
                    skirts = slice(max(2 * first - stop, 0), 2 * stop - first)
                    averages[:, 1:, skirts], claimed[skirts] = 0, True  # or the longer spans would find it again
                    continue
                detail = f"{averages[1, span, peak]:.1f} dB above what is usual there"
                yield Change("new", place, width, detail, self._candidates.confirm(self._candidates.add(found)))
                claimed |= self._claimed()

    def _tune(self, row: int, regrid: Regrid) -> None:
        band, self._tuned = self._band, (row, regrid)
        # What is usual an hour earlier or later may come a little early or late.
        near = band.usual_db if row < 0 else band.usual_db[(row + np.arange(-1, 2)) % max(len(band.usual_db) - 1, 1)]
        self._leeway = spectra.leeway(near, band.centres, band.step, regrid.blur) + near.max(0) - band.usual_db[row]
        reach = spectra.reach_bins(band.centres, band.step, regrid.blur)
        self._rise = ndimage.maximum_filter1d(band.rise_db, reach) + regrid.foreign * LIMITS.foreign_db

    def _claimed(self) -> np.ndarray:
        """bool (bins,): on a candidate's channel."""
        band = self._band
        fixed = [one for one in self._candidates.all if not one.place.moves]
        ranges = np.array([(one.low, one.high, 0.75 * one.width + band.step) for one in fixed])
        low, high, slack = ranges.reshape(-1, 3).T
        first, stop = (np.searchsorted(band.centres, ends) for ends in (low - slack, high + slack))
        size = len(band.centres) + 1
        return np.cumsum(np.bincount(first, minlength=size) - np.bincount(stop, minlength=size))[:-1] > 0

    def _is_known(self, place: float, width: float, clearance_db: float, blur: float) -> bool:
        """On a known channel only a far wider signal is new, or a clear narrow one beside the carrier."""
        step = self._band.step * blur
        for known in self._known:
            if known.holds(place, step):
                aside = abs(place - (known.low + known.high) / 2) > max(known.width / 8, 8 * step)
                is_other = width > known.width or (aside and clearance_db > LIMITS.level_db)
                if known.is_channel_of(place, width, step) or not is_other:
                    return True
        return False

    def _joins_hopper(self, found: Candidate, look: Look, rise_db: float) -> bool:
        """Alike signals that take turns on ever more channels are one that hops."""
        now_db, centres, step = self.state["averages"][1, 0], self._band.centres, self._band.step
        alike = [
            one
            for one in self._candidates.all
            if abs(one.level_db - found.level_db) < _HOPPER_DB and abs(one.width - found.width) <= one.width / 2 + step
        ]
        hoppers = [one for one in alike if one.place.moves]
        left = [
            one
            for one in alike
            if look.clock - one.heard <= LIMITS.settled * look.seconds
            and np.interp(one.low, centres, now_db) < rise_db / 2
        ]
        if not hoppers and len(left) < _HOPPER_PLACES:
            return False
        hopper = (hoppers or left)[-1]
        hopper.low, hopper.high, hopper.heard = min(hopper.low, found.low), max(hopper.high, found.low), look.clock
        return True


def _stands_out(level: np.ndarray, peak: int, needed_db: float) -> bool:
    """Whether the spectrum falls by so much on both sides before it rises higher, as a skirt never does."""
    for side in level[:peak][::-1], level[peak + 1 :]:
        ends = np.flatnonzero((side > level[peak]) | (side <= level[peak] - needed_db))
        if len(ends) and side[ends[0]] > level[peak]:
            return False
    return True


def _extent(level: np.ndarray, rise_db: np.ndarray, peak: int) -> tuple[int, int, float]:
    """The first and the stop bin of what was added around a peak, and its centre."""
    added = np.exp(np.minimum(level - level[peak], 3) * LOG_PER_DB) * -np.expm1(-np.maximum(rise_db, 0) * LOG_PER_DB)
    lit = (added > added[peak] / _CORE_DB) & (rise_db > min(rise_db[peak] / 3, LIMITS.contrast_db))
    dark = np.flatnonzero(~(lit | (np.roll(lit, 1) & np.roll(lit, -1))))
    first, stop = int(dark[dark < peak].max(initial=-1)) + 1, int(dark[dark > peak].min(initial=len(level)))
    weights = np.minimum(added[first:stop], added[peak] / 2) + 1e-12
    return first, stop, float(np.average(np.arange(first, stop), weights=weights))
