"""From one transmission's samples to what the network reads."""

from typing import NamedTuple

import numpy as np

from sslspec.features.encoder.clock import Lines
from sslspec.features.encoder.rhythm import rhythm_profile
from sslspec.features.encoder.shape import shape_statistics
from sslspec.features.encoder.waveform import clean


class Inputs(NamedTuple):
    shape: np.ndarray
    rhythm: np.ndarray
    lines: Lines


def network_inputs(samples: np.ndarray, rate_hz: float, noise_power: float) -> Inputs:
    """`samples` (n,) are complex and roughly tuned, and `noise_power` is the noise's mean power in each."""
    wave = clean(samples, noise_power)
    shape, lines = shape_statistics(wave)
    return Inputs(shape, rhythm_profile(wave, lines, rate_hz), lines)
