"""Where in an IQ recording to cut frames: from the onset of each burst, and not in the silence between."""

import numpy as np

from sslspec.io.recording import Samples

BLOCK = 128  # samples that share one measure of power
_BLOCKS_AT_ONCE = 4096
_FLOOR_PERCENTILE = 10
_LEAST_RISE = 2.0  # over the floor; the power of a block of white noise never gets there
_SURE_RISE = 16.0


def active_blocks(samples: Samples) -> np.ndarray:
    """The first sample of each block that stands out from the recording's quietest tenth.

    A receiver's floor wanders by decibels, so the threshold lies halfway to the peak, but 3 to 12 dB above the floor.
    """
    power = _block_power(samples)
    measured = power[power > 0]  # digital silence and dropouts say nothing of the noise
    if not measured.size:
        return np.empty(0, np.int64)
    silent = 10 * measured.size < 9 * power.size  # then the recording was made or squelched without noise
    floor = np.percentile(measured, _FLOOR_PERCENTILE)
    peak = np.minimum(power[:-1], power[1:]).max(initial=0)  # of two blocks in a row, so that a click is none
    active = power > floor * np.clip(np.sqrt(peak / floor), _LEAST_RISE, _SURE_RISE)
    return BLOCK * np.flatnonzero(power > 0 if silent and not active.any() else active)


def burst_frames(active: np.ndarray, start: int, stop: int, length: int) -> list[int]:
    """Where frames begin that cover the `active` blocks between `start` and `stop`. A lone click gets none."""
    active = active[np.searchsorted(active, start - BLOCK // 2) : np.searchsorted(active, stop - BLOCK // 2)]
    starts: list[int] = []
    at, covered = 0, start
    while at < len(active) and covered < stop:
        goes_on = bool(starts) and active[at] <= covered
        begin = max(int(active[at]), covered)
        covered = begin + length
        after = int(np.searchsorted(active, covered - BLOCK // 2))
        if after - at > 1 or length < 4 * BLOCK:
            # A burst's last frame ends where the burst does, so that it is not mostly silence.
            end = min(int(active[after - 1]) + BLOCK, covered) if goes_on and after > at else covered
            starts.append(max(min(end, stop) - length, start))
        at = after
    return sorted(set(starts))


def even_frames(start: int, stop: int, length: int) -> list[int]:
    """Where frames begin that follow one another from `start`; there is always one."""
    return list(range(start, max(stop - length, start) + 1, length))


def _block_power(samples: Samples) -> np.ndarray:
    count = samples.count // BLOCK
    power = np.empty(count, np.float32)
    for first in range(0, count, _BLOCKS_AT_ONCE):
        iq = samples.read(first * BLOCK, min(first + _BLOCKS_AT_ONCE, count) * BLOCK)
        blocks = np.nan_to_num(iq.view(np.float32), posinf=0, neginf=0).view(np.complex64).reshape(-1, BLOCK)
        # The receiver's constant offset would raise the floor. A median leaves out what bursts add to it.
        means = blocks.mean(axis=1)
        parts = (blocks - complex(np.median(means.real), np.median(means.imag))).view(np.float32)
        power[first : first + len(blocks)] = np.einsum("ij,ij->i", parts, parts) * blocks.any(axis=1)
    return power
