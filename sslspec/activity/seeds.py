"""Where to look for a transmission: the boxes, of many shapes, whose mean power noise seldom reaches."""

from collections.abc import Iterator

import numpy as np

from sslspec.activity.noise_statistics import NoiseStatistics
from sslspec.activity.thresholds import THRESHOLDS

_LARGEST_ROWS, _LARGEST_BINS = 256, 1024
_MOST_OF_A_SHAPE = 1024  # the weaker ones are found again once the stronger are explained


def find_seeds(ratio: np.ndarray, noise: NoiseStatistics) -> np.ndarray:
    """Top, bottom, left and right (4, n) of the boxes in power over the background (rows, bins), the surest first."""
    boxes, strengths = [np.zeros((4, 0), int)], [np.zeros(0)]
    for rows, strips in _ever_coarser(ratio, 0, _LARGEST_ROWS):
        for bins, sums in _ever_coarser(strips, 1, _LARGEST_BINS, rows):
            chance = noise.threshold(min(rows, len(ratio)), min(bins, ratio.shape[1]), THRESHOLDS.seed_sigmas)
            limit = max(chance, noise.least_contrast) * rows * bins
            if sums.max() <= limit:
                continue
            hits = np.flatnonzero(sums > limit)
            values = sums.ravel()[hits]
            if len(hits) > _MOST_OF_A_SHAPE:
                best = np.argpartition(values, -_MOST_OF_A_SHAPE)[-_MOST_OF_A_SHAPE:]
                hits, values = hits[best], values[best]
            down, across = np.divmod(hits, sums.shape[1])
            bottom, right = np.minimum((down + 1) * rows, len(ratio)), np.minimum((across + 1) * bins, ratio.shape[1])
            boxes.append(np.stack([down * rows, bottom, across * bins, right]))
            strengths.append(values / (chance * rows * bins))
    return np.hstack(boxes)[:, np.argsort(-np.concatenate(strengths), kind="stable")]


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
            sums = sums.reshape(-1, 4, sums.shape[1]).sum(1)
        size *= 4
        yield size, sums
