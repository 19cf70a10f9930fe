"""Where to look for a transmission: the boxes, of many shapes, whose mean power noise seldom reaches."""

from collections.abc import Iterator

import numpy as np

from sslspec.activity.noise_statistics import NoiseStatistics
from sslspec.activity.thresholds import THRESHOLDS

_LARGEST_ROWS, _LARGEST_BINS = 256, 1024
_MOST_OF_A_SHAPE = 1024  # the weaker ones are found again once the stronger are explained
_FOUR = np.ones(4, np.float32)


class Seeds:
    """The boxes in power over the background (rows, bins) that are still to be tried."""

    def __init__(self, ratio: np.ndarray, noise: NoiseStatistics) -> None:
        self._rows, self._bins = ratio.shape
        shapes, counts, places, strengths = [], [], [np.zeros(0, int)], [np.zeros(0, np.float32)]
        least_contrast = noise.least_contrast
        for rows, strips in _ever_coarser(ratio, 0, _LARGEST_ROWS):
            for bins, sums in _ever_coarser(strips, 1, _LARGEST_BINS, rows):
                chance = noise.threshold(min(rows, self._rows), min(bins, self._bins), THRESHOLDS.seed_sigmas)
                if sums.max() <= (limit := max(chance, least_contrast) * rows * bins):
                    continue
                hits = (sums.ravel() > limit).nonzero()[0]
                values = sums.take(hits)
                if len(hits) > _MOST_OF_A_SHAPE:
                    best = values.argpartition(-_MOST_OF_A_SHAPE)[-_MOST_OF_A_SHAPE:]
                    hits, values = hits[best], values[best]
                shapes.append((rows, bins, sums.shape[1]))
                counts.append(len(hits))
                places.append(hits)
                strengths.append(values / (chance * rows * bins))
        height, width, across = np.array(shapes, np.int32).reshape(-1, 3).T.repeat(counts, 1)
        down = (place := np.concatenate(places, dtype=np.int32)) // across
        top, left = down * height, (place - down * across) * width
        self._boxes = np.array([top, np.minimum(top + height, self._rows), left, np.minimum(left + width, self._bins)])
        self._strengths = np.concatenate(strengths)

    def __bool__(self) -> bool:
        return bool(len(self._strengths))

    def pop(self) -> list[int]:
        """The top, bottom, left and right of the surest. `drop` must follow."""
        surest = self._strengths.argmax()
        self._strengths[surest] = 0
        return self._boxes[:, surest].tolist()

    def drop(self, runs: np.ndarray, left: int, right: int) -> None:
        """Forget those that touch these runs of rows (n, 2) between those bins."""
        tops, bottoms, lefts, rights = self._boxes
        stale = (lefts < right) & (rights > left) & (tops < runs[-1, 1]) & (bottoms > runs[0, 0])
        if len(runs) > 1:
            near = stale.nonzero()[0]
            before = np.zeros(self._rows + 1, np.int32)  # how many runs have begun, or ended, at each row
            before[runs[:, 0] + 1] = 1
            begun = before.cumsum().take(bottoms.take(near))
            before[runs[:, 0] + 1], before[runs[:, 1]] = 0, 1
            stale[near] = begun > before.cumsum().take(tops.take(near))
        kept = (~stale & (self._strengths > 0)).nonzero()[0]
        self._boxes, self._strengths = self._boxes.take(kept, 1), self._strengths.take(kept)


def _ever_coarser(sums: np.ndarray, axis: int, largest: int, noise: int = 1) -> Iterator[tuple[int, np.ndarray]]:
    """Sums over 1, 4, 16 and more float32 values along an axis, each of which is `noise` where there is no signal."""
    size = 1
    yield size, sums
    while size < largest and sums.shape[axis] > 1:
        if spare := -sums.shape[axis] % 4:
            filling = np.full((len(sums), spare) if axis else (spare, sums.shape[1]), size * noise, sums.dtype)
            sums = np.concatenate([sums, filling], axis)
        if axis:  # as complex numbers, two neighbours are added at once
            pairs = sums.reshape(-1).view(np.complex64)
            pairs = pairs[::2] + pairs[1::2]
            sums = (pairs.real + pairs.imag).reshape(len(sums), -1)
        else:
            sums = _FOUR @ sums.reshape(-1, 4, sums.shape[1])
        size *= 4
        yield size, sums
