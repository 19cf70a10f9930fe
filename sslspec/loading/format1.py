"""Where release 0.1 cut frames from an IQ recording. Its models learnt from such frames, and still get them."""

import numpy as np

from sslspec.io.recording import Samples
from sslspec.io.signal_readers.frames import BLOCK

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
