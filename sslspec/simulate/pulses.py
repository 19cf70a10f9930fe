"""Pulse shapes, and their sum at any instants: the step that modulators and resampling share."""

from collections.abc import Callable
from typing import Any

import numpy as np

_PHASES = 1024  # instants tabulated between two pulses; the timing error lies below -60 dB


def pulse_sum(
    values: np.ndarray, times: np.ndarray, pulse: Callable[[np.ndarray], np.ndarray], span: int
) -> np.ndarray:
    """The sum over k of `values[:, k] * pulse(times - k)`, for a pulse cut to an even `span`.

    `values` is (count, S). `times` is (count, L), from `span / 2 - 1` and below `S - span / 2`.
    """
    ticks = (times * _PHASES).astype(np.int64)
    first, phase = ticks // _PHASES - (span // 2 - 1), ticks % _PHASES
    table = pulse((np.arange(_PHASES)[:, None] + 0.5) / _PHASES + (span // 2 - 1) - np.arange(span)).astype(np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(values, span, axis=1)
    return np.einsum("nlk,nlk->nl", windows[np.arange(len(values))[:, None], first], table.astype(values.dtype)[phase])


def root_raised_cosine(t: np.ndarray, roll_off: float) -> np.ndarray:
    """Of unit energy, with `t` in symbols. This form has no removable singularities."""
    sides = sum(np.cos(np.pi * (t + quarter)) * np.sinc(roll_off * t + quarter) for quarter in (-0.25, 0.25))
    return (1 - roll_off) * np.sinc((1 - roll_off) * t) + roll_off * sides


def gaussian_frequency_pulse(t: np.ndarray, bt: float) -> np.ndarray:
    """One symbol's rectangle after a Gaussian filter whose 3 dB bandwidth is `bt` times the symbol rate."""
    from scipy.special import ndtr

    spread = np.sqrt(np.log(2)) / (2 * np.pi * bt)
    return ndtr((t + 0.5) / spread) - ndtr((t - 0.5) / spread)


def phasor(turns: np.ndarray) -> np.ndarray:
    """exp(2πi turns) as complex64; several times faster than `np.exp`, as NumPy vectorises float32 sines."""
    angle = (turns - np.floor(turns)).astype(np.float32) * np.float32(2 * np.pi)
    result = np.empty(angle.shape, np.complex64)
    result.real, result.imag = np.cos(angle), np.sin(angle)
    return result


def windowed_sinc(t: np.ndarray, span: int) -> np.ndarray:
    """Lanczos's kernel, which interpolates from `span` samples."""
    return np.sinc(t) * np.sinc(2 * t / span)


def log_uniform(rng: np.random.Generator, lowest: float, highest: float, count: int | None = None) -> Any:
    """One number, or an array of `count`, spread evenly on a logarithmic scale."""
    return lowest * (highest / lowest) ** rng.random(count)
