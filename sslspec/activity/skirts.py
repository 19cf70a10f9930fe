"""What a signal spills beside its core: skirts, side lobes and the splash of its edges."""

import numpy as np

from sslspec.activity.noise_statistics import NoiseStatistics
from sslspec.activity.thresholds import THRESHOLDS
from sslspec.activity.units import ratio_of

_MARGIN = 2.0  # over what is measured, as spill fluctuates
_FARTHEST_BINS = 2048


def spill_bound(level: float, width: int, distance: np.ndarray | float) -> np.ndarray:
    """The most that a signal spills at `distance` bins from its centre: rectangular pulses fall by 6 dB an octave."""
    return level * np.minimum((width / 2 / np.maximum(distance, 0.1)) ** 2, 1 / ratio_of(THRESHOLDS.alike_db))


def reach_of(level: float, width: int) -> int:
    """How many bins beside its core a signal's spill may still be seen."""
    return int(min(width / 2 * (4 * level) ** 0.5 - width / 2 + 2, _FARTHEST_BINS))


def spill(
    sides: list[np.ndarray], envelope: np.ndarray, level: float, width: int, noise: NoiseStatistics
) -> list[np.ndarray]:
    """The power to expect on either side of a core, from what is there: both (rows, bins outwards) over the background.

    Spill falls with distance and follows the signal's `envelope` (rows,), whose mean is 1. What changes from row to row
    in other ways is the signal's own only if it is on both sides, since a neighbour is on one.
    """
    reach = max(side.shape[1] for side in sides)
    # Rings of an octave of distance each, which are wide enough to bridge the nulls between side lobes.
    edges = max(width // 2, 1 + noise.from_samples) * (2 ** np.arange(max(reach, 2).bit_length() + 1) - 1)
    edges = edges[: np.searchsorted(edges, reach) + 1]
    rings = np.full((len(envelope), len(edges) - 1), np.inf, np.float32)
    for side in sides:
        if count := int(np.searchsorted(edges, side.shape[1])):
            sizes = np.diff(np.minimum(edges[: count + 1], side.shape[1]))
            chance = np.array([noise.threshold(1, size, 1.5) for size in sizes.tolist()], np.float32)
            means = np.add.reduceat(side, edges[:count], axis=1) / sizes.astype(np.float32)
            np.minimum(rings[:, :count], np.where(means > chance, means - 1, 0), out=rings[:, :count])
    rings = np.minimum.accumulate(rings, axis=1)
    if rings.shape[1] > 2:
        rings -= rings[:, -1:]  # what does not fall is a wider signal beneath
    bound = spill_bound(level, width, width / 2 + np.arange(reach))
    ring_of = np.searchsorted(edges, np.arange(reach), "right") - 1
    # Within a ring, too, it falls with the square of the distance.
    shape = np.float32(bound / (np.bincount(ring_of, bound) / np.bincount(ring_of))[ring_of])
    models = []
    for side in sides:
        falling = np.minimum(np.minimum.accumulate(side.mean(0)) - 1, bound[: side.shape[1]])
        seen = min(max(np.count_nonzero(falling > 0.1), edges[np.count_nonzero(rings.any(0))]), side.shape[1])
        model = rings[:, ring_of[:seen]] * shape[:seen]
        np.minimum(model, np.float32(bound[:seen] * envelope.max()), out=model)
        np.maximum(model, np.outer(envelope, falling[:seen]).astype(np.float32), out=model)
        if seen >= width > 8 and np.median(side[:, :width].mean(0)) > 1 + level / 4:
            model = model[:, :0]  # what goes on this strongly is more of the signal, beyond a notch, or a neighbour
        models.append(model * np.float32(_MARGIN))
    return models
