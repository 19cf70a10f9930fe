"""Find the signals in a window of a waterfall by peeling: fit the strongest, count it as background, and look again.

The search is a CFAR test at many resolutions (`seeds.py`). A fit alternates between the band in which a signal lies and
the rows in which it is on. Its skirts then raise the background around it, so they are never found by themselves, while
a weak neighbour that stands out of them is.
"""

from typing import NamedTuple

import numpy as np

from sslspec.activity.noise_statistics import NoiseStatistics
from sslspec.activity.pieces import Energy, Piece
from sslspec.activity.profiles import bridged, lobe_around, mask_of, on_runs, runs_of
from sslspec.activity.seeds import find_seeds
from sslspec.activity.skirts import reach_of, spill
from sslspec.activity.thresholds import THRESHOLDS
from sslspec.activity.units import ratio_of

_MOST_ROUNDS = 200  # each finds at least one more signal, and most find many
_REFITS = 3
_HIDDEN = 0.1  # a weight below which a bin says nothing of what is left in it


class _Band(NamedTuple):
    left: int
    right: int
    skirts: slice  # as far as it stands out of the noise, or to the valley before a neighbour
    level: float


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
        for _ in range(_MOST_ROUNDS):
            seeds, before = find_seeds(self._ratio, self._noise), len(pieces)
            if seeds.size and self._ratio is self._power:
                self._ratio = self._power.copy()
            while seeds.size:
                found, (top, bottom, left, right) = self._fit(*seeds[:, 0].tolist())
                pieces += found
                # Seeds in what has changed are stale. The next round finds those that still hold.
                touched = np.zeros(len(self._ratio) + 1, int)
                np.cumsum(mask_of(np.stack([top, bottom], 1), len(self._ratio)), out=touched[1:])
                stale = (touched[seeds[1]] > touched[seeds[0]]) & (seeds[2] < right) & (seeds[3] > left)
                stale[0] = True
                seeds = seeds[:, ~stale]
            if len(pieces) == before:
                break
        return pieces

    def _fit(self, top: int, bottom: int, left: int, right: int) -> tuple[list[Piece], tuple]:
        """The pieces of the signal at a seed, and the tops, bottoms, left and right of what was looked at."""
        seed, on = (top, bottom), np.zeros(len(self._ratio), bool)
        on[top:bottom] = True
        band, all_on, spans, beneath = _Band(left, right, slice(left, right), 0.0), on, np.array([seed]), 0.0
        least = self._noise.least_contrast - 1
        for refit in range(_REFITS):
            before, band = band, self._band(on, band.left, band.right)
            if refit and abs(band.left - before.left) + abs(band.right - before.right) <= (band.right - band.left) // 8:
                break
            runs, beneath, least = self._runs(on, band, least)
            joined = bridged(runs, self._gap)
            shared = np.minimum(joined[:, 1], seed[1]) - np.maximum(joined[:, 0], seed[0])
            if shared.max(initial=0) <= 0:
                return [], (spans[:1, 0], spans[:1, 1], left, right)
            all_on, spans = mask_of(runs, len(on)), joined[np.argsort(-shared, kind="stable")]
            on = all_on & mask_of(spans[:1], len(on))
        accepted = self._alike(spans, all_on, band)
        if not len(accepted):
            return [], (spans[:1, 0], spans[:1, 1], min(left, band.left), max(right, band.right))
        pieces = [self._piece(top, bottom, all_on, band, beneath) for top, bottom in accepted.tolist()]
        rows = all_on & mask_of(accepted, len(on))
        return pieces, self._explain(rows, band)

    def _band(self, on: np.ndarray, left: int, right: int) -> _Band:
        """The band of the signal that is at these bins in the rows `on`."""
        bins, margin, count = self._ratio.shape[1], 4 * (right - left) + 32, int(on.sum())
        looks, rows = self._noise.looks_per_bin(count), slice(int(on.argmax()), len(on) - int(on[::-1].argmax()))
        mean = on[rows] / np.float32(count)
        while True:
            near = slice(max(left - margin, 0), min(right + margin, bins))
            ratio, weight = mean @ self._ratio[rows, near], mean @ self._weight[rows, near]
            seen = np.flatnonzero(weight > _HIDDEN * weight.max())
            if not len(seen):
                return _Band(left, right, slice(left, right), 0.0)
            excess = np.interp(np.arange(len(ratio)), seen, (ratio[seen] - 1) / weight[seen])
            peak = left - near.start + int(ratio[left - near.start : right - near.start].argmax())
            low, high = lobe_around(1 + excess, peak, self._noise.looks(count, 1))
            # A wide, faint signal shows its level only in a wide average.
            contrast = np.clip(excess[left - near.start : right - near.start].mean(), 0.1, 1)
            size = max(1, min((right - left) // 2, int(16 / looks / contrast**4), high - low))
            calm, share = (np.convolve(one[low:high], np.ones(size) / size, "same") for one in (ratio - 1, weight))
            peak, level = low + int(calm.argmax()), max(float(calm.max() / (share[calm.argmax()] + 1e-12)), 0.1)
            runs = low + on_runs(ratio[low:high], weight[low:high], level, looks)
            runs = runs[(runs[:, 0] <= peak) & (peak < runs[:, 1])]
            first, stop = (near.start + runs[0]).tolist() if len(runs) else (left, right)
            if (first > near.start or not near.start) and (stop < near.stop or near.stop == bins):
                break
            margin *= 4
        skirts = self._skirts(ratio[low:high], first - near.start - low, stop - near.start - low, count)
        return _Band(first, stop, slice(first - skirts[0], stop + skirts[1]), level)

    def _skirts(self, lobe: np.ndarray, left: int, right: int, rows: int) -> list[int]:
        """How many bins below and above the core at these bins of its lobe still stand out of the noise."""
        lit, rise = max(self._noise.threshold(rows, 1, 2.0), 1.1), max(self._noise.threshold(rows, 1, 4.0), 2)
        reaches = []
        for side in lobe[: max(left, 0)][::-1], lobe[max(right, 0) :]:
            # A skirt falls. Where it rises again a neighbour begins, even if the valley is too shallow to be sure of.
            rising = (side > np.minimum.accumulate(side) * rise).nonzero()[0]
            side = side[: side[: rising[0]].argmin()] if len(rising) else side
            seen = np.append(-1, (side > lit).nonzero()[0])
            holes = (seen[1:] - seen[:-1] > 3).nonzero()[0]
            reaches.append(int(seen[holes[0] if len(holes) else -1]) + 1)
        return reaches

    def _runs(self, on: np.ndarray, band: _Band, least: float) -> tuple[np.ndarray, float, float]:
        """The rows (n, 2) in which the band is as strong as in the rows `on`, and the power of what is always there.

        Last comes the `least` level for the next fit, which must not slide down to whatever else is in the band.
        """
        share = np.full(band.right - band.left, 1 / (band.right - band.left), np.float32)
        ratio, weight = (image[:, band.left : band.right] @ share for image in (self._ratio, self._weight))
        level = max(float((ratio[on] - 1).sum() / max(weight[on].sum(), 1e-9)), least)
        looks, base = self._noise.looks_per_row(len(share)), 0.0
        if level < 2 and on.sum() >= 64:  # a long seed may hold a short burst, which noise would then be added to
            burst = on & mask_of(on_runs(ratio, weight, 4 * level, looks), len(on))
            if (ratio[burst] - 1).sum() > (ratio[on] - 1).sum() / 2 > 0 and len(runs_of(burst)) < 3:
                level = float((ratio[burst] - 1).sum() / max(weight[burst].sum(), 1e-9))
        size = int(np.ceil(32 / looks))
        calm = np.sort(ratio[: len(ratio) // size * size].reshape(-1, size).mean(1))
        if len(calm) >= 8:
            low, middle = calm[[len(calm) // 10, len(calm) * 2 // 5]].tolist()
            # Only an even level is a signal of its own. A fading one has troughs too.
            if middle < low * ratio_of(THRESHOLDS.least_contrast_db) and 1.2 < middle < min(level, calm[-1]) / 4:
                base = middle - 1
        runs = on_runs(ratio, weight, level - base, looks, base)
        if len(runs) > 1:  # it has only faded where a quarter of its power is still there
            faded = max((level - base) / 4, min(level - base, ratio_of(THRESHOLDS.least_contrast_db) - 1))
            there = mask_of(on_runs(ratio, weight, faded, looks, base), len(on))
            absences = np.append(0, np.cumsum(~there))
            pauses = np.stack([runs[:-1, 1], runs[1:, 0]], 1)
            fades = pauses[absences[pauses[:, 0]] == absences[pauses[:, 1]]]
            runs = runs_of(mask_of(runs, len(on)) | mask_of(fades, len(on)))
        return runs, base, max(least, level / 8)

    def _alike(self, spans: np.ndarray, on: np.ndarray, band: _Band) -> np.ndarray:
        """Those of the spans (n, 2) that are real and have the spectrum of the first, which the band was fitted to."""
        width = band.right - band.left
        first, stop = max(band.left - width - 2, 0), band.right + width + 2
        core, accepted, model = slice(band.left - first, band.right - first), [], None
        for top, bottom in spans.tolist():
            rows = on[top:bottom].astype(np.float32)
            excess = rows @ self._ratio[top:bottom, first:stop] / rows.sum() - 1
            least = self._noise.threshold(
                int(rows.sum()), width, THRESHOLDS.detection_sigmas, THRESHOLDS.floor_error_db
            )
            real = excess[core].mean() + 1 > least
            size = max(width // 4, 1)
            real &= np.convolve(excess[core], np.ones(size) / size, "valid").max() + 1 > self._noise.least_contrast
            if model is None:
                model = excess / max(float(np.linalg.norm(excess)), 1e-9)
                if not real:
                    break
            if real and excess @ model >= 0.9 * np.linalg.norm(excess):
                accepted.append((top, bottom))
        return np.array(sorted(accepted), int).reshape(-1, 2)

    def _piece(self, top: int, bottom: int, on: np.ndarray, band: _Band, beneath: float) -> Piece:
        on, gain, floor = on[top:bottom], self._gain[top:bottom], self._floor[band.skirts]
        ratio, weight = self._ratio[top:bottom, band.skirts], self._weight[top:bottom, band.skirts]
        core = slice(band.left - band.skirts.start, band.right - band.skirts.start)
        counted = on * gain
        counted[: max(self._own.start - top, 0)] = counted[max(self._own.stop - top, 0) :] = 0
        rows = np.stack([counted, on]).astype(np.float32)
        sums, seen = rows @ ratio - rows.sum(1, keepdims=True), rows @ weight
        excess = np.maximum(sums / np.maximum(seen, _HIDDEN * seen.max(1, keepdims=True) + 1e-30), 0)
        # Weighted by the background, one tone of FSK would count most in the rows that the other leaves to it.
        whole = rows @ self._power[top:bottom, band.skirts] / (rows.sum(1, keepdims=True) + 1e-30) - 1
        excess = np.minimum(excess, np.maximum(whole, 0))
        energy = Energy(band.skirts.start, excess[0] * floor * counted.sum(), floor * counted.sum())
        places = np.stack([floor[core], floor[core] * np.arange(band.left + 0.5, band.right)], 1).astype(np.float32)
        power, moment = (ratio[:, core] @ places - places.sum(0)).T.astype(float)
        centroid = np.clip(moment / np.maximum(power, 1e-30), band.left, band.right)
        level = max(min(band.level, 2 * float(excess[1, core].max())), float(excess[1, core].mean()), 0.1)
        power = np.maximum(power, 0) * gain * on
        return Piece(top, bottom, band.left, band.right, level, beneath, on, power, centroid, energy)

    def _explain(self, on: np.ndarray, band: _Band) -> tuple:
        """Hide a signal's core in the rows `on` and those next to them, and add its spill to the background."""
        width, near = band.right - band.left, on.copy()
        if self._noise.from_samples:  # a row that a pulse only grazes holds little of its core, and much of its splash
            near[1:] |= on[:-1]
            near[:-1] |= on[1:]
        rows = np.flatnonzero(near)
        chosen = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows
        envelope = np.maximum(self._ratio[chosen, band.left : band.right].mean(1) - 1, 0)
        envelope /= max(float(envelope.mean()), 1e-9)
        level = band.level * float(self._weight[chosen, band.left : band.right].max(1).mean())
        reach = reach_of(level, width)
        flanks = [np.s_[max(band.left - reach, 0) : band.left], np.s_[band.right : band.right + reach]]
        sides = [self._ratio[chosen, flanks[0]][:, ::-1], self._ratio[chosen, flanks[1]]]
        below, above = spill(sides, envelope, level, width, self._noise)
        left, right = band.left - below.shape[1], band.right + above.shape[1]
        for model, bins in (below[:, ::-1], np.s_[left : band.left]), (above, np.s_[band.right : right]):
            weight = self._weight[chosen, bins]
            kept = 1 / (1 + model * (weight > 0))
            self._weight[chosen, bins] = weight * kept
            # With the margin taken back out, so that explained spill reads as background and not as a hole in it.
            self._ratio[chosen, bins] = self._ratio[chosen, bins] * kept + (1 - kept) / 2
        self._ratio[chosen, band.left : band.right], self._weight[chosen, band.left : band.right] = 1, 0
        return (*runs_of(near).T, left, right)
