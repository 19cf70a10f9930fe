"""What a signal spills beside its core: skirts, side lobes and the splash of its edges."""

import itertools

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
    """The power to expect on either side of a core, from what is there: both (bins outwards, rows) over the background.

    Spill falls with distance and follows the signal's `envelope` (rows,), whose mean is 1. What changes from row to row
    in other ways is the signal's own only if it is on both sides, since a neighbour is on one.
    """
    reach = max(map(len, sides))
    # Rings of an octave of distance each, which are wide enough to bridge the nulls between side lobes.
    edges = [0]
    while edges[-1] < reach:
        edges.append(2 * edges[-1] + max(width // 2, 1 + noise.from_samples))
    ring_of = np.array(edges[1:], int).searchsorted(np.arange(reach), "right")
    members = (ring_of == np.arange(len(edges) - 1)[:, None]).astype(np.float32)  # (rings, reach)
    rings = np.full((len(members), len(envelope)), np.inf, np.float32)
    for side in sides:
        if sizes := [min(stop, len(side)) - start for start, stop in itertools.pairwise(edges) if start < len(side)]:
            shares, chance = np.array([[1 / size, noise.threshold(1, size, 1.5)] for size in sizes], np.float32).T
            means = (members[: len(sizes), : len(side)] * shares[:, None]) @ np.ascontiguousarray(side)
            np.minimum(rings[: len(sizes)], (means - 1) * (means > chance[:, None]), out=rings[: len(sizes)])
    for inner, outer in itertools.pairwise(rings):
        np.minimum(inner, outer, out=outer)
    if len(rings) > 2:
        rings -= rings[-1]  # what does not fall is a wider signal beneath
    bound = spill_bound(level, width, width / 2 + np.arange(reach)).astype(np.float32)
    # Within a ring, too, it falls with the square of the distance.
    shape = bound * (members.sum(1) / (members @ bound + np.float32(1e-30)))[ring_of]
    lit, highest, models = edges[np.count_nonzero(rings.any(1))], bound * envelope.max(), []
    for side in sides:
        mean = side.sum(1) / len(envelope)
        falling = np.minimum(np.minimum.accumulate(mean) - 1, bound[: len(side)])
        seen = min(max(np.count_nonzero(falling > 0.1), lit), len(side))
        if seen >= width > 8 and np.median(mean[:width]) > 1 + level / 4:
            seen = 0  # what goes on this strongly is more of the signal, beyond a notch, or a neighbour
        model = np.minimum(rings[ring_of[:seen]] * shape[:seen, None], highest[:seen, None])
        models.append(np.maximum(model, falling[:seen, None] * envelope, out=model) * np.float32(_MARGIN))
    return models
