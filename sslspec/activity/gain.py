"""The receiver's gain from row to row: whatever lifts or lowers all the quiet bins alike, and lasts."""

import itertools

import numpy as np
from scipy import ndimage

from sslspec.activity.thresholds import THRESHOLDS
from sslspec.activity.units import LOG_PER_DB, ratio_of

_GROUPS, _GROUP_BINS = 16, 8
_CELL_ROWS = 8
_LEAST_HOP_BINS = 32
_LEAST_GAIN = 1e-4  # less is silence, whose rounding errors must not be lifted to the floor


def hop_gains(ratio: np.ndarray, quiet_bins: np.ndarray, edges: np.ndarray, lasting: int, spread: float) -> np.ndarray:
    """The gain (rows, hops) of power over the floor (rows, bins), whose hops lie between `edges`.

    A rise of fewer than `lasting` rows is a signal. `spread` is the standard deviation of one pixel of noise.
    """
    whole = _gain(ratio, np.flatnonzero(quiet_bins), lasting, spread)
    whole = np.maximum(whole, _LEAST_GAIN)
    gains = np.repeat(whole[:, None], len(edges) - 1, 1)
    for hop, (left, right) in enumerate(itertools.pairwise(edges) if len(edges) > 2 else ()):
        if len(columns := left + np.flatnonzero(quiet_bins[left:right])) >= _LEAST_HOP_BINS:
            own = _gain(ratio, columns, lasting, spread)
            gains[:, hop] = np.where(own < whole * ratio_of(THRESHOLDS.hop_gain_db), own, whole)
    return gains


def _gain(ratio: np.ndarray, columns: np.ndarray, lasting: int, spread: float) -> np.ndarray:
    if len(columns) < _GROUP_BINS:  # too few to tell gain from a signal
        return np.ones(len(ratio), np.float32)
    groups = min(_GROUPS, len(columns) // (_GROUP_BINS // 2))
    size = min(_GROUP_BINS, len(columns) // groups)
    chosen = columns[np.linspace(0, len(columns) - 1, groups * size).round().astype(int)]
    taken = ratio.take(chosen, 1, mode="wrap")  # which checks no bounds
    levels = (taken.reshape(-1, size) @ np.full(size, 1 / size, np.float32)).reshape(-1, groups)  # NaN where missing
    level = np.log(np.sort(levels, 1)[:, groups // 8] + 1e-30)
    known = np.flatnonzero(np.isfinite(level))
    if not len(known):
        return np.ones(len(ratio), np.float32)
    steps = _steps(np.interp(np.arange(len(level)), known, level[known]), 0, len(level), max(2, lasting // 8))
    gains = [_noise_level(levels[top:bottom], spread / size**0.5) for top, bottom in itertools.pairwise(steps)]
    gain = np.repeat(np.array(gains, np.float32), np.diff(steps))
    if len(gains) > 2:
        gain = ndimage.grey_opening(np.pad(gain, lasting, "edge"), lasting | 1)[lasting:-lasting]
    return gain


def _steps(level: np.ndarray, top: int, bottom: int, shortest: int) -> list[int]:
    """The borders of the stretches of even level, by binary segmentation. Medians keep bursts from making one."""
    part = level[top:bottom]
    if len(part) < 2 * shortest:
        return [top, bottom]
    ranked = np.sort(part)
    part = part.clip(ranked[shortest // 2], ranked[-1 - shortest // 2])
    before = np.arange(shortest, len(part) - shortest + 1)
    contrast = np.cumsum(part - part.mean(), dtype=float)[before - 1] ** 2 / (before * (len(part) - before))
    split = int(before[contrast.argmax()])
    # Differences of neighbouring rows measure the noise, whatever the steps.
    significant = contrast.max() * len(part) > (THRESHOLDS.valley_sigmas * np.abs(np.diff(part)).mean()) ** 2
    if not significant:
        return [top, bottom]
    steps = _steps(level, top, top + split, shortest)[:-1] + _steps(level, top + split, bottom, shortest)
    if (
        len(steps) == 3
        and abs(np.median(part[:split]) - np.median(part[split:])) < THRESHOLDS.gain_step_db * LOG_PER_DB
    ):
        return [top, bottom]
    return steps


def _noise_level(levels: np.ndarray, spread: float) -> float:
    """The mean of the lowest crowd among values (rows, groups) of that relative spread: those that hold no signal."""
    height = min(_CELL_ROWS, len(levels))
    cells = np.sort(levels[: len(levels) // height * height].reshape(-1, height, levels.shape[1]).mean(1), None)
    cells = cells[: np.searchsorted(cells, np.inf)]
    if not len(cells):
        return 1.0
    reach = max(3 * spread / height**0.5, THRESHOLDS.least_contrast_db / 3 * LOG_PER_DB)
    level = max(float(cells[len(cells) // 25]), 1e-30)
    for _ in range(4):
        near = cells[slice(*np.searchsorted(cells, [level * np.exp(-2 * reach), level * (1 + reach)]))]
        level = float(near.mean()) if len(near) else level
    return level
