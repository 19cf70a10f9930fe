"""Find the signals in a window of a waterfall by peeling: fit the strongest, count it as background, and look again.

The search is a CFAR test at many resolutions (`seeds.py`). A fit alternates between the band in which a signal lies and
the rows in which it is on. Its skirts then raise the background around it, so they are never found by themselves, while
a weak neighbour that stands out of them is.
"""

import math
from typing import NamedTuple

import numpy as np

from sslspec.activity.noise_statistics import NoiseStatistics
from sslspec.activity.pieces import Energy, Piece
from sslspec.activity.profiles import bridged, bridged_by, lobe_around, mask_of, on_runs, runs_of
from sslspec.activity.seeds import Seeds
from sslspec.activity.skirts import reach_of, spill
from sslspec.activity.thresholds import THRESHOLDS
from sslspec.activity.units import ratio_of

_MOST_ROUNDS = 200  # each finds at least one more signal, and most find many
_REFITS = 3
_HIDDEN = 0.1  # a weight below which a bin says nothing of what is left in it


class _Band(NamedTuple):
    left: int
    right: int
    level: float
    lobe: np.ndarray | None = None  # its mean ratio, as far as the valleys before its neighbours
    lobe_start: int = 0
    rows: int = 0  # of that mean


class _Area(NamedTuple):
    runs: np.ndarray  # (n, 2) of rows, in order
    left: int
    right: int

    def meets(self, other: "_Area") -> bool:
        beside = self.right < other.left or other.right < self.left
        return not (beside or self.runs[-1, 1] < other.runs[0, 0] or other.runs[-1, 1] < self.runs[0, 0])


class Peeler:
    """`power` (rows, bins) is over the noise. `weight`, the noise's share of the background, is lowered in place.

    `floor` (bins,) and `gain` (rows,) give the noise's power. Runs of a signal at most `gap` rows apart are one piece.
    Energy is counted in the `own` rows only, as the others belong to the windows on either side.
    """

    def __init__(
        self,
        power: np.ndarray,
        weight: np.ndarray,
        floor: np.ndarray,
        gain: np.ndarray,
        noise: NoiseStatistics,
        gap: int,
        own: slice,
    ) -> None:
        self._power, self._weight, self._floor, self._gain = power, weight, floor, gain
        self._ratio = power  # over the background; a copy, once there is a signal to take out
        self._noise, self._gap, self._own = noise, gap, own

    def peel(self) -> list[Piece]:
        pieces: list[Piece] = []
        barren: dict[tuple[int, ...], _Area] = {}  # a seed that gave nothing does so again, until its area changes
        for _ in range(_MOST_ROUNDS):
            seeds, before = Seeds(self._ratio, self._noise), len(pieces)
            if seeds and self._ratio is self._power:
                self._ratio = self._power.copy()
            while seeds:
                seed = tuple(seeds.pop())
                found, area = ([], barren[seed]) if seed in barren else self._fit(*seed)
                if found:
                    pieces += found
                    barren = {tried: one for tried, one in barren.items() if not one.meets(area)}
                else:
                    barren[seed] = area
                seeds.drop(*area)  # they are stale, and the next round finds those that still hold
            if len(pieces) == before:
                break
        return pieces

    def _fit(self, top: int, bottom: int, left: int, right: int) -> tuple[list[Piece], _Area]:
        """The pieces of the signal at a seed, and what was looked at."""
        on = np.zeros(len(self._ratio), bool)
        on[top:bottom] = True
        band, all_on, spans, beneath = _Band(left, right, 0.0), on, np.array([(top, bottom)]), 0.0
        least, rows = self._noise.least_contrast - 1, slice(top, bottom)
        for refit in range(_REFITS):
            before, band = band, self._band(on, rows, band.left, band.right)
            if refit and abs(band.left - before.left) + abs(band.right - before.right) <= (band.right - band.left) // 8:
                break
            runs, beneath, least = self._runs(on, band, least)
            joined = bridged(runs, self._gap)
            missed = np.maximum(joined[:, 0], top) - np.minimum(joined[:, 1], bottom)
            if not len(missed) or missed.min() >= 0:
                return [], _Area(spans[:1], left, right)
            all_on, spans = mask_of(runs, len(on)), joined[missed.argsort(stable=True)]
            on, rows = np.zeros(len(on), bool), slice(*spans[0].tolist())
            on[rows] = all_on[rows]
        accepted = self._alike(spans, all_on, band)
        if not len(accepted):
            return [], _Area(spans[:1], min(left, band.left), max(right, band.right))
        skirts = self._skirts(band)
        pieces = [self._piece(top, bottom, all_on, band, skirts, beneath) for top, bottom in accepted.tolist()]
        return pieces, self._explain(all_on & mask_of(accepted, len(on)), band)

    def _band(self, on: np.ndarray, rows: slice, left: int, right: int) -> _Band:
        """The band of the signal that is at these bins where it is `on`, which is only within `rows`."""
        bins, margin, count = self._ratio.shape[1], 4 * (right - left) + 32, np.count_nonzero(on)
        looks, mean = self._noise.looks_per_bin(count), on[rows] / np.float32(count)
        while True:
            near = slice(max(left - margin, 0), min(right + margin, bins))
            ratio, weight = mean @ self._ratio[rows, near], mean @ self._weight[rows, near]
            seen = (weight > _HIDDEN * weight.max()).nonzero()[0]
            if not len(seen):
                return _Band(left, right, 0.0)
            excess = (ratio[seen] - 1) / weight[seen]
            if len(seen) < len(ratio):
                excess = np.interp(np.arange(len(ratio)), seen, excess)
            seed = slice(left - near.start, right - near.start)
            low, high = lobe_around(1 + excess, seed.start + int(ratio[seed].argmax()), self._noise.looks(count, 1))
            # A wide, faint signal shows its level only in a wide average.
            contrast = min(max(float(excess[seed].sum()) / (right - left), 0.1), 1)
            size = max(1, min((right - left) // 2, int(16 / looks / contrast**4), high - low))
            calm, share = ratio[low:high] - 1, weight[low:high]
            if size > 1:
                calm, share = (np.convolve(one, np.full(size, 1 / size), "same") for one in (calm, share))
            peak = int(calm.argmax())
            level = max(float(calm[peak]) / (float(share[peak]) + 1e-12), 0.1)
            runs = on_runs(ratio[low:high], weight[low:high], level, looks).tolist()
            origin = near.start + low
            first, stop = next(((origin + a, origin + b) for a, b in runs if a <= peak < b), (left, right))
            if (first > near.start or not near.start) and (stop < near.stop or near.stop == bins):
                return _Band(first, stop, level, ratio[low:high], origin, count)
            margin *= 4

    def _skirts(self, band: _Band) -> slice:
        """The bins around its core that still stand out of the noise."""
        lobe, rows, left, right = band.lobe, band.rows, band.left - band.lobe_start, band.right - band.lobe_start
        if lobe is None:
            return slice(band.left, band.right)
        lit, rise = max(self._noise.threshold(rows, 1, 2.0), 1.1), max(self._noise.threshold(rows, 1, 4.0), 2)
        reaches = []
        for side in lobe[: max(left, 0)][::-1], lobe[max(right, 0) :]:
            # A skirt falls. Where it rises again a neighbour begins, even if the valley is too shallow to be sure of.
            rising = (side > np.minimum.accumulate(side) * rise).nonzero()[0]
            side = side[: side[: rising[0]].argmin()] if len(rising) else side
            seen = np.concatenate([[-1], (side > lit).nonzero()[0]])
            holes = (seen[1:] - seen[:-1] > 3).nonzero()[0]
            reaches.append(int(seen[holes[0] if len(holes) else -1]) + 1)
        return slice(band.left - reaches[0], band.right + reaches[1])

    def _runs(self, on: np.ndarray, band: _Band, least: float) -> tuple[np.ndarray, float, float]:
        """The rows (n, 2) in which the band is as strong as in the rows `on`, and the power of what is always there.

        Last comes the `least` level for the next fit, which must not slide down to whatever else is in the band.
        """
        share = np.full(band.right - band.left, 1 / (band.right - band.left), np.float32)
        ratio, weight = (image[:, band.left : band.right] @ share for image in (self._ratio, self._weight))
        level = max(float((ratio[on] - 1).sum() / max(weight[on].sum(), 1e-9)), least)
        looks, base = self._noise.looks_per_row(len(share)), 0.0
        if (
            level < 2 and np.count_nonzero(on) >= 64
        ):  # a long seed may hold a short burst, which noise would then be added to
            burst = on & mask_of(on_runs(ratio, weight, 4 * level, looks), len(on))
            if (ratio[burst] - 1).sum() > (ratio[on] - 1).sum() / 2 > 0 and len(runs_of(burst)) < 3:
                level = float((ratio[burst] - 1).sum() / max(weight[burst].sum(), 1e-9))
        size = math.ceil(32 / looks)
        if len(ratio) >= 8 * size and level > 4 * 1.2:
            calm = np.sort(ratio[: len(ratio) // size * size].reshape(-1, size) @ np.full(size, 1 / size, np.float32))
            low, middle = calm[len(calm) // 10].item(), calm[len(calm) * 2 // 5].item()
            # Only an even level is a signal of its own. A fading one has troughs too.
            if middle < low * ratio_of(THRESHOLDS.least_contrast_db) and 1.2 < middle < min(level, calm[-1]) / 4:
                base = middle - 1
        runs = on_runs(ratio, weight, level - base, looks, base)
        if len(runs) > 1:  # it has only faded where a quarter of its power is still there
            faded = max((level - base) / 4, min(level - base, ratio_of(THRESHOLDS.least_contrast_db) - 1))
            if faded < level - base:
                runs = bridged_by(runs, on_runs(ratio, weight, faded, looks, base))
        return runs, base, max(least, level / 8)

    def _alike(self, spans: np.ndarray, on: np.ndarray, band: _Band) -> np.ndarray:
        """Those of the spans (n, 2) that are real and have the spectrum of the first, which the band was fitted to."""
        width = band.right - band.left
        first, stop = max(band.left - width - 2, 0), band.right + width + 2
        core, accepted, model = slice(band.left - first, band.right - first), [], None
        quarter = np.full(max(width // 4, 1), 1 / max(width // 4, 1))
        for top, bottom in spans.tolist():
            count = np.count_nonzero(on[top:bottom])
            excess = on[top:bottom].astype(np.float32) @ self._ratio[top:bottom, first:stop] / count - 1
            least = self._noise.threshold(count, width, THRESHOLDS.detection_sigmas, THRESHOLDS.floor_error_db)
            if (
                excess[core].sum() / width + 1 > least
                and np.convolve(excess[core], quarter, "valid").max() + 1 > self._noise.least_contrast
            ):
                shape = excess / np.linalg.norm(excess)
                model = shape if model is None else model
                if shape @ model >= 0.9:
                    accepted.append((top, bottom))
            elif model is None:
                break
        return np.array(sorted(accepted), int).reshape(-1, 2)

    def _piece(self, top: int, bottom: int, on: np.ndarray, band: _Band, skirts: slice, beneath: float) -> Piece:
        on, gain, floor = on[top:bottom], self._gain[top:bottom], self._floor[skirts]
        ratio, weight = self._ratio[top:bottom, skirts], self._weight[top:bottom, skirts]
        core = slice(band.left - skirts.start, band.right - skirts.start)
        counted = on * gain
        counted[: max(self._own.start - top, 0)] = counted[max(self._own.stop - top, 0) :] = 0
        rows = np.array([counted, on], np.float32)
        sums, seen = rows @ ratio - rows.sum(1, keepdims=True), rows @ weight
        excess = np.maximum(sums / np.maximum(seen, _HIDDEN * seen.max(1, keepdims=True) + 1e-30), 0)
        # Weighted by the background, one tone of FSK would count most in the rows that the other leaves to it.
        whole = rows @ self._power[top:bottom, skirts] / (rows.sum(1, keepdims=True) + 1e-30) - 1
        excess = np.minimum(excess, np.maximum(whole, 0))
        energy = Energy(skirts.start, excess[0] * floor * counted.sum(), floor * counted.sum())
        places = np.array([floor[core], floor[core] * np.arange(band.left + 0.5, band.right)], np.float32)
        power, moment = (places @ ratio[:, core].T - places.sum(1, keepdims=True)).astype(float)
        centroid = (moment / np.maximum(power, 1e-30)).clip(band.left, band.right)
        level = max(min(band.level, 2 * float(excess[1, core].max())), float(excess[1, core].mean()), 0.1)
        power = np.maximum(power, 0) * gain * on
        return Piece(top, bottom, band.left, band.right, level, beneath, on, power, centroid, energy)

    def _explain(self, on: np.ndarray, band: _Band) -> _Area:
        """Hide a signal's core in the rows `on` and those next to them, and add its spill to the background."""
        width, near = band.right - band.left, on.copy()
        if self._noise.from_samples:  # a row that a pulse only grazes holds little of its core, and much of its splash
            near[1:] |= on[:-1]
            near[:-1] |= on[1:]
        runs, core = runs_of(near), slice(band.left, band.right)
        chosen = slice(*runs[0].tolist()) if len(runs) == 1 else near.nonzero()[0]
        envelope = np.maximum(self._ratio[chosen, core] @ np.full(width, 1 / width, np.float32) - 1, 0)
        envelope /= max(float(envelope.sum()) / len(envelope), 1e-9)
        level = band.level * float(_by_bin(self._weight[chosen, core]).max(0).sum()) / len(envelope)
        reach = reach_of(level, width)
        flanks = [np.s_[max(band.left - reach, 0) : band.left], np.s_[band.right : band.right + reach]]
        sides = [_by_bin(self._ratio[chosen, flanks[0]])[::-1], _by_bin(self._ratio[chosen, flanks[1]])]
        below, above = spill(sides, envelope, level, width, self._noise)
        left, right = band.left - len(below), band.right + len(above)
        for model, side, bins, outwards in (
            (below, sides[0], np.s_[left : band.left], -1),
            (above, sides[1], np.s_[band.right : right], 1),
        ):
            if len(model):
                weight = _by_bin(self._weight[chosen, bins])[::outwards]
                kept = 1 / (1 + model * (weight > 0))
                self._weight[chosen, bins] = (weight * kept)[::outwards].T
                # With the margin taken back out, so that explained spill reads as background and not as a hole in it.
                self._ratio[chosen, bins] = (side[: len(model)] * kept + (1 - kept) / 2)[::outwards].T
        self._ratio[chosen, core], self._weight[chosen, core] = 1, 0
        return _Area(runs, left, right)


def _by_bin(pixels: np.ndarray) -> np.ndarray:
    """(bins, rows), with the longer axis contiguous: NumPy is slow along a short one."""
    return np.ascontiguousarray(pixels.T) if len(pixels) > 2 * pixels.shape[1] else pixels.T
