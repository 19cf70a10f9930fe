"""Where a signal is on, and where it ends and its neighbour begins, along one axis of a waterfall."""

import bisect
import math

import numpy as np

from sslspec.activity.thresholds import THRESHOLDS
from sslspec.activity.units import LOG_PER_DB, ratio_of

# However long the average, a real signal fluctuates by itself, so no single value is surer than this many looks.
_MOST_LOOKS = 150.0


def rises(curve: np.ndarray, height: float) -> np.ndarray:
    """The indices (n, 2) of the foot and the top of each rise of `height`. Falls of less do not end a rise.

    This is peak prominence, for which importing scipy.signal would double the time that a small file takes.
    """
    slope = curve[1:] > curve[:-1]
    turning = np.ones(len(curve), bool)
    turning[1:-1] = slope[1:] != slope[:-1]
    turns = turning.nonzero()[0]
    while len(turns) > 64:  # a wiggle that is smaller than the swings on either side decides nothing
        values = curve[turns]
        swings = np.abs(values[1:] - values[:-1])
        small = (swings[1:-1] < np.minimum(np.minimum(swings[:-2], swings[2:]), height)).nonzero()[0]
        if 8 * len(small) < len(turns):
            break
        turning = np.ones(len(turns), bool)
        turning[small + 1] = turning[small + 2] = False
        turns = turns[turning]
    found, rising, foot, extreme, place = [], False, 0, np.inf, 0
    for index, value in zip(turns.tolist(), curve[turns].tolist(), strict=True):
        if value > extreme if rising else value < extreme:
            extreme, place = value, index
        elif abs(value - extreme) >= height:
            if rising:
                found.append((foot, place))
            foot, rising, extreme, place = place, not rising, value, index
    return np.array(found + [(foot, place)] * rising, int).reshape(-1, 2)


def on_runs(ratio: np.ndarray, weight: np.ndarray, level: float, looks: float, base: float = 0.0) -> np.ndarray:
    """The likeliest stretches (n, 2) in which a signal of power `level` is on, above a steady one of power `base`.

    `ratio` is the power over the background, a gamma variable of shape `looks`, and `weight` is the noise's share of
    that background. Where a stronger signal hides this one the weight is 0, which is evidence of nothing.
    """
    off = 1 + max(base, level / ratio_of(THRESHOLDS.core_db)) * weight
    on = (1 + (base + level) * weight) / off
    evidence = np.minimum(ratio / off, 4 * on) * (1 - 1 / on) - np.log(on)
    total = np.zeros(len(ratio) + 1)
    total[1:] = evidence * min(looks, _MOST_LOOKS) - 1e-6
    np.add.accumulate(total, out=total)
    runs = rises(total, THRESHOLDS.switch_nats)
    if len(runs):  # being on from the first value, or until the last, takes one switch less
        first, last = runs.item(0), runs.item(-1)
        if total[first] > -THRESHOLDS.switch_nats / 2 and first <= (last - first) / 2:
            runs[0, 0] = 0
        if total[last] - total[-1] < THRESHOLDS.switch_nats / 2 and len(ratio) - last <= (last - first) / 2:
            runs[-1, 1] = len(ratio)
    return runs


def bridged(runs: np.ndarray, gap: int) -> np.ndarray:
    """Runs (n, 2) joined across pauses of at most `gap`."""
    if len(runs) < 2:
        return runs
    kept = np.ones(runs.shape, bool)
    kept[1:, 0] = kept[:-1, 1] = runs[1:, 0] - runs[:-1, 1] > gap
    return runs[kept].reshape(-1, 2)


def bridged_by(runs: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Runs (n, 2) joined across each pause that lies within one of the `others` (m, 2)."""
    if not len(others):
        return runs
    before = others[:, 0].searchsorted(runs[:-1, 1], "right") - 1
    kept = np.ones(runs.shape, bool)
    kept[1:, 0] = kept[:-1, 1] = (before < 0) | (others[before, 1] < runs[1:, 0])
    return runs[kept].reshape(-1, 2)


def runs_of(on: np.ndarray) -> np.ndarray:
    """The stretches (n, 2) of a boolean array that are true."""
    padded = np.zeros(len(on) + 2, bool)
    padded[1:-1] = on
    return (padded[1:] != padded[:-1]).nonzero()[0].reshape(-1, 2)


def mask_of(runs: np.ndarray, length: int) -> np.ndarray:
    """True in the runs (n, 2), which are in order."""
    if len(runs) == 1:
        mask = np.zeros(length, bool)
        mask[runs[0, 0] : runs[0, 1]] = True
        return mask
    edges = np.concatenate([[0], runs.ravel(), [length]])
    return (np.arange(len(edges) - 1) & 1).astype(bool).repeat(edges[1:] - edges[:-1])


def lobe_around(spectrum: np.ndarray, place: int, looks: float) -> tuple[int, int]:
    """The bins between the valleys on either side of `place`, in a spectrum that is 1 at the noise."""
    chance = min(THRESHOLDS.valley_sigmas / (3 * looks**0.5), 0.99)  # of the cube root, which is near Gaussian
    depth = max(THRESHOLDS.valley_db * LOG_PER_DB, 3 * math.log((1 + chance) / (1 - chance)))
    levels = np.log(np.maximum(spectrum, 1))
    feet = rises(np.concatenate([[-depth], levels]), depth)[1:, 0].tolist()
    valleys = [0, *(foot - 1 for foot in feet), len(spectrum)]
    index = bisect.bisect_right(valleys, place, 1, len(valleys) - 1)
    return valleys[index - 1], valleys[index]


def share_points(power: np.ndarray, shares: tuple[float, ...]) -> np.ndarray:
    """Where the running sum of `power` passes each share of its total. Value i lies between i and i + 1."""
    total = np.concatenate([[0], np.cumsum(np.maximum(power, 0) + 1e-9 * max(power.max(), 1e-290))])
    return np.interp(np.multiply(shares, total[-1]), total, np.arange(len(total)))
